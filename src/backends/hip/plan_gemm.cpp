// Turns a GEMM and a recipe into launches.
#include <algorithm>

#include "cost.hpp"
#include "format/aiter.hpp"
#include "operands.hpp"
#include "plan.hpp"
#include "tile_shapes.hpp"

namespace MXKernels::detail::hip {
namespace {

// The steps return false where the recipe does not fit the problem.
class GemmPlanner {
 public:
  GemmPlanner(const GemmProblem& problem, const Device& device, Plan& plan)
      : problem_(problem), device_(device), plan_(plan), blocks_(blocks_in(problem.k())) {}

  // Leaves a problem whose A is prequantised, in the layouts that every kernel reads best.
  bool quantize_a() {
    const Index pitch = blocks_ * block_bytes;
    const PackedOutput a{.elements = {.data = plan_.reserve(problem_.m() * pitch), .pitch = pitch},
                         .scales = reserve_aiter_scales(problem_.m()),
                         .rows = problem_.m(),
                         .cols = problem_.k()};
    problem_.a_kind = OperandKind::prequantized;
    problem_.a_packed = as_input(a);
    return add_quantize(plan_, {.from = problem_.a_dense, .to = a, .rule = problem_.rule}, device_);
  }

  bool add_large() {
    // Its loop runs at least once, over `depth` stages.
    if (ceil_div(blocks_, large_shape.chunk_blocks()) < large_shape.depth) return false;
    if (!make_scale_words(problem_.a_packed) || !make_scale_words(problem_.b)) return false;
    const std::optional<GemmArguments> arguments = gemm_arguments();
    const Index tiles = tile_count(large_shape);
    if (!arguments || !fits_grid_x(tiles, large_shape.threads())) return false;
    plan_.add({.function = Function::large_gemm,
               .workgroups = {static_cast<std::uint32_t>(tiles), 1, 1},
               .threads = large_shape.threads(),
               .arguments = *arguments},
              large_cost(work(*arguments, 1), device_));
    return true;
  }

  bool add_tiles(int variant, bool split_k) {
    const TileVariant& kernel = tile_variants.at(variant);
    const TileShape& shape = kernel.shape;
    if (kernel.scale_loads == ScaleLoads::words && !has_scale_words(problem_.b)) return false;
    std::optional<GemmArguments> arguments = gemm_arguments();
    if (!arguments || !fits_grid(shape)) return false;

    std::optional<SumArguments> sum;
    if (split_k) {
      sum = split(shape, *arguments);
      if (!sum) return false;
    }
    const int splits = sum ? sum->splits : 1;
    plan_.add({.function = Function::tile_gemm,
               .variant = variant,
               .workgroups = grid(shape, splits),
               .threads = shape.threads(),
               .arguments = *arguments},
              tile_cost(kernel, work(*arguments, splits), device_));
    if (sum) {
      plan_.add({.function = Function::sum_partials,
                 .workgroups = grid(sum_shape, 1),
                 .threads = sum_shape.threads(),
                 .arguments = *sum},
                pass_cost(Index{splits} * sum->split_bytes, device_));
    }
    return true;
  }

 private:
  static constexpr TileShape sum_shape{.rows = fragment_rows, .cols = fragment_rows};

  Plane<std::uint8_t> reserve_aiter_scales(Index rows) {
    const Extents extents = AiterLayout::scale_extents(rows, blocks_);
    return {.data = plan_.reserve(extents.rows * extents.bytes_per_row),
            .pitch = extents.bytes_per_row,
            .packing = Packing::aiter};
  }

  // Scales are a seventeenth of an operand, so a large product can afford to shuffle them first.
  bool make_scale_words(PackedInput& matrix) {
    if (has_scale_words(matrix)) return true;
    const PackedOutput to{.elements = {},
                          .scales = reserve_aiter_scales(matrix.rows),
                          .rows = matrix.rows,
                          .cols = matrix.cols};
    if (!add_repack_of_scales(plan_, {.from = matrix, .to = to}, device_)) return false;
    matrix.scales = as_input(to).scales;
    return true;
  }

