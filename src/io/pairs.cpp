#include "pairs.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <set>
#include <stdexcept>
#include <utility>

#include "MXKernels/format/block.hpp"
#include "blocks.hpp"
#include "conventions.hpp"
#include "messages.hpp"
#include "names.hpp"
#include "real_dtypes.hpp"

namespace MXKernels::detail::files {
namespace {

using Verdict = Pair::Verdict;

// A dtype that may hold a format's elements.
struct Storage {
  Format format;
  const char* dtype;
  std::string_view publisher = {};  // the only one that does so, if any
  Packing packing = Packing::stream;

  // Bytes do not say which of the two formats of 6 bits they hold.
  bool must_be_declared() const { return element_format(format).bits == 6 && bits_of(dtype) == 8; }
  // What a block adds to the elements' last extent.
  Index block_extent() const { return 8 * stored_block_bytes(format, packing) / bits_of(dtype); }
};

constexpr Storage storages[] = {{Format::mxfp4, "U8"},
                                {Format::mxfp4, "I8"},
                                {Format::mxfp4, "F4"},
                                {Format::mxfp4, "U32", "MLX"},
                                {Format::mxfp6, "F6_E2M3"},
                                {Format::mxfp6, "U8"},
                                {Format::mxfp6, "U8", "torchao", Packing::byte_per_code},
                                {Format::mxfp6_e3m2, "F6_E3M2"},
                                {Format::mxfp6_e3m2, "U8"},
                                {Format::mxfp6_e3m2, "U8", "torchao", Packing::byte_per_code},
                                {Format::mxfp8, "F8_E4M3"},
                                {Format::mxfp8, "U32", "MLX"},
                                {Format::mxfp8_e5m2, "F8_E5M2"},
                                {Format::mxint8, "I8"}};

const Convention& convention_of(const Catalog& catalog, const std::string& elements) {
  for (const Convention& convention : conventions) {
    if (!elements.ends_with(convention.elements)) continue;
    if (convention.is_strict && !convention.elements.empty()) return convention;
    if (catalog.find(with_ending(elements, convention.elements, convention.scales)) != nullptr) {
      return convention;
    }
  }
  return quark_names;
}

// Judges one tensor as the elements of a matrix.
class Examiner {
 public:
  // `preferred` decides where there are no columns, and so several formats fit.
  Examiner(const Catalog& catalog, const std::string& name, Format preferred)
      : catalog_(catalog),
        elements_(catalog.at(name)),
        convention_(convention_of(catalog, name)),
        preferred_(preferred) {
    pair_.convention = convention_.publisher;
    pair_.name = with_ending(name, convention_.elements, convention_.matrix);
    pair_.elements = name;
    scales_name_ = with_ending(name, convention_.elements, convention_.scales);
    scales_ = catalog.find(scales_name_);
    if (scales_ != nullptr) pair_.scales = scales_name_;

    const std::string module = module_of(pair_.name);
    const Tensor* marker = catalog.find(module + ".comfy_quant");
    declared_ = marker != nullptr && marker->bytes < 65536
                    ? comfy_declaration(catalog.contents(*marker))
                    : catalog.declarations().of(module);
  }

  Pair examine() && {
    const Storage* storage = best_storage();
    if (storage == nullptr && (scales_ == nullptr || is_real(elements_.dtype))) {
      judge(Verdict::other, {"it is ", elements_.dtype, ", not ", title_of(preferred_)});
    } else if (storage == nullptr) {
      judge(Verdict::foreign, {"it is ", elements_.dtype, " with scales in ", quote(pair_.scales),
                               ", so it is not an MX matrix"});
    } else {
      pair_.format = storage->format;
      pair_.packing = storage->packing;
      scales_ == nullptr ? examine_unscaled(*storage) : examine_scaled(*storage);
    }
    return std::move(pair_);
  }

 private:
  void judge(Verdict verdict, Parts cause) {
    pair_.verdict = verdict;
    pair_.cause = join(cause);
  }

  // Many schemes without MX blocks store 8-bit codes under the same names, and are not at fault.
  Verdict misfit() const {
    return convention_.is_strict && element_format(pair_.format).bits < 8 ? Verdict::faulty
                                                                          : Verdict::foreign;
  }

