// The launches of the large kernel.
#include "gemm_planner.hpp"
#include "large_shapes.hpp"
#include "operands.hpp"

namespace MXKernels::detail::hip {

bool GemmPlanner::add_large(int variant) {
  const TileVariant& kernel = large_variants.at(variant);
  const Tiling tiling{.shape = kernel.shape, .row_alignment = large_row_alignment};
  // The main loop runs at least once, over `depth` stages.
  if (ceil_div(blocks_, kernel.shape.chunk_blocks()) < kernel.shape.depth) return false;
  if (!make_scale_words(problem_.a.packed) || !make_scale_words(problem_.b)) return false;
  const std::optional<GemmArguments> arguments = gemm_arguments();
  const Index tiles = max_row_tiles(tiling) * col_tiles(tiling);
  if (!arguments || !fits_grid_x(tiles, kernel.shape.threads())) return false;
  plan_.add({.function = Function::large_gemm,
             .variant = variant,
             .workgroups = {static_cast<std::uint32_t>(tiles), 1, 1},
             .threads = kernel.shape.threads(),
             .arguments = *arguments},
            large_cost(kernel, work(tiling, *arguments), device_));
  return true;
}

// Scales are a seventeenth of an operand, so a large product can afford to shuffle them first.
bool GemmPlanner::make_scale_words(PackedInput& matrix) {
  if (has_scale_words(matrix)) return true;
  const PackedOutput to{.elements = {},
                        .scales = reserve_aiter_scales(matrix.rows),
                        .rows = matrix.rows,
                        .cols = matrix.cols};
  if (!add_repack_of_scales(plan_, {.from = matrix, .to = to}, device_)) return false;
  matrix.scales = as_input(to).scales;
  return true;
}

}  // namespace MXKernels::detail::hip
