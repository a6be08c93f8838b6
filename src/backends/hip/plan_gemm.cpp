// Decides whether a recipe fits a product, how it is cut up, and what that costs.
#include <algorithm>

#include "MXKernels/format/aiter.hpp"
#include "operands.hpp"
#include "plan.hpp"

namespace MXKernels::detail::hip {
namespace {

constexpr Tiling sum_tiling{.shape = {.rows = fragment_rows, .cols = fragment_rows}};

bool can_read_operands(const GemmProblem& problem) {
  const bool can_read_a = problem.a.kind == OperandKind::prequantized
                              ? as_packed_matrix(problem.a.packed).has_value()
                              : as_dense_rows(problem.a.dense).has_value();
  // Each group's weights start on a tile of scales.
  return can_read_a && as_packed_matrix(problem.b) &&
         (problem.groups.count <= 1 || problem.n() % scale_tile_rows == 0);
}

// The tiles of C. The planner never sees the groups' offsets.
struct TileCounts {
  Index cols;
  Index max_rows;
  Index likely_rows;

  TileCounts(const GemmProblem& problem, const Tiling& tiling) {
    const Index m = problem.m();
    const Index height = tiling.shape.rows;
    const Index busy_groups = std::min(problem.groups.count, m);
    cols = ceil_div(problem.n(), tiling.shape.cols);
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
        kernel_(recipe.kernel()),
        tiles_(problem,
               recipe.is_large ? Tiling{kernel_.shape, large_row_alignment} : kernel_.tiling()),
        work_{.tiles = tiles_.likely_rows * tiles_.cols,
              .m = problem.m(),
              .n = problem.n(),
              .groups = std::min(problem.groups.matrices(), problem.m()),
              .blocks = blocks_in(problem.k()),
              .slice_blocks = blocks_in(problem.k()),
              .output_bytes = size_of(problem.c.type),
              .hadamard = problem.a.hadamard} {
    plan_.recipe = recipe;
  }

  std::optional<GemmPlan> plan() {
    if (!(plan_.recipe.is_large ? plan_large() : plan_tiles())) return {};
    plan_.slice_blocks = static_cast<int>(work_.slice_blocks);
    // One tile holds all the rows, or those of an average group. A load of row-major elements takes
    // half of each cache line, so a second load reads that line again.
    plan_.is_b_read_once = work_.m <= work_.groups * kernel_.shape.rows &&
                           problem_.b.elements.packing == Packing::aiter;
    return plan_;
  }

 private:
  bool plan_tiles() {
    // Without a rotation, mxfp4 has better kernels.
    if (kernel_.rotates && kernel_.a_format == Format::mxfp4 && work_.hadamard == 0) return false;
    if (kernel_.scale_loads == ScaleLoads::words && !has_scale_words(problem_.b)) return false;
    if (plan_.recipe.split_k && !split_k()) return false;
    const Index slices = ceil_div(work_.blocks, work_.slice_blocks);
    const std::optional<Grid> grid = tiles_.grid(kernel_.shape.threads(), slices);
    if (!grid) return false;
    plan_.workgroups = *grid;
    add(tile_cost(kernel_, work_, device_));
    return slices == 1 || add_sum(slices);
  }

  // Cuts K into whole chunks, about one workgroup for each compute unit.
  bool split_k() {
    const Index chunks = ceil_div(work_.blocks, kernel_.shape.chunk_blocks());
    if (chunks < 2 || work_.tiles > device_.processors) return false;
    const Index wanted = std::clamp<Index>(device_.processors / work_.tiles, 2, max_slices);
    work_.slice_blocks = ceil_div(chunks, wanted) * kernel_.shape.chunk_blocks();
    work_.output_bytes = sizeof(float);
    return true;
  }

  bool add_sum(Index slices) {
    const std::optional<Grid> grid = TileCounts(problem_, sum_tiling).grid(wave_size, 1);
    if (!grid) return false;
    plan_.sum_workgroups = *grid;
    const Index bytes = slices * work_.m * partial_sum_cols(work_.n) * work_.output_bytes;
    reserve(bytes);
    add(pass_cost(bytes, work_.m * problem_.c.cols * size_of(problem_.c.type), device_));
    return true;
  }

  bool plan_large() {
    const TileShape& shape = kernel_.shape;
    const Index tiles = tiles_.max_rows * tiles_.cols;
    if (!large_kernel_takes(kernel_, work_.blocks) || !fits_grid_x(tiles, shape.threads()) ||
        !make_scale_words(problem_.a.packed, plan_.a_scales_offset) ||
        !make_scale_words(problem_.b, plan_.b_scales_offset)) {
      return false;
    }
    plan_.workgroups = {static_cast<std::uint32_t>(tiles), 1, 1};
    add(large_cost(kernel_, work_, device_));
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
  const TileVariant& kernel_;
  TileCounts tiles_;
  GemmWork work_;
  GemmPlan plan_;
};

}  // namespace

std::optional<GemmPlan> plan_gemm(const GemmRecipe& recipe, const GemmProblem& problem,
                                  const Device& device, std::vector<Demand>* demands) {
  if (!can_read_operands(problem)) return {};
  return GemmPlanner(recipe, problem, device, demands).plan();
}

}  // namespace MXKernels::detail::hip