  // The elements' shape in blocks, or an empty one if they are not rows of whole blocks.
  Shape shape_in_blocks(Index per_block) const {
    Shape shape = elements_.shape;
    if (convention_.blocks_have_extent) {
      if (shape.size() < 3 || shape.back() != per_block) return {};
      shape.pop_back();
    } else {
      if (shape.size() < 2 || shape.back() % per_block != 0) return {};
      shape.back() /= per_block;
    }
    return shape;
  }

  // Whether the scales are cuBLAS's tiles. Their shape may be the same as that of plain ones.
  bool fits_swizzled(const Shape& blocks) const {
    const bool may_be =
        declared_.has_swizzled_scales ||
        (convention_.publisher == std::string_view("torchao") && scales_->shape != blocks);
    return may_be && elements_in(scales_->shape) ==
                         round_up(product(blocks, blocks.size() - 1), swizzle_rows) *
                             round_up(blocks.back(), swizzle_blocks);
  }

  // Whether 32 rows share each scale, which config.json must confirm.
  bool fits_squares(Shape blocks) const {
    const auto& size = catalog_.quantization()["weight_block_size"].items;
    Index& rows = blocks[blocks.size() - 2];
    if (size.size() != 2 || size[0].count != block_size || size[1].count != block_size ||
        (blocks.size() > 2 && rows % block_size != 0)) {
      return false;
    }
    rows = blocks_in(rows);
    return scales_->shape == blocks;
  }

  bool fits(const Shape& blocks) const {
    return scales_ != nullptr && !blocks.empty() &&
           (scales_->shape == blocks || fits_swizzled(blocks) || fits_squares(blocks));
  }

  // Null for a dtype that holds no format. Where it may hold several, the scales' shape tells.
  const Storage* best_storage() const {
    const Storage* best = nullptr;
    int best_merit = -1;
    for (const Storage& storage : storages) {
      if (elements_.dtype != storage.dtype) continue;
      if (!storage.publisher.empty() && storage.publisher != convention_.publisher) continue;
      const bool is_known = !storage.must_be_declared() || declared_.format == storage.format;
      const int merit = !fits(shape_in_blocks(storage.block_extent())) ? 0
                        : is_known ? 2 + int{storage.format == preferred_}
                                   : 1;
      if (merit > best_merit) {
        best = &storage;
        best_merit = merit;
      }
    }
    return best;
  }

  // Without a config.json, the data must tell Quark's 17 bytes from ggml's and from plain bytes.
  // Quark's exponents have no bias, so those of any real weights lie near 0.
  bool starts_with_signed_exponents() const {
    const Index step = stored_block_bytes(Format::mxfp4, Packing::inline_scale);
    const std::string start =
        catalog_.file_of(elements_).text(elements_.offset, smaller(elements_.bytes, 256 * step));
    for (Index at = 0; at < std::ssize(start); at += step) {
      if (std::abs(static_cast<std::int8_t>(start[at])) > 60) return false;
    }
    return !start.empty();
  }

  void examine_unscaled(const Storage& storage) {
    const bool is_weight_of_bytes = elements_.dtype == "U8" && pair_.elements == pair_.name &&
                                    pair_.name.ends_with(weight_suffix);
    if (is_weight_of_bytes) {
      const Format format =
          declared_.has_inline_scales ? declared_.format.value_or(Format::mxfp4) : Format::mxfp4;
      const Shape blocks = shape_in_blocks(stored_block_bytes(format, Packing::inline_scale));
      if (!blocks.empty() && (declared_.has_inline_scales || starts_with_signed_exponents())) {
        pair_.format = format;
        pair_.packing = Packing::inline_scale;
        return accept(blocks);
      }
      if (!blocks.empty() || !shape_in_blocks(1 + bytes_per_block(Format::mxfp6)).empty()) {
        return judge(Verdict::unscaled,
                     {"its scale tensor ", quote(scales_name_),
                      " is missing, and no config.json gives it Quark's mx type"});
      }
    }
    Verdict verdict = Verdict::other;
    if (!shape_in_blocks(storage.block_extent()).empty()) {
      if (bits_of(elements_.dtype) < 8 || pair_.name != pair_.elements) {
        verdict = misfit();
      } else if (is_weight_of_bytes) {
        verdict = Verdict::unscaled;
      }
    }
    judge(verdict, {"its scale tensor ", quote(scales_name_), " is missing"});
  }