  std::optional<GemmArguments> gemm_arguments() const {
    GemmArguments arguments;
    if (problem_.a_kind == OperandKind::prequantized) {
      const std::optional<PackedMatrix> a = as_packed_matrix(problem_.a_packed);
      if (!a) return {};
      arguments.a_packed = *a;
    } else {
      const std::optional<DenseRows> a = as_dense_rows(problem_.a_dense, problem_.rule);
      if (!a || problem_.a_dense.type != ScalarType::bf16) return {};
      arguments.a_dense = *a;
    }
    const std::optional<PackedMatrix> b = as_packed_matrix(problem_.b);
    if (!b) return {};
    arguments.b = *b;
    arguments.blocks = arguments.split_blocks = static_cast<int>(blocks_);
    arguments.output = as_output(problem_.c, problem_.epilogue);
    return arguments;
  }

  // Cuts K into whole chunks, about one workgroup for each compute unit, and points the product at
  // fp32 partial sums in the workspace.
  std::optional<SumArguments> split(const TileShape& shape, GemmArguments& arguments) {
    const Index tiles = tile_count(shape);
    const Index chunks = ceil_div(blocks_, shape.chunk_blocks());
    if (chunks < 2 || tiles > device_.processors) return {};
    const Index wanted = std::clamp<Index>(device_.processors / tiles, 2, most_splits);
    const Index split_chunks = ceil_div(chunks, wanted);
    const Index splits = ceil_div(chunks, split_chunks);

    const Index cols = round_up(problem_.n(), 4);
    const Index split_bytes = problem_.m() * cols * 4;
    std::uint8_t* partials = plan_.reserve(splits * split_bytes);
    const SumArguments sum{.partials = partials,
                           .pitch = static_cast<std::uint32_t>(cols * 4),
                           .split_bytes = static_cast<std::uint32_t>(split_bytes),
                           .splits = static_cast<int>(splits),
                           .output = arguments.output};
    arguments.split_blocks = static_cast<int>(split_chunks * shape.chunk_blocks());
    arguments.split_bytes = split_bytes;
    arguments.output = as_output({.data = partials,
                                  .type = ScalarType::f32,
                                  .rows = problem_.m(),
                                  .cols = cols,
                                  .row_stride = cols},
                                 {});
    return sum;
  }

  Index tile_count(const TileShape& shape) const {
    return ceil_div(problem_.m(), shape.rows) * ceil_div(problem_.n(), shape.cols);
  }

  bool fits_grid(const TileShape& shape) const {
    return fits_grid_x(ceil_div(problem_.n(), shape.cols), shape.threads()) &&
           ceil_div(problem_.m(), shape.rows) <= grid_limit;
  }

  std::array<std::uint32_t, 3> grid(const TileShape& shape, int splits) const {
    return {static_cast<std::uint32_t>(ceil_div(problem_.n(), shape.cols)),
            static_cast<std::uint32_t>(ceil_div(problem_.m(), shape.rows)),
            static_cast<std::uint32_t>(splits)};
  }

  GemmWork work(const GemmArguments& arguments, int splits) const {
    return {.m = problem_.m(),
            .n = problem_.n(),
            .blocks = arguments.split_blocks,
            .splits = splits,
            .output_bytes = size_of(static_cast<ScalarType>(arguments.output.type))};
  }

  GemmProblem problem_;
  const Device& device_;
  Plan& plan_;
  Index blocks_;
};

bool is_meant_for(const GemmRecipe& recipe, OperandKind a, const Device& device) {
  const bool has_fp4 = device.architecture == Architecture::gfx950;
  const bool is_large = recipe.variant == GemmRecipe::large;
  if (is_large ? !has_fp4 : !is_built(tile_variants.at(recipe.variant), has_fp4)) return false;
  if (recipe.two_pass) return a == OperandKind::quantized;
  return a == (is_large ? OperandKind::prequantized : tile_variants.at(recipe.variant).a);
}

}  // namespace

bool add_gemm(Plan& plan, const GemmRecipe& recipe, const GemmProblem& problem,
              const Device& device) {
  if (!is_meant_for(recipe, problem.a_kind, device)) return false;
  GemmPlanner planner(problem, device, plan);
  if (recipe.two_pass && !planner.quantize_a()) return false;
  return recipe.variant == GemmRecipe::large ? planner.add_large()
                                             : planner.add_tiles(recipe.variant, recipe.split_k);
}

}  // namespace MXKernels::detail::hip
