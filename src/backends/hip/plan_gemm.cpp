// Decides whether a recipe fits a product, how it is cut up, and what that costs.
#include <algorithm>
#include <utility>

#include "MXKernels/format/aiter.hpp"
#include "operands.hpp"
#include "plan.hpp"

namespace MXKernels::detail::hip {
namespace {

constexpr Tiling sum_tiling{.rows = fragment_rows, .cols = fragment_rows};

// Whether each group's weights and bias start on a tile of scales.
bool has_aligned_groups(const GemmProblem& problem) {
  return problem.groups.count <= 1 || problem.n() % scale_tile_rows == 0;
}

// The tile kernel is the faster, and takes these even from strided rows, after a copy.
bool is_left_to_tile_kernel(const GemmProblem& problem) {
  return problem.a.dense.type == ScalarType::bf16 && problem.b.format == Format::mxfp4 &&
         !problem.is_b_transposed && problem.k() % 8 == 0 && has_aligned_groups(problem);
}

bool takes_operands(const GemmRecipe& recipe, const GemmProblem& problem) {
  if (!as_packed_matrix(problem.b)) return false;
  if (recipe.is_general()) {
    const Epilogue& epilogue = problem.epilogue;
    const bool takes_bias = problem.a.sum_type() != ScalarType::f64 || !epilogue.has_bias() ||
                            epilogue.bias.type == ScalarType::f64;
    return takes_bias && has_near_strides(problem.a.dense) && !is_left_to_tile_kernel(problem);
  }
  return has_aligned_groups(problem) && (problem.a.kind == OperandKind::prequantized
                                             ? as_packed_matrix(problem.a.packed).has_value()
                                             : as_dense_rows(problem.a.dense).has_value());
}

// The tiles of C. The planner never sees the groups' offsets.
struct TileCounts {
  Index cols;
  Index max_rows;
  Index likely_rows;

  TileCounts(const GemmProblem& problem, const Tiling& tiling) {
    const Index m = problem.m();
    const Index height = tiling.rows;
    const Index busy_groups = std::min(problem.groups.count, m);
    cols = ceil_div(problem.n(), tiling.cols);
    // A group's tiles may start before it, and each holds at least one of its rows.
    const Index ragged = std::max<Index>(busy_groups, 1);
    const Index rows = m + busy_groups * (tiling.row_alignment - 1);
    max_rows = std::min(ragged + (rows - ragged) / height, m);
    // If the rows fall into groups at random, each group wastes half a tile.
    const Index wasted = busy_groups * (height + tiling.row_alignment - 2) / 2;
    likely_rows = std::clamp(ceil_div(m + wasted, height), busy_groups, max_rows);
  }

  std::optional<Grid> grid(int threads, Index slices) const {
    if (!fits_grid_x(cols, threads) || max_rows > grid_limit) return {};
    return Grid{static_cast<std::uint32_t>(cols), static_cast<std::uint32_t>(max_rows),
                static_cast<std::uint32_t>(slices)};
  }
};

// The steps return false where the recipe does not fit the problem.
class GemmPlanner {
 public:
  GemmPlanner(const GemmRecipe& recipe, const GemmProblem& problem, const Device& device,
              std::vector<Demand>* demands)
      : problem_(problem),
        device_(device),
        demands_(demands),
        tiles_(problem, recipe.tiling()),
        work_{.tiles = tiles_.likely_rows * tiles_.cols,
              .m = problem.m(),
              .n = problem.n(),
              .groups = std::min(problem.groups.matrices(), problem.m()),
              .blocks = blocks_in(problem.k()),
              .slice_blocks = blocks_in(problem.k()),
              .output_bytes = size_of(problem.c.type),
              .hadamard = problem.a.hadamard,
              .a_format = problem.a.format(),
              .b_format = problem.b.format,
              .is_b_transposed = problem.is_b_transposed} {
    plan_.recipe = recipe;
  }

  std::optional<GemmPlan> plan() {
    const GemmRecipe& recipe = plan_.recipe;
    if (!(recipe.is_general() ? plan_general()
          : recipe.is_large() ? plan_large(recipe.kernel())
                              : plan_tiles(recipe.kernel()))) {
      return {};
    }
    plan_.slice_blocks = static_cast<int>(work_.slice_blocks);
    // One tile holds all the rows, or those of an average group. A load of row-major elements takes
    // half of each cache line, so a second load reads that line again.
    plan_.is_b_read_once = work_.m <= work_.groups * recipe.tiling().rows &&
                           problem_.b.elements.packing == Packing::aiter;
    return plan_;
  }