  void examine_scaled(const Storage& storage) {
    const std::string title = title_of(pair_.format);
    const Shape blocks = shape_in_blocks(storage.block_extent());
    if (pair_.format == Format::mxfp4 && scales_->dtype == "F8_E4M3") {
      judge(misfit(), {"it is NVFP4, with F8_E4M3 scales, which MXFP4 cannot hold; ",
                       "quantise the original weights instead"});
    } else if (scales_->dtype != "U8" && scales_->dtype != "F8_E8M0") {
      judge(Verdict::foreign, {"its scales are ", scales_->dtype, ", so it is not an MX matrix"});
    } else if (blocks.empty()) {
      judge(misfit(),
            {elements_.dtype, " ", elements_.shape, " is not rows of whole ", title, " blocks"});
    } else if (!fits(blocks)) {
      judge(misfit(), {"as ", title, ", ", elements_.dtype, " ", elements_.shape,
                       " needs scales of the shape ", blocks, ", but ", quote(pair_.scales),
                       " has ", scales_->shape});
    } else if (storage.must_be_declared() && declared_.format != storage.format) {
      judge(misfit(), {"it has codes of 6 bits, and no config.json beside it says whether they ",
                       "are E2M3 or E3M2"});
    } else {
      pair_.has_swizzled_scales = fits_swizzled(blocks);
      if (!pair_.has_swizzled_scales && scales_->shape != blocks) pair_.rows_per_scale = block_size;
      accept(blocks);
    }
  }

  void accept(const Shape& blocks) {
    pair_.is_declared_foreign = !declared_.refusal.empty();
    if (pair_.is_declared_foreign) return judge(Verdict::foreign, {declared_.refusal});
    pair_.groups = product(blocks, blocks.size() - 2);
    pair_.rows = product(blocks, blocks.size() - 1);
    pair_.cols = blocks.back() * block_size;
    const Tensor* recorded = catalog_.find(shape_name(pair_.name));
    if (recorded != nullptr && recorded->dtype == "I64" &&
        recorded->shape == Shape{std::ssize(blocks)}) {
      Shape shape(blocks.size());
      std::memcpy(shape.data(), catalog_.contents(*recorded).data(), recorded->bytes);
      const Index cols = shape.back();
      shape.back() = blocks.back();
      if (shape == blocks && cols > 0 && cols <= pair_.cols && cols > pair_.cols - block_size) {
        pair_.cols = cols;
      }
    }
    judge(Verdict::matrix, {});
  }

  const Catalog& catalog_;
  const Tensor& elements_;
  const Convention& convention_;
  Format preferred_;
  std::string scales_name_;
  const Tensor* scales_ = nullptr;
  Declaration declared_;
  Pair pair_;
};

}  // namespace

std::vector<Pair> find_pairs(const Catalog& catalog) {
  std::vector<Pair> pairs;
  for (const auto& [name, tensor] : catalog.tensors()) {
    if (is_real(tensor.dtype)) continue;
    Pair pair = Examiner(catalog, name, Format::mxfp4).examine();
    if (pair.verdict != Verdict::other) pairs.push_back(std::move(pair));
  }
  return pairs;
}

Pair find_matrix(const Catalog& catalog, const std::string& name, Format format) {
  std::vector<Pair> found;
  std::set<std::string> examined;
  std::string first_complaint;
  for (const Convention& convention : conventions) {
    if (!name.ends_with(convention.matrix)) continue;
    const std::string elements = with_ending(name, convention.matrix, convention.elements);
    if (catalog.find(elements) == nullptr || !examined.insert(elements).second) continue;
    Pair pair = Examiner(catalog, elements, format).examine();
    if (pair.name != name && elements != name) continue;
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

Index stored_block_bytes(Format format, Packing packing) {
  if (packing == Packing::byte_per_code) return block_size;
  return bytes_per_block(format) + (packing == Packing::inline_scale ? 1 : 0);
}

std::string complaint(const Catalog& catalog, const Pair& pair) {
  return about(catalog.file_of(catalog.at(pair.elements)).path(), pair.elements, {pair.cause});
}

}  // namespace MXKernels::detail::files
