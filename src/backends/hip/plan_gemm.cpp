// Turns a GEMM and a recipe into launches.
#include <algorithm>

#include "MXKernels/format/aiter.hpp"
#include "gemm_planner.hpp"
#include "operands.hpp"

namespace MXKernels::detail::hip {
namespace {

constexpr Tiling sum_tiling{.shape = {.rows = fragment_rows, .cols = fragment_rows}};

}  // namespace

bool GemmPlanner::add_tiles(int variant, bool split_k) {
  const TileVariant& kernel = tile_variants.at(variant);
  const Tiling tiling = kernel.tiling();
  if (kernel.scale_loads == ScaleLoads::words && !has_scale_words(problem_.b)) return false;
  std::optional<GemmArguments> arguments = gemm_arguments();
  if (!arguments || !fits_grid(tiling)) return false;

  std::optional<SumArguments> sum;
  if (split_k) {
    sum = split(tiling, *arguments);
    if (!sum) return false;
  }
  const int slices = sum ? sum->slices : 1;
  plan_.add({.function = Function::tile_gemm,
             .variant = variant,
             .workgroups = grid(tiling, slices),
             .threads = tiling.shape.threads(),
             .arguments = *arguments},
            tile_cost(kernel, work(tiling, *arguments), device_));
  if (sum) {
    plan_.add({.function = Function::sum_partials,
               .workgroups = grid(sum_tiling, 1),
               .threads = sum_tiling.shape.threads(),
               .arguments = *sum},
              pass_cost(slices * problem_.m() * sum->pitch,
                        problem_.m() * problem_.c.cols * size_of(problem_.c.type), device_));
  }
  return true;
}

Plane<std::uint8_t> GemmPlanner::reserve_aiter_scales(Index rows) {
  const Extents extents = AiterLayout::scale_extents(rows, blocks_);
  return {.data = plan_.reserve(extents.rows * extents.bytes_per_row),
          .pitch = extents.bytes_per_row,
          .packing = Packing::aiter};
}

std::optional<GemmArguments> GemmPlanner::gemm_arguments() const {
  GemmArguments arguments;
  if (problem_.a.kind == OperandKind::prequantized) {
    const std::optional<PackedMatrix> a = as_packed_matrix(problem_.a.packed);
    if (!a) return {};
    arguments.a_packed = *a;
  } else {
    const std::optional<DenseRows> a = as_dense_rows(problem_.a.dense, problem_.a.rule);
    if (!a) return {};
    arguments.a_dense = *a;
  }
  const std::optional<PackedMatrix> b = as_packed_matrix(problem_.b);
  if (!b) return {};
  // Each group's weights start on a tile of scales.
  if (problem_.groups.count > 1 && problem_.n() % scale_tile_rows != 0) return {};
  arguments.shape = {.groups = problem_.groups,
                     .m = static_cast<int>(problem_.m()),
                     .n = static_cast<int>(problem_.n())};
  arguments.b = *b;
  arguments.blocks = arguments.slice_blocks = static_cast<int>(blocks_);
  arguments.output = as_output(problem_.c, problem_.epilogue);
  return arguments;
}

// Cuts K into whole chunks, about one workgroup for each compute unit, and points the product at
// fp32 partial sums in the workspace.
std::optional<SumArguments> GemmPlanner::split(const Tiling& tiling, GemmArguments& arguments) {
  const TileShape& shape = tiling.shape;
  const Index tiles = likely_row_tiles(tiling) * col_tiles(tiling);
  const Index chunks = ceil_div(blocks_, shape.chunk_blocks());
  if (chunks < 2 || tiles > device_.processors) return {};
  const Index wanted = std::clamp<Index>(device_.processors / tiles, 2, max_slices);
  const Index slice_chunks = ceil_div(chunks, wanted);
  const Index slices = ceil_div(chunks, slice_chunks);

  const Index cols = round_up(problem_.n(), 4);
  std::uint8_t* partials = plan_.reserve(slices * problem_.m() * cols * 4);
  const SumArguments sum{.output = arguments.output,
                         .shape = arguments.shape,
                         .partials = partials,
                         .pitch = static_cast<std::uint32_t>(cols * 4),
                         .slices = static_cast<int>(slices)};
  arguments.slice_blocks = static_cast<int>(slice_chunks * shape.chunk_blocks());
  arguments.output = as_output({.data = partials,
                                .type = ScalarType::f32,
                                .rows = slices * problem_.m(),
                                .cols = cols,
                                .row_stride = cols},
                               {});
  return sum;
}

bool GemmPlanner::fits_grid(const Tiling& tiling) const {
  return fits_grid_x(col_tiles(tiling), tiling.shape.threads()) &&
         max_row_tiles(tiling) <= grid_limit;
}

std::array<std::uint32_t, 3> GemmPlanner::grid(const Tiling& tiling, int slices) const {
  return {static_cast<std::uint32_t>(col_tiles(tiling)),
          static_cast<std::uint32_t>(max_row_tiles(tiling)), static_cast<std::uint32_t>(slices)};
}

GemmWork GemmPlanner::work(const Tiling& tiling, const GemmArguments& arguments) const {
  return {.tiles = likely_row_tiles(tiling) * col_tiles(tiling),
          .m = problem_.m(),
          .n = problem_.n(),
          .groups = std::max<Index>(busy_groups(), 1),
          .blocks = blocks_,
          .slice_blocks = arguments.slice_blocks,
          .output_bytes = size_of(arguments.output.c.type)};
}

bool add_gemm(Plan& plan, const GemmRecipe& recipe, const GemmProblem& problem,
              const Device& device) {
  GemmPlanner planner(problem, device, plan);
  return recipe.is_large ? planner.add_large(recipe.variant)
                         : planner.add_tiles(recipe.variant, recipe.split_k);
}

}  // namespace MXKernels::detail::hip
