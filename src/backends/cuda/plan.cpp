#include "plan.hpp"

#include <algorithm>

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

double cycles(Method method, const Tiling& tiling, const GemmProblem& problem, int processors) {
  const double tokens = tiling.tokens;
  const double block_steps = real(tiling.block_steps(problem.k()));
  const Index blocks = tiles_of(tiling, problem) * tiling.splits;
  const double waves = real(ceil_div(blocks, resident_blocks(tiling.splits, processors)));
  const double step = std::max(190 + 2.4 * tokens, 4.05 * tokens);
  const double multiply = std::max(block_steps * tiling.slabs * step,
                                   real(tiling.team_steps(problem.k())) *
                                       (step * std::max(tiling.warpgroups() * 0.9, 1.0) + 130));
  const double l2 = block_steps * (tokens * 256 + tiling.slabs * 4352) / 50;
  const double dram = real(problem.n()) * real(problem.k()) / 2800 / waves;
  const double tile = method == Method::fused
                          ? std::max({multiply + block_steps * tokens * 9, l2, dram})
                          : std::max({multiply, l2, dram});
  const double store = 1500 + tiling.slabs * tokens * 4 +
                       (tiling.parts() > 1 ? 200 + tiling.warpgroups() * tokens * 3 : 0) +
                       (tiling.splits > 1 ? 600 + tiling.warpgroups() * tokens * 3 : 0);
  const double staging = method == Method::fused ? 0 : 2200 + real(problem.m() * problem.k()) / 450;
  return waves * (tile + store) + staging;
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
  std::optional<Plan> best;
  for (const int tokens : tile_widths) {
    if (method == Method::fused && tokens > widest_fused_tile) break;
    for (int slabs = 1; slabs <= most_warpgroups; ++slabs) {
      for (int teams = 1; teams * slabs <= most_warpgroups; ++teams) {
        for (int splits = 1; splits <= most_splits; ++splits) {
          const auto tiling = with_stages(method, {tokens, slabs, teams, splits}, problem.k());
          if (!tiling) continue;
          const double cost = cycles(method, *tiling, problem, device.processors);
          if (best && best->estimate.cost <= cost) continue;
          best = {
              *tiling,
              {cost, method == Method::fused ? 0 : staged_bytes(tokens, problem.m(), problem.k())}};
        }
      }
    }
    if (tokens >= problem.m()) break;
  }
  return best;
}

}  // namespace MXKernels::detail::cuda
