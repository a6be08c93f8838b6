#include "plan.hpp"

#include <algorithm>

#include "access.hpp"
#include "launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

double real(Index value) { return static_cast<double>(value); }

bool is_supported(Method method, const GemmProblem& problem) {
  // Grids, and positions along K, are 32-bit.
  constexpr Index limit = Index{1} << 30;
  if (problem.k() > limit || problem.m() > limit ||
      ceil_div(problem.n(), slab_rows) > limit / ceil_div(problem.m(), tile_widths.front())) {
    return false;
  }
  if (!is_native(problem.b) && !is_standard(problem.b)) return false;
  if (problem.a_kind == OperandKind::prequantized) return method == Method::staged;
  return problem.a_kind == OperandKind::quantized || problem.a_dense.type == ScalarType::bf16;
}

double cycles(Method method, const Tiling& tiling, const GemmProblem& problem, int processors) {
  const double steps = real(ceil_div(ceil_div(problem.k(), step_size), tiling.parts()));
  const Index blocks =
      ceil_div(problem.m(), tiling.tokens) * ceil_div(problem.n(), tiling.rows()) * tiling.splits;
  const double waves =
      real(ceil_div(blocks, tiling.splits > 2 ? processors * 10 / 11 : processors));
  double step = std::max({tiling.warpgroups() * std::max(4.0 * tiling.tokens + 100, 300.0), 400.0,
                          tiling.teams * tile_bytes(tiling.tokens) / 32.0});
  if (method == Method::fused) step += tiling.teams * tiling.tokens * 24;
  const double store =
      1500 + tiling.warpgroups() * tiling.tokens * 6 + (tiling.splits > 1 ? 800 : 0);
  const double staging = method == Method::fused ? 0 : 2500 + real(problem.m() * problem.k()) / 400;
  return waves * (steps * step + store) + staging;
}

}  // namespace

std::optional<Tiling> with_stages(Method method, Tiling tiling, Index k) {
  const Index steps = ceil_div(ceil_div(k, step_size), tiling.parts());
  const Index wanted = method == Method::fused ? 128 : tiling.tokens < 64 ? 6 : 4;
  tiling.stages = static_cast<int>(std::min(steps, wanted));
  while (tiling.stages > 0 && tiling.shared_bytes() > most_shared_bytes) --tiling.stages;
  if (tiling.stages < (method == Method::fused ? 1 : std::min<Index>(steps, 3))) return {};
  return tiling;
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
