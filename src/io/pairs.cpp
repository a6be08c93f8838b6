#include "pairs.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "MXKernels/format/block.hpp"
#include "messages.hpp"

namespace MXKernels::detail::files {
namespace {

using Verdict = Pair::Verdict;

// What follows a matrix's name in the names of its tensors.
struct Convention {
  const char* name;
  const char* elements;
  const char* scales;
  bool blocks_have_extent;  // [..., N, K/32, 16] in place of [..., N, K/2]
};

constexpr Convention quark{"Quark", "", "_scale", false};
constexpr Convention conventions[] = {{"compressed-tensors", "_packed", "_scale", false},
                                      {"gpt-oss", "_blocks", "_scales", true},
                                      {"gpt-oss", ".blocks", ".scales", true},
                                      quark};

// The dtypes that may hold each format's elements. We write the first of a format's.
struct Storage {
  Format format;
  const char* dtype;

  // What a block adds to the elements' last extent.
  constexpr Index block_extent() const { return 8 * bytes_per_block(format) / bits_of(dtype); }
};

constexpr Storage storages[] = {{Format::mxfp4, "U8"},           {Format::mxfp4, "I8"},
                                {Format::mxfp4, "F4"},           {Format::mxfp6, "F6_E2M3"},
                                {Format::mxfp6_e3m2, "F6_E3M2"}, {Format::mxfp8, "F8_E4M3"},
                                {Format::mxfp8_e5m2, "F8_E5M2"}, {Format::mxint8, "I8"}};

const Convention& convention_of(const std::string& elements) {
  const Convention* convention = conventions;
  while (!elements.ends_with(convention->elements)) ++convention;  // Quark's ends every name
  return *convention;
}

// The shape of the scales that these elements need, or an empty one if they are not whole blocks.
Shape shape_of_scales(const Tensor& elements, const Convention& convention,
                      const Storage& storage) {
  const Index per_block = storage.block_extent();
  Shape shape = elements.shape;
  if (convention.blocks_have_extent) {
    if (shape.size() < 3 || shape.back() != per_block) return {};
    shape.pop_back();
  } else {
    if (shape.size() < 2 || shape.back() % per_block != 0) return {};
    shape.back() /= per_block;
  }
  return shape;
}

// Null for a dtype that holds no format. I8 holds two, which the shape of the scales tells apart
// unless there are no columns. Then `preferred` decides.
const Storage* storage_of(const Tensor& elements, const Tensor* scales,
                          const Convention& convention, Format preferred) {
  const Storage* best = nullptr;
  int best_merit = -1;
  for (const Storage& storage : storages) {
    if (elements.dtype != storage.dtype) continue;
    const Shape needed = shape_of_scales(elements, convention, storage);
    const bool fits = scales != nullptr && !needed.empty() && scales->shape == needed;
    const int merit = fits ? 1 + int{storage.format == preferred} : 0;
    if (merit > best_merit) {
      best = &storage;
      best_merit = merit;
    }
  }
  return best;
}

Pair examine(const Catalog& catalog, const std::string& name, const Tensor& elements,
             Format preferred) {
  const Convention& convention = convention_of(name);
  Pair pair;
  pair.convention = convention.name;
  pair.name = matrix_name(name);
  pair.elements = name;
  pair.scales = pair.name + convention.scales;
  const auto judged = [&](Verdict verdict, Parts cause) {
    pair.verdict = verdict;
    pair.cause = join(cause);
    return std::move(pair);
  };

  const Tensor* scales = catalog.find(pair.scales);
  const Storage* storage = storage_of(elements, scales, convention, preferred);
  if (storage == nullptr) {
    return judged(Verdict::other, {"it is ", elements.dtype, ", not ", title_of(preferred)});
  }
  pair.format = storage->format;
  const std::string title = title_of(pair.format);
  // Many schemes without MX blocks store 8-bit floats under these names, and are not at fault.
  const Verdict misfit = element_format(pair.format).bits < 8 ? Verdict::faulty : Verdict::other;
  const Shape needed = shape_of_scales(elements, convention, *storage);
  if (scales == nullptr) {
    Verdict verdict = Verdict::other;
    if (!needed.empty() && (bits_of(elements.dtype) < 8 || pair.name != name)) {
      verdict = misfit;
    } else if (!needed.empty() && elements.dtype == "U8" && name.ends_with(".weight")) {
      verdict = Verdict::unscaled;
    }
    return judged(verdict, {"its scale tensor ", quote(pair.scales), " is missing"});
  }
  if (pair.format == Format::mxfp4 && scales->dtype == "F8_E4M3") {
    return judged(Verdict::faulty, {"it is NVFP4, with F8_E4M3 scales, which MXFP4 cannot hold; ",
                                    "quantise the original weights instead"});
  }
  if (scales->dtype != "U8" && scales->dtype != "F8_E8M0") {
    return judged(Verdict::other,
                  {"its scales are ", scales->dtype, ", so it is not an MX matrix"});
  }
  if (needed.empty()) {
    return judged(
        misfit, {elements.dtype, " ", elements.shape, " is not rows of whole ", title, " blocks"});
  }
  if (scales->shape != needed) {
    return judged(misfit, {"as ", title, ", ", elements.dtype, " ", elements.shape,
                           " needs scales of the shape ", needed, ", but ", quote(pair.scales),
                           " has ", scales->shape});
  }
  pair.groups = product(needed, needed.size() - 2);
  pair.rows = product(needed, needed.size() - 1);
  pair.cols = needed.back() * block_size;
  return judged(Verdict::matrix, {});
}

}  // namespace

std::vector<Pair> find_pairs(const Catalog& catalog) {
  std::vector<Pair> pairs;
  for (const auto& [name, tensor] : catalog.tensors()) {
    Pair pair = examine(catalog, name, tensor, Format::mxfp4);
    if (pair.verdict != Verdict::other) pairs.push_back(std::move(pair));
  }
  return pairs;
}

Pair find_matrix(const Catalog& catalog, const std::string& name, Format format) {
  std::vector<Pair> found;
  std::string first_complaint;
  for (const Convention& convention : conventions) {
    const std::string elements = name + convention.elements;
    const Tensor* tensor = catalog.find(elements);
    if (tensor == nullptr) continue;
    Pair pair = examine(catalog, elements, *tensor, format);
    if (pair.verdict == Verdict::matrix && pair.format != format) {
      pair.cause = join({"it is ", title_of(pair.format), ", not ", title_of(format),
                         "; load it as a Matrix<", element_format(pair.format).name, ">"});
    }
    if (pair.cause.empty()) {
      found.push_back(std::move(pair));
    } else if (first_complaint.empty()) {
      first_complaint = complaint(catalog, pair);
    }
  }
  if (found.size() == 1) return found[0];
  if (!found.empty()) {
    fail(catalog.path(), name,
         {"both ", quote(found[0].elements), " and ", quote(found[1].elements), " hold it"});
  }
  if (first_complaint.empty()) fail(catalog.path(), name, {"there is none of that name"});
  throw std::runtime_error(first_complaint);
}

std::map<std::string, Format> formats_by_name() {
  std::map<std::string, Format> formats;
  for (const Storage& storage : storages)
    formats[element_format(storage.format).name] = storage.format;
  return formats;
}

std::string title_of(Format format) {
  std::string title = element_format(format).name;
  for (char& c : title) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return title;
}

std::string complaint(const Catalog& catalog, const Pair& pair) {
  return about(catalog.file_of(catalog.at(pair.elements)).path(), pair.elements, {pair.cause});
}

std::string matrix_name(const std::string& elements) {
  return elements.substr(
      0, elements.size() - std::string_view(convention_of(elements).elements).size());
}

std::string scales_name(const std::string& name) { return name + quark.scales; }

void add_pair(Header& header, const std::string& name, Format format, Index rows, Index cols) {
  const Storage storage = with_format(format, []<Format F>(FormatConstant<F>) {
    // A format that the table lacks does not compile.
    constexpr Storage first = *std::ranges::find(storages, F, &Storage::format);
    return first;
  });
  const Index blocks = cols / block_size;
  header.tensors[name] = {.dtype = storage.dtype, .shape = {rows, blocks * storage.block_extent()}};
  header.tensors[scales_name(name)] = {.dtype = "U8", .shape = {rows, blocks}};
}

}  // namespace MXKernels::detail::files
