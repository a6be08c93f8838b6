#include "source.hpp"

#include <optional>
#include <stdexcept>

#include "MXKernels/format/block.hpp"
#include "encoder.hpp"
#include "io/messages.hpp"

namespace MXKernels::detail::mxk {
namespace {

// The length of the blocks, where `count` scales cover `extent`. config.json's comes first, and
// then 128, which every publisher uses, since the last block may be short.
std::optional<Index> block_length(Index extent, Index count, Index declared) {
  const Index even = count > 0 && extent % count == 0 ? extent / count : 0;
  for (const Index length : {declared, count == 1 ? extent : 128, even}) {
    if (length > 0 && ceil_div(extent, length) == count) return length;
  }
  return {};
}

std::optional<ScaleGrid> grid_of(const files::Catalog& input, const Source& source,
                                 const files::Tensor& scales) {
  const std::size_t rank = source.tensor->shape.size();
  files::Shape shape = scales.shape;
  if (files::elements_in(shape) == 1) return ScaleGrid{&scales, source.rows, source.cols};
  if (shape.empty() || shape.size() > rank || rank > 3) return {};
  // The extents that are left out are the last: one scale for each group, or for each row.
  shape.resize(rank, 1);
  if (rank == 3 && shape[0] != source.groups) return {};

  const auto& declared = input.quantization()["weight_block_size"].items;
  const bool is_declared = declared.size() == 2;
  const auto rows = block_length(source.rows, shape[rank - 2], is_declared ? declared[0].count : 0);
  const auto cols = block_length(source.cols, shape[rank - 1], is_declared ? declared[1].count : 0);
  if (!rows || !cols) return {};
  return ScaleGrid{&scales, *rows, *cols, rank == 3};
}

}  // namespace

Source plain_source(const files::Tensor& tensor) {
  const std::size_t rank = tensor.shape.size();
  return {.tensor = &tensor,
          .groups = files::product(tensor.shape, rank - 2),
          .rows = tensor.shape[rank - 2],
          .cols = tensor.shape[rank - 1]};
}

Source quantised_source(const files::Catalog& input, const files::Pair& pair) {
  const files::Tensor& elements = input.at(pair.elements);
  if (pair.verdict == files::Pair::Verdict::matrix) {
    return {.tensor = &elements,
            .pair = &pair,
            .groups = pair.groups,
            .rows = pair.rows / larger<Index>(pair.groups, 1),
            .cols = pair.cols};
  }
  if ((elements.dtype != "F8_E4M3" && elements.dtype != "F8_E5M2") || elements.shape.size() < 2 ||
      pair.is_declared_foreign) {
    throw std::runtime_error(files::complaint(input, pair));
  }
  Source source = plain_source(elements);
  const files::Tensor& scales = input.at(pair.scales);
  const std::optional<ScaleGrid> grid = grid_of(input, source, scales);
  if (!grid || !(can_encode(scales.dtype) || scales.dtype == "U8" || scales.dtype == "F8_E8M0")) {
    files::fail(input.path(), pair.elements,
                {"its scales, ", scales.dtype, " ", scales.shape, ", are no grid over its shape ",
                 elements.shape});
  }
  source.grid = *grid;
  return source;
}

}  // namespace MXKernels::detail::mxk
