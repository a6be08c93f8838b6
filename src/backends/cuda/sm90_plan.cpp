#include "sm90_plan.hpp"

#include <algorithm>

#include "MXKernels/format/native_hopper.hpp"
#include "access.hpp"
#include "sm90_batch.hpp"
#include "sm90_cost.hpp"

namespace MXKernels::detail::cuda {
namespace {

// Data that do not fit int8 make that kernel slower than the others, and the planner cannot see
// them. So it has to promise a clear gain.
constexpr double int8_risk = 1.15;

// The block_m beyond which a wider tile is of no use. A group may well have twice its share of the
// rows, and start late in a strip.
Index useful_block_m(const GemmProblem& problem) {
  const Index groups = problem.groups.matrices();
  return groups > 1 ? 2 * problem.m() / groups + strip_rows : problem.m();
}

// The choices of block_m, narrowest first. A very long K keeps to those that fit the default
// workspace, if any does.
struct BlockMs {
  BlockMs(Method method, const GemmProblem& problem) {
    const Index useful = useful_block_m(problem);
    for (const int block_m : block_m_choices) {
      if (!is_compiled(method, block_m)) continue;
      if (count > 0 && min_workspace_bytes(problem, method, block_m) > default_workspace_bytes)
        break;
      of.at(count++) = block_m;
      if (block_m >= useful) break;
    }
  }

  std::array<int, block_m_choices.size()> of{};
  int count = 0;
};

bool is_supported(Method method, const GemmProblem& problem) {
  // Positions along each dimension are 32-bit.
  if (std::max({problem.m(), problem.b.rows, problem.k()}) >= Index{1} << 30) return false;
  if (!is_native(problem.b) && !is_standard(problem.b)) return false;
  // A warp reads one native tile, so a group must start at one.
  if (problem.groups.matrices() > 1 && is_native(problem.b) &&
      problem.n() % HopperLayout::tile_rows != 0) {
    return false;
  }
  if (method == Method::int8 &&
      (!is_lopsided(problem) || problem.k() > Index{max_int8_steps} * step_size)) {
    return false;
  }
  // A rotation is for activations with outliers, and most of their tiles still do not fit int8.
  if (method == Method::int8 && problem.a.hadamard != 0) return false;
  if (problem.a.kind == OperandKind::prequantized) {
    const PackedInput& a = problem.a.packed;
    return method != Method::fused && (is_native(a) || is_standard(a));
  }
  const DenseInput& a = problem.a.dense;
  // Doubles would have to round to nearest before a rotation, and the staging makes them odd.
  if (a.type == ScalarType::f64 && problem.a.hadamard != 0) return false;
  // Offsets inside a tile of A are 32-bit too.
  if (method == Method::fused) {
    return is_whole_bf16_vectors(a) && (a.rows == 1 || a.row_stride < Index{1} << 24);
  }
  return problem.a.kind == OperandKind::quantized || a.type == ScalarType::bf16;
}

void improve(std::optional<Plan>& best, Method method, int block_m, const GemmProblem& problem,
             int processors) {
  const CostModel model(method, block_m, problem, processors);
  const Index steps = ceil_div(problem.k(), step_size);
  const auto consider = [&](Tiling candidate) {
    candidate.method = method;
    const double cost = model.cycles(candidate);
    if (best && best->estimate.cost <= cost) return;
    if (const auto tiling = with_stages(candidate, problem)) {
      best = Plan{.tiling = *tiling, .estimate = {.cost = cost}};
    }
  };
  for (int warpgroup_tiles = max_warpgroups(block_m); warpgroup_tiles >= 1; --warpgroup_tiles) {
    const double tiles = model.tiles(warpgroup_tiles);
    for (int cluster_size = 1; cluster_size <= std::min<Index>(max_cluster_size, steps);
         ++cluster_size) {
      // Once the device is full, a larger cluster can only help the fused kernel to fit.
      if (best && cluster_size > 2 && tiles * cluster_size > processors) break;
      if (best && model.min_cycles(warpgroup_tiles, cluster_size) >= best->estimate.cost) continue;
      for (int cta_slices = 1; cta_slices * warpgroup_tiles <= max_warpgroups(block_m);
           ++cta_slices) {
        consider({.block_m = block_m,
                  .warpgroup_tiles = warpgroup_tiles,
                  .cta_slices = cta_slices,
                  .cluster_size = cluster_size});
      }
    }
    if (tiles > processors) {
      consider({.block_m = block_m,
                .warpgroup_tiles = warpgroup_tiles,
                .residency = Residency::persistent});
    }
    if (tiles > processors && warpgroup_tiles == 2 && problem.groups.count > 0) {
      consider(
          {.block_m = block_m, .warpgroup_tiles = warpgroup_tiles, .residency = Residency::paired});
    }
  }
}

}  // namespace

std::optional<Tiling> with_stages(Tiling tiling, const GemmProblem& problem) {
  const bool is_fused = tiling.method == Method::fused;
  const Batch batch = first_batch(problem, tiling.method, tiling.block_m);
  if (batch.max_tiles(tiling.block_m) > max_m_tiles) return {};
  const Index steps = tiling.slice_steps(problem.k());
  // The next tile's loads are under way during the store, which so cannot use shared memory.
  if (tiling.residency == Residency::persistent &&
      (tiling.method != Method::staged || tiling.slices() > 1 || steps < 2 ||
       problem.groups.count > 0 ||
       !(has_simple_epilogue(problem) || has_registers_for_epilogue(tiling.block_m)))) {
    return {};
  }
  // The fused kernel holds all its steps. The staged one refills a stage while it reads the next.
  const Index min_stages = is_fused ? steps : std::min<Index>(steps, 2);
  const Index wanted = is_fused ? steps : tiling.block_m < 64 ? 8 : tiling.block_m <= 144 ? 4 : 3;
  constexpr Index max_stages = max_shared_bytes / tile_bytes(block_m_choices.front());
  for (Index stages = std::min({steps, wanted, max_stages}); stages >= min_stages; --stages) {
    tiling.stages = static_cast<int>(stages);
    if (tiling.fits()) return tiling;
  }
  return {};
}

std::optional<Plan> plan_gemm(Method method, const GemmProblem& problem, const Device& device) {
  if (!is_supported(method, problem)) return {};
  // Every call plans, so narrow tiles are tried only if no wide one fits.
  constexpr int choices_to_try = 6;
  const BlockMs block_ms(method, problem);
  std::optional<Plan> best;
  for (int i = block_ms.count - 1; i >= 0 && (block_ms.count - i <= choices_to_try || !best); --i) {
    improve(best, method, block_ms.of.at(i), problem, device.processors);
  }
  if (!best) return {};
  best->estimate.workspace_bytes = workspace_bytes(problem, best->tiling);
  if (method == Method::int8) best->estimate.cost *= int8_risk;
  return best;
}

}  // namespace MXKernels::detail::cuda
