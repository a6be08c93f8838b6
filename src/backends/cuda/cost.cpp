// The constants are cycles, fitted to sweeps over the tilings of many shapes on an H100.
#include "cost.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "access.hpp"
#include "batch.hpp"

namespace MXKernels::detail::cuda {
namespace {

constexpr double quantize_cycles = 4.53;  // for one step of one token

double real(Index value) { return static_cast<double>(value); }

// The planner spends much of its time in divisions, and these are quicker than 64-bit ones.
int share_of(int whole, int parts) { return (whole + parts - 1) / parts; }

// A cluster lies inside one group of 16 or 18 multiprocessors, so larger ones leave some idle.
int resident_blocks(int splits, int processors) {
  constexpr int of_132[most_splits] = {132, 132, 117, 120, 110, 102, 105, 120};
  return std::max(processors * of_132[splits - 1] / 132, splits);
}

// For one slab and one step: bound by the instructions that a warp issues, or by the tensor cores.
double slab_step_cycles(Method method, int tokens, const GemmProblem& problem) {
  if (method == Method::int8) return 244 + 1.48 * tokens;
  double issue = 110 + 3.45 * tokens + (method == Method::staged ? 38.5 : 0);
  if (!is_lopsided(problem)) issue += is_native(problem.b) ? 8.41 : 275;
  return std::max(issue, 4.49 * tokens);
}

// For one step of a thread block's operands to arrive from L2.
double load_cycles(const Tiling& tiling) { return 1.91 * tiling.tokens + 221 * tiling.slabs; }

// For one thread block to start, to add up the parts of K, and to store.
double overhead_cycles(const Tiling& tiling) {
  const double sums = tiling.slabs * tiling.tokens;
  double cycles = 2810 + 2.1 * sums;
  if (tiling.method == Method::int8) cycles += 138 + 2.14 * sums;
  if (tiling.parts() > 1) {
    cycles += (tiling.parts() == 2 ? 6.15 : 13.4) * tiling.teams * sums + 120 * tiling.parts();
  }
  if (tiling.splits > 1) cycles += 301 + 2.25 * sums;
  return cycles;
}

// How much of that overhead shows in each wave after the first.
double exposure(Residency residency) {
  if (residency == Residency::single) return 1;
  return residency == Residency::paired ? 0.545 : 0.554;
}

double staging_cycles(Method method, const GemmProblem& problem, int batches) {
  if (method == Method::fused) return 0;
  const double elements_in_a_cycle = method == Method::int8 ? 406 : 507;
  return 2160 * real(batches) + real(problem.m() * problem.k()) / elements_in_a_cycle;
}

// Sizes are taken to be geometric, and a group to begin in the middle of its first strip.
double expected_tiles(const Batch& batch, double groups, int tokens) {
  const double goes_on = 1 - groups / batch.count;
  const double first_room = tokens - 0.5 * (batch.alignment - 1);
  return groups * (1 + std::pow(goes_on, first_room) / (1 - std::pow(goes_on, tokens)));
}

}  // namespace

CostModel::CostModel(Method method, int tokens, const GemmProblem& problem, int processors)
    : method_(method),
      tokens_(tokens),
      processors_(processors),
      steps_(static_cast<int>(ceil_div(problem.k(), step_size))),
      slabs_(static_cast<int>(ceil_div(problem.n(), slab_rows))),
      has_groups_(problem.groups.count > 0),
      slab_step_(slab_step_cycles(method, tokens, problem)),
      from_dram_(real(problem.n() * problem.k()) / 2820) {
  const Batch batch = first_batch(problem, method, tokens);
  batches_ = share_of(static_cast<int>(problem.m()), batch.count);
  staging_ = staging_cycles(method, problem, batches_);
  token_tiles_ = share_of(batch.count, tokens);
  quantized_tokens_ = std::clamp<double>(std::bit_ceil<unsigned>(batch.count), 4, tokens);
  if (has_groups_) {
    const double groups = std::clamp<double>(real(problem.groups.count) / batches_, 1, batch.count);
    token_tiles_ = expected_tiles(batch, groups, tokens);
    from_dram_ *= groups * batches_;
  }
}

double CostModel::tiles(int slabs) const { return token_tiles_ * share_of(slabs_, slabs); }

double CostModel::waves(const Tiling& tiling) const {
  const double exact =
      tiles(tiling.slabs) * tiling.splits / resident_blocks(tiling.splits, processors_);
  return batches_ * (has_groups_ && exact > 1 ? exact + 0.5 : std::ceil(exact));
}

// For one thread block. With few warpgroups, the latency of each shows.
double CostModel::compute_cycles(const Tiling& tiling, int block_steps) const {
  const int team_steps = share_of(block_steps, tiling.teams);
  double multiply = real(block_steps) * tiling.slabs * slab_step_;
  if (tiling.residency != Residency::paired) {
    const double team_step = slab_step_ * std::max(0.834 * tiling.warpgroups(), 1.0) +
                             std::max(276 - 0.879 * tiling.tokens, 0.0);
    multiply = std::max(multiply, team_steps * team_step);
  }
  if (method_ == Method::fused) {
    return multiply +
           real(block_steps) * quantized_tokens_ * (quantize_cycles + 2.5 / tiling.warpgroups());
  }
  if (method_ == Method::int8) return multiply;
  // A ring of two stages is refilled only just in time.
  Tiling deeper = tiling;
  deeper.stages = 3;
  return team_steps > 2 && !deeper.fits() ? 1.1 * multiply : multiply;
}

double CostModel::least_cycles(int slabs, int splits) const {
  const Tiling tiling{.method = method_, .tokens = tokens_, .slabs = slabs, .splits = splits};
  const double step =
      slabs * slab_step_ + (method_ == Method::fused ? quantize_cycles * quantized_tokens_ : 0);
  return waves(tiling) * (share_of(steps_, splits) * step + overhead_cycles(tiling)) + staging_;
}

double CostModel::cycles(const Tiling& tiling) const {
  const double rounds = waves(tiling);
  const int block_steps = share_of(steps_, tiling.splits);
  const double compute = rounds * compute_cycles(tiling, block_steps);
  const double from_l2 = rounds * block_steps * load_cycles(tiling);
  const double memory = std::max(from_l2, from_dram_);
  const double overheads = batches_ + (rounds - batches_) * exposure(tiling.residency);
  // Computing and loading overlap, but not fully.
  const auto fourth_power = [](double value) { return value * value * value * value; };
  return std::sqrt(std::sqrt(fourth_power(compute) + fourth_power(memory))) +
         overheads * overhead_cycles(tiling) + staging_;
}

}  // namespace MXKernels::detail::cuda
