#include "pairs.hpp"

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

const Convention& convention_of(const std::string& elements) {
  const Convention* convention = conventions;
  while (!elements.ends_with(convention->elements)) ++convention;  // Quark's ends every name
  return *convention;
}

// The shape of the scales that these elements need, or an empty one if they are not whole blocks.
Shape shape_of_scales(const Tensor& elements, const Convention& convention) {
  const Index per_block = elements.dtype == "F4" ? block_size : block_bytes;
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

Pair examine(const Catalog& catalog, const std::string& name, const Tensor& elements) {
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

  const bool is_f4 = elements.dtype == "F4";
  if (!is_f4 && elements.dtype != "U8" && elements.dtype != "I8") {
    return judged(Verdict::other, {"it is ", elements.dtype, ", not MXFP4"});
  }
  const Shape needed = shape_of_scales(elements, convention);
  const Tensor* scales = catalog.find(pair.scales);
  if (scales == nullptr) {
    Verdict verdict = Verdict::other;
    if (!needed.empty() && (is_f4 || pair.name != name)) {
      verdict = Verdict::faulty;
    } else if (!needed.empty() && elements.dtype == "U8" && name.ends_with(".weight")) {
      verdict = Verdict::unscaled;
    }
    return judged(verdict, {"its scale tensor ", quote(pair.scales), " is missing"});
  }
  if (scales->dtype == "F8_E4M3") {
    return judged(Verdict::faulty, {"it is NVFP4, with F8_E4M3 scales, which MXFP4 cannot hold; ",
                                    "quantise the original weights instead"});
  }
  if (scales->dtype != "U8" && scales->dtype != "F8_E8M0") {
    return judged(Verdict::other, {"its scales are ", scales->dtype, ", so it is not MXFP4"});
  }
  if (needed.empty()) {
    return judged(Verdict::faulty,
                  {elements.dtype, " ", elements.shape, " is not rows of whole MXFP4 blocks"});
  }
  if (scales->shape != needed) {
    return judged(Verdict::faulty,
                  {"as MXFP4, ", elements.dtype, " ", elements.shape, " needs scales of the shape ",
                   needed, ", but ", quote(pair.scales), " has ", scales->shape});
  }
  pair.groups = product(needed, needed.size() - 2);
  pair.rows = product(needed, needed.size() - 1);
  pair.cols = needed.back() * block_size;
  return judged(Verdict::mxfp4, {});
}

}  // namespace

std::vector<Pair> find_pairs(const Catalog& catalog) {
  std::vector<Pair> pairs;
  for (const auto& [name, tensor] : catalog.tensors()) {
    Pair pair = examine(catalog, name, tensor);
    if (pair.verdict != Verdict::other) pairs.push_back(std::move(pair));
  }
  return pairs;
}

Pair mxfp4_pair(const Catalog& catalog, const std::string& name) {
  std::vector<Pair> found;
  std::string first_complaint;
  for (const Convention& convention : conventions) {
    const std::string elements = name + convention.elements;
    const Tensor* tensor = catalog.find(elements);
    if (tensor == nullptr) continue;
    Pair pair = examine(catalog, elements, *tensor);
    if (pair.verdict == Verdict::mxfp4) {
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

std::string complaint(const Catalog& catalog, const Pair& pair) {
  return about(catalog.file_of(catalog.at(pair.elements)).path(), pair.elements, {pair.cause});
}

std::string matrix_name(const std::string& elements) {
  return elements.substr(
      0, elements.size() - std::string_view(convention_of(elements).elements).size());
}

std::string scales_name(const std::string& name) { return name + quark.scales; }

void add_pair(Header& header, const std::string& name, Index rows, Index cols) {
  const Index blocks = cols / block_size;
  header.tensors[name] = {.dtype = "U8", .shape = {rows, blocks * block_bytes}};
  header.tensors[scales_name(name)] = {.dtype = "U8", .shape = {rows, blocks}};
}

}  // namespace MXKernels::detail::files
