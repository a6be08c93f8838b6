// Turns a GEMM and a recipe into launches.
#include <algorithm>

#include "MXKernels/format/aiter.hpp"
#include "MXKernels/format/codec.hpp"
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
  const int slices = sum ? sum->head.slices : 1;
  plan_.add({.function = Function::tile_gemm,
             .variant = tile_kernel_number(variant, is_b_read_once(tiling)),
             .workgroups = grid(tiling, slices),
             .threads = tiling.shape.threads(),
             .arguments = *arguments},
            tile_cost(kernel, work(tiling, *arguments), device_));
  if (sum) {
    plan_.add({.function = Function::sum_partials,
               .workgroups = grid(sum_tiling, 1),
               .threads = sum_tiling.shape.threads(),
               .arguments = *sum},
              pass_cost(slices * problem_.m() * sum->head.pitch,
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
  const auto flag_if = [](bool holds, std::uint32_t flag) { return holds ? flag : 0; };
  const auto is_aiter = [](const auto& plane) { return plane.packing == Packing::aiter; };
  GemmArguments arguments;
  GemmHead& head = arguments.head;
  if (problem_.a.kind == OperandKind::prequantized) {
    const std::optional<PackedMatrix> a = as_packed_matrix(problem_.a.packed);
    if (!a) return {};
    head.a = a->elements;
    head.a_pitch = a->element_strides.pitch;
    head.flags = flag_if(is_aiter(problem_.a.packed.elements), GemmHead::aiter_a_elements) |
                 flag_if(is_aiter(problem_.a.packed.scales), GemmHead::aiter_a_scales);
    arguments.a_scales = a->scales;
    arguments.a_scale_pitch = a->scale_strides.pitch;
  } else {
    const std::optional<DenseRows> a = as_dense_rows(problem_.a.dense);
    if (!a) return {};
    head.a = a->data;
    head.a_pitch = a->pitch;
    arguments.scale_bump = scale_bump(problem_.a.rule, 0x80U);
  }
  const std::optional<PackedMatrix> b = as_packed_matrix(problem_.b);
  if (!b) return {};
  // Each group's weights start on a tile of scales.
  if (problem_.groups.count > 1 && problem_.n() % scale_tile_rows != 0) return {};
  head.b_elements = b->elements;
  head.b_scales = b->scales;
  head.b_pitch = b->element_strides.pitch;
  head.b_scale_pitch = b->scale_strides.pitch;
  head.flags |= flag_if(problem_.groups.count > 0, GemmHead::has_groups) |
                flag_if(is_aiter(problem_.b.elements), GemmHead::aiter_b_elements) |
                flag_if(is_aiter(problem_.b.scales), GemmHead::aiter_b_scales);
  head.m = static_cast<int>(problem_.m());
  head.n = static_cast<int>(problem_.n());
  head.k = static_cast<int>(problem_.k());
  head.slice_blocks = static_cast<int>(blocks_);
  arguments.groups = problem_.groups;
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
  const SumArguments sum{.head = {.partials = partials,
                                  .pitch = static_cast<std::uint32_t>(cols * 4),
                                  .slices = static_cast<int>(slices),
                                  .m = arguments.head.m,
                                  .n = arguments.head.n,
                                  .has_groups = arguments.head.flags & GemmHead::has_groups},
                         .groups = arguments.groups,
                         .output = arguments.output};
  arguments.head.slice_blocks = static_cast<int>(slice_chunks * shape.chunk_blocks());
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
          .slice_blocks = arguments.head.slice_blocks,
          .output_bytes = size_of(arguments.output.c.type)};
}

bool add_gemm(Plan& plan, const GemmRecipe& recipe, const GemmProblem& problem,
              const Device& device) {
  GemmPlanner planner(problem, device, plan);
  return recipe.is_large ? planner.add_large(recipe.variant)
                         : planner.add_tiles(recipe.variant, recipe.split_k);
}

}  // namespace MXKernels::detail::hip
