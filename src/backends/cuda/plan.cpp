#include "plan.hpp"

#include <algorithm>

#include "MXKernels/format/native_hopper.hpp"
#include "access.hpp"
#include "batch.hpp"
#include "cost.hpp"

namespace MXKernels::detail::cuda {
namespace {

// Data that do not fit int8 make that kernel slower than the others, and the planner cannot see
// them. So it has to promise a clear gain.
constexpr double int8_risk = 1.15;

// The tokens beyond which a wider tile is of no use. A group may well have twice its share of the
// rows, and start late in a strip.
Index useful_tokens(const GemmProblem& problem) {
  const Index groups = problem.groups.count;
  return groups > 1 ? 2 * problem.m() / groups + strip_tokens : problem.m();
}

// Narrowest first. A very long K keeps to those that fit the default workspace, if any does.
struct Widths {
  Widths(Method method, const GemmProblem& problem) {
    const Index useful = useful_tokens(problem);
    for (const int tokens : tile_widths) {
      if (!is_compiled(method, tokens)) continue;
      if (count > 0 && least_workspace_bytes(problem, method, tokens) > most_workspace_bytes) break;
      of.at(count++) = tokens;
      if (tokens >= useful) break;
    }
  }

  std::array<int, tile_widths.size()> of{};
  int count = 0;
};

bool is_supported(Method method, const GemmProblem& problem) {
  // Positions along each dimension are 32-bit.
  if (std::max({problem.m(), problem.b.rows, problem.k()}) >= Index{1} << 30) return false;
  if (!is_native(problem.b) && !is_standard(problem.b)) return false;
  // A warp reads one native tile, so a group must start at one.
  if (problem.groups.count > 1 && is_native(problem.b) &&
      problem.n() % HopperLayout::tile_rows != 0) {
    return false;
  }
  if (method == Method::int8 &&
      (!is_lopsided(problem) || problem.k() > Index{most_int8_steps} * step_size)) {
    return false;
  }
  if (problem.a.kind == OperandKind::prequantized) {
    const PackedInput& a = problem.a.packed;
    return method != Method::fused && (is_native(a) || is_standard(a));
  }
  const DenseInput& a = problem.a.dense;
  // Offsets inside a tile of A are 32-bit too.
  if (method == Method::fused) {
    return is_whole_bf16_vectors(a) && (a.rows == 1 || a.row_stride < Index{1} << 24);
  }
  return problem.a.kind == OperandKind::quantized || a.type == ScalarType::bf16;
}

void improve(std::optional<Plan>& best, Method method, int tokens, const GemmProblem& problem,
             int processors) {
  const CostModel model(method, tokens, problem, processors);
  const Index steps = ceil_div(problem.k(), step_size);
  const auto consider = [&](Tiling candidate) {
    candidate.method = method;
    const double cost = model.cycles(candidate);
    if (best && best->estimate.cost <= cost) return;
    if (const auto tiling = with_stages(candidate, problem)) {
      best = Plan{.tiling = *tiling, .estimate = {.cost = cost}};
    }
  };
  for (int slabs = most_warpgroups(tokens); slabs >= 1; --slabs) {
    const double tiles = model.tiles(slabs);
    for (int splits = 1; splits <= std::min<Index>(most_splits, steps); ++splits) {
      // Once the device is full, more splits can only help the fused kernel to fit.
      if (best && splits > 2 && tiles * splits > processors) break;
      if (best && model.least_cycles(slabs, splits) >= best->estimate.cost) continue;
      for (int teams = 1; teams * slabs <= most_warpgroups(tokens); ++teams) {
        consider({.tokens = tokens, .slabs = slabs, .teams = teams, .splits = splits});
      }
    }
    if (tiles > processors) {
      consider({.tokens = tokens, .slabs = slabs, .residency = Residency::persistent});
    }
    if (tiles > processors && slabs == 2 && problem.groups.count > 0) {
      consider({.tokens = tokens, .slabs = slabs, .residency = Residency::paired});
    }
  }
}

}  // namespace

std::optional<Tiling> with_stages(Tiling tiling, const GemmProblem& problem) {
  const bool is_fused = tiling.method == Method::fused;
  const Batch batch = first_batch(problem, tiling.method, tiling.tokens);
  if (batch.most_tiles(tiling.tokens) > most_token_tiles) return {};
  const Index steps = tiling.team_steps(problem.k());
  // The next tile's loads are under way during the store, which so cannot use shared memory.
  if (tiling.residency == Residency::persistent &&
      (tiling.method != Method::staged || tiling.parts() > 1 || steps < 2 ||
       problem.groups.count > 0 || !has_simple_epilogue(problem))) {
    return {};
  }
  // The fused kernel holds all its steps. The staged one refills a stage while it reads the next.
  const Index fewest = is_fused ? steps : std::min<Index>(steps, 2);
  const Index wanted = is_fused ? steps : tiling.tokens < 64 ? 8 : tiling.tokens <= 144 ? 4 : 3;
  constexpr Index most_stages = most_shared_bytes / tile_bytes(tile_widths.front());
  for (Index stages = std::min({steps, wanted, most_stages}); stages >= fewest; --stages) {
    tiling.stages = static_cast<int>(stages);
    if (tiling.fits()) return tiling;
  }
  return {};
}

std::optional<Plan> plan_gemm(Method method, const GemmProblem& problem, const Device& device) {
  if (!is_supported(method, problem)) return {};
  // Every call plans, so narrow tiles are tried only if no wide one fits.
  constexpr int widths_to_try = 6;
  const Widths widths(method, problem);
  std::optional<Plan> best;
  for (int i = widths.count - 1; i >= 0 && (widths.count - i <= widths_to_try || !best); --i) {
    improve(best, method, widths.of.at(i), problem, device.processors);
  }
  if (!best) return {};
  best->estimate.workspace_bytes = workspace_bytes(problem, best->tiling);
  if (method == Method::int8) best->estimate.cost *= int8_risk;
  return best;
}

}  // namespace MXKernels::detail::cuda