 private:
  bool plan_tiles(const TileVariant& kernel) {
    // Without a rotation, mxfp4 has better kernels.
    if (kernel.rotates && kernel.a_format == Format::mxfp4 && work_.hadamard == 0) return false;
    if (kernel.scale_loads == ScaleLoads::words && !has_scale_words(problem_.b)) return false;
    if (plan_.recipe.split_k && !split_k(kernel.shape.chunk_blocks(), 1)) return false;
    return add_grid(tile_cost(kernel, work_, device_));
  }

  // More slices hide more trips to memory, and leave more partial sums to add.
  bool plan_general() {
    const GeneralVariant& kernel = plan_.recipe.general_kernel();
    if (!plan_.recipe.split_k) return add_grid(general_cost(kernel, work_, device_));
    std::optional<std::pair<double, Index>> best;
    for (int occupancy = 1; occupancy <= kernel.occupancy; ++occupancy) {
      if (!split_k(general_chunk_blocks, occupancy)) continue;
      const std::pair tried{
          general_cost(kernel, work_, device_).microseconds + sum_cost().microseconds,
          work_.slice_blocks};
      best = std::min(best.value_or(tried), tried);
    }
    if (!best) return false;
    work_.slice_blocks = best->second;
    return add_grid(general_cost(kernel, work_, device_));
  }

  // Cuts K into whole chunks, for about `occupancy` workgroups on each compute unit.
  bool split_k(Index chunk_blocks, Index occupancy) {
    const Index chunks = ceil_div(work_.blocks, chunk_blocks);
    const Index places = device_.processors * occupancy;
    if (chunks < 2 || work_.tiles > places || !has_aligned_groups(problem_)) return false;
    const Index wanted = std::clamp<Index>(places / work_.tiles, 2, max_slices);
    work_.slice_blocks = ceil_div(chunks, wanted) * chunk_blocks;
    work_.output_bytes = size_of(problem_.a.sum_type());
    return true;
  }

  Index slices() const { return ceil_div(work_.blocks, work_.slice_blocks); }
  Index partial_bytes() const {
    return slices() * work_.m * partial_sum_cols(work_.n) * work_.output_bytes;
  }
  Cost sum_cost() const {
    return pass_cost(partial_bytes(), work_.m * problem_.c.cols * size_of(problem_.c.type),
                     device_);
  }

  // A workgroup for each tile and slice, and the sum of the slices.
  bool add_grid(const Cost& cost) {
    const std::optional<Grid> grid = tiles_.grid(plan_.recipe.threads(), slices());
    if (!grid) return false;
    plan_.workgroups = *grid;
    add(cost);
    return slices() == 1 || add_sum();
  }

  bool add_sum() {
    const std::optional<Grid> grid = TileCounts(problem_, sum_tiling).grid(wave_size, 1);
    if (!grid) return false;
    plan_.sum_workgroups = *grid;
    reserve(partial_bytes());
    add(sum_cost());
    return true;
  }

  bool plan_large(const TileVariant& kernel) {
    const TileShape& shape = kernel.shape;
    const Index tiles = tiles_.max_rows * tiles_.cols;
    if (!large_kernel_takes(kernel, work_.blocks) || !fits_grid_x(tiles, shape.threads()) ||
        !make_scale_words(problem_.a.packed, plan_.a_scales_offset) ||
        !make_scale_words(problem_.b, plan_.b_scales_offset)) {
      return false;
    }
    plan_.workgroups = {static_cast<std::uint32_t>(tiles), 1, 1};
    add(large_cost(kernel, work_, device_));
    return true;
  }

  // Scales are at most a seventeenth of an operand, so a large product can afford to shuffle them.
  bool make_scale_words(const PackedInput& matrix, std::optional<std::size_t>& offset) {
    if (has_scale_words(matrix)) return true;
    const std::optional<Cost> cost =
        cost_of(scale_shuffle(matrix, nullptr), device_, Planes::scales);
    if (!cost) return false;
    const Extents extents = AiterLayout::scale_extents(matrix.rows, work_.blocks);
    offset = reserve(extents.rows * extents.bytes_per_row);
    add(*cost);
    return true;
  }

  void add(const Cost& cost) {
    plan_.estimate.cost += cost.microseconds;
    if (demands_ != nullptr) demands_->push_back(cost.demand);
  }

  std::size_t reserve(Index bytes) {
    const std::size_t offset = plan_.estimate.workspace_bytes;
    plan_.estimate.workspace_bytes += round_up(bytes, Scratch::alignment);
    return offset;
  }

  const GemmProblem& problem_;
  const Device& device_;
  std::vector<Demand>* demands_;
  TileCounts tiles_;
  GemmWork work_;
  GemmPlan plan_;
};

}  // namespace

std::optional<GemmPlan> plan_gemm(const GemmRecipe& recipe, const GemmProblem& problem,
                                  const Device& device, std::vector<Demand>* demands) {
  if (!takes_operands(recipe, problem)) return {};
  return GemmPlanner(recipe, problem, device, demands).plan();
}

}  // namespace MXKernels::detail::hip
