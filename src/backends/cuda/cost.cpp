// The constants are cycles, fitted to sweeps over the tilings of many shapes on an H100.
#include "cost.hpp"

#include <algorithm>
#include <cmath>

#include "access.hpp"
#include "batch.hpp"

namespace MXKernels::detail::cuda {
namespace {

double real(Index value) { return static_cast<double>(value); }

// The planner spends most of its time in divisions, and these are quicker than 64-bit ones.
int share_of(int whole, int parts) { return (whole + parts - 1) / parts; }

// A cluster lies inside one group of 16 or 18 multiprocessors, so larger ones leave some idle.
int resident_blocks(int splits, int processors) {
  constexpr int of_132[most_splits] = {132, 132, 117, 120, 110, 102, 105, 120};
  return std::max(processors * of_132[splits - 1] / 132, splits);
}

// For one thread block to start, to add up the parts of K, and to store.
double overhead_cycles(const Tiling& tiling) {
  const double sums = tiling.warpgroups() * tiling.tokens;
  const double per_sum = tiling.parts() == 2 ? 2.6 : 4.8;
  const double in_block = tiling.parts() > 1 ? 100 + per_sum * sums + 56 * tiling.parts() : 0;
  const double in_cluster = tiling.splits > 1 ? 840 + 1.1 * per_sum * sums : 0;
  return 2300 + 7.4 * tiling.slabs * tiling.tokens + in_block + in_cluster;
}

}  // namespace

CostModel::CostModel(Method method, int tokens, const GemmProblem& problem, int processors)
    : processors_(processors),
      steps_(static_cast<int>(ceil_div(problem.k(), step_size))),
      slabs_(static_cast<int>(ceil_div(problem.n(), slab_rows))),
      has_groups_(problem.groups.count > 0),
      slab_step_(std::max((is_lopsided(problem) ? 240 : 260) + 2.4 * tokens, 4.3 * tokens)) {
  const bool is_fused = method == Method::fused;
  const Batch batch = is_fused ? fused_batch(problem) : staged_batch(problem, tokens);
  if (is_fused) {
    quantize_step_ = 8.8 * tokens;
  } else {
    batches_ = share_of(static_cast<int>(problem.m()), batch.count);
    staging_ = 3300 * batches_ + real(problem.m() * problem.k()) / 360;
  }
  token_tiles_ = share_of(batch.count, tokens);
  double weights = real(problem.n() * problem.k());
  if (has_groups_) {
    // Sizes are taken to be geometric, and a group's first tile to start in the middle of a strip.
    const double filled = std::min<double>(real(problem.groups.count) / batches_, batch.count);
    const double room = tokens - 0.5 * (batch.alignment - 1);
    const double groups = std::max(filled, 1.0);
    token_tiles_ = groups * (1 + std::pow(1 - groups / batch.count, room) /
                                     (1 - std::pow(1 - groups / batch.count, tokens)));
    weights *= groups * batches_;
  }
  from_dram_ = weights / 3800;
}

double CostModel::tiles(int slabs) const { return token_tiles_ * share_of(slabs_, slabs); }

double CostModel::waves(const Tiling& tiling) const {
  const double exact =
      tiles(tiling.slabs) * tiling.splits / resident_blocks(tiling.splits, processors_);
  return batches_ * (has_groups_ ? std::max(exact + 0.5, 1.0) : std::ceil(exact));
}

double CostModel::cycles(const Tiling& tiling) const {
  const double rounds = waves(tiling);
  const int block_steps = share_of(steps_, tiling.splits);

  // Multiplying is bound by the tensor cores and the expansion of the weights, or, with few
  // warpgroups, by the latency of each.
  const double throughput = real(block_steps) * tiling.slabs * slab_step_;
  const double team_step = slab_step_ * std::max(0.87 * tiling.warpgroups(), 1.0) + 200;
  const double multiply =
      tiling.residency == Residency::paired
          ? 1.1 * throughput
          : std::max(throughput, share_of(block_steps, tiling.teams) * team_step);
  const double compute = rounds * (block_steps * quantize_step_ + multiply);
  const double from_l2 = rounds * block_steps * (2.6 * tiling.tokens + 44 * tiling.slabs);
  const double memory = std::max(from_l2, from_dram_);

  const double exposed = tiling.residency == Residency::single   ? rounds
                         : tiling.residency == Residency::paired ? 2 * batches_
                                                                 : (rounds + batches_) / 2;
  // Computing and loading overlap, but not fully.
  return std::sqrt(compute * compute + memory * memory) + exposed * overhead_cycles(tiling) +
         staging_;
}

}  // namespace MXKernels::detail::cuda
