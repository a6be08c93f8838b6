#include "plan.hpp"

#include <algorithm>
#include <cmath>

#include "access.hpp"
#include "launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

double real(Index value) { return static_cast<double>(value); }

bool is_supported(Method method, const GemmProblem& problem) {
  // Positions along each dimension are 32-bit.
  if (std::max({problem.m(), problem.n(), problem.k()}) > Index{1} << 30) return false;
  if (!is_native(problem.b) && !is_standard(problem.b)) return false;
  if (problem.a_kind == OperandKind::prequantized) {
    const PackedInput& a = problem.a_packed;
    return method == Method::staged && (is_native(a) || is_standard(a));
  }
  const DenseInput& a = problem.a_dense;
  if (method == Method::fused) {
    // So are offsets inside a tile of A, and the grid counts tiles of tokens in 16 bits.
    return is_whole_bf16_vectors(a) && (a.rows == 1 || a.row_stride < Index{1} << 24) &&
           ceil_div(a.rows, tile_widths.front()) < Index{1} << 16;
  }
  return problem.a_kind == OperandKind::quantized || a.type == ScalarType::bf16;
}

// A cluster lies inside one group of 16 or 18 multiprocessors, so larger ones leave some idle.
Index resident_blocks(int splits, int processors) {
  constexpr int of_132[most_splits] = {132, 132, 117, 120, 110, 102, 105, 120};
  return std::max(processors * of_132[splits - 1] / 132, splits);
}

Index tiles_of(const Tiling& tiling, const GemmProblem& problem) {
  return ceil_div(problem.m(), tiling.tokens) * ceil_div(problem.n(), tiling.rows());
}

// The constants below are cycles, fitted to sweeps over all tilings on an H100.

// For one thread block to multiply: bound by the tensor cores and the expansion of the weights, or,
// with few warpgroups, by the latency of each.
double multiply_cycles(const Tiling& tiling, Index k) {
  const double slab_step = std::max(260 + 2.4 * tiling.tokens, 4.1 * tiling.tokens);
  const double throughput = real(tiling.block_steps(k)) * tiling.slabs * slab_step;
  const double team_step = slab_step * std::max(0.87 * tiling.warpgroups(), 1.0) + 200;
  return std::max(throughput, real(tiling.team_steps(k)) * team_step);
}

// For one thread block to start, to add up the parts of K, and to store.
double overhead_cycles(const Tiling& tiling) {
  const double sums = tiling.warpgroups() * tiling.tokens;
  const double in_block = tiling.parts() > 1 ? 100 + 4.8 * sums + 56 * tiling.parts() : 0;
  const double in_cluster = tiling.splits > 1 ? 840 + 5.4 * sums : 0;
  return 2300 + 7.4 * tiling.slabs * tiling.tokens + in_block + in_cluster;
}

double cycles(Method method, const Tiling& tiling, const GemmProblem& problem, int processors) {
  const Index blocks = tiles_of(tiling, problem) * tiling.splits;
  const double waves = real(ceil_div(blocks, resident_blocks(tiling.splits, processors)));
  const double steps = real(tiling.block_steps(problem.k()));
  const bool is_fused = method == Method::fused;

  const double quantize = is_fused ? 8.8 * steps * tiling.tokens : 0;
  const double compute = waves * (quantize + multiply_cycles(tiling, problem.k()));
  const double from_l2 = waves * steps * (2.6 * tiling.tokens + 44 * tiling.slabs);
  const double from_dram = real(problem.n() * problem.k()) / 3800;
  const double memory = std::max(from_l2, from_dram);
  const double staging = is_fused ? 0 : 3300 + real(problem.m() * problem.k()) / 360;
  // Computing and loading overlap, but not fully.
  return std::sqrt(compute * compute + memory * memory) + waves * overhead_cycles(tiling) + staging;
}

void improve(std::optional<Plan>& best, Method method, int tokens, const GemmProblem& problem,
             int processors) {
  const Index steps = ceil_div(problem.k(), step_size);
  const auto consider = [&](const Tiling& candidate) {
    const double cost = cycles(method, candidate, problem, processors);
    if (best && best->estimate.cost <= cost) return;
    if (const auto tiling = with_stages(method, candidate, problem.k())) {
      best = Plan{.tiling = *tiling, .estimate = {.cost = cost}};
    }
  };
  for (int slabs = 1; slabs <= most_warpgroups; ++slabs) {
    const Index tiles = tiles_of({.tokens = tokens, .slabs = slabs}, problem);
    for (int splits = 1; splits <= std::min<Index>(most_splits, steps); ++splits) {
      // Once the device is full, more splits can only help the fused kernel to fit.
      if (best && splits > 2 && tiles * splits > processors) break;
      for (int teams = 1; teams * slabs <= most_warpgroups; ++teams) {
        consider({.tokens = tokens, .slabs = slabs, .teams = teams, .splits = splits});
      }
    }
  }
}

}  // namespace

std::optional<Tiling> with_stages(Method method, Tiling tiling, Index k) {
  const Index steps = tiling.team_steps(k);
  // The fused kernel holds all its steps. The staged one refills a stage while it reads the next.
  const Index fewest = method == Method::fused ? steps : std::min<Index>(steps, 2);
  const Index wanted = method == Method::fused ? steps : tiling.tokens < 64 ? 8 : 4;
  for (Index stages = std::min({steps, wanted, Index{128}}); stages >= fewest; --stages) {
    tiling.stages = static_cast<int>(stages);
    if (tiling.shared_bytes() <= most_shared_bytes) return tiling;
  }
  return {};
}

std::optional<Plan> plan_gemm(Method method, const GemmProblem& problem, const Device& device) {
  if (!is_supported(method, problem)) return {};
  // Every call plans, so only the four widest tiles that are of any use are tried.
  const Index widest = std::min<Index>(
      problem.m(), method == Method::fused ? widest_fused_tile : tile_widths.back());
  auto width = std::lower_bound(tile_widths.begin(), tile_widths.end(), widest) + 1;
  std::optional<Plan> best;
  for (int tried = 0; width != tile_widths.begin() && (tried < 4 || !best); ++tried) {
    improve(best, method, *--width, problem, device.processors);
  }
  if (best && method == Method::staged) {
    best->estimate.workspace_bytes = staged_bytes(best->tiling.tokens, problem.m(), problem.k());
  }
  return best;
}

}  // namespace MXKernels::detail::cuda
