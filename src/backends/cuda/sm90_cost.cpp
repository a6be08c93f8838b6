// The constants are cycles, fitted to sweeps over the tilings of many shapes on an H100.
#include "sm90_cost.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "access.hpp"
#include "sm90_batch.hpp"

namespace MXKernels::detail::cuda {
namespace {

constexpr double launch_cycles = 2160;
constexpr double staged_elements_per_cycle = 507;
constexpr double fp4_quantize_cycles = 4.53;  // for one step of one row

double real(Index value) { return static_cast<double>(value); }

// The planner spends much of its time in divisions, and these are quicker than 64-bit ones.
int share_of(int whole, int shares) { return (whole + shares - 1) / shares; }

// A cluster lies inside one group of 16 or 18 multiprocessors, so larger ones leave some idle.
int resident_ctas(int cluster_size, int processors) {
  constexpr int of_132[max_cluster_size] = {132, 132, 117, 120, 110, 102, 105, 120};
  return std::max(processors * of_132[cluster_size - 1] / 132, cluster_size);
}

// One step of one warpgroup is bound by the instructions that a warp issues, or by the tensor
// cores.
double warpgroup_step_cycles(Method method, int block_m, const GemmProblem& problem) {
  if (method == Method::int8) return 244 + 1.48 * block_m;
  double issue = 110 + 3.45 * block_m + (method == Method::staged ? 38.5 : 0);
  if (!is_lopsided(problem)) issue += is_native(problem.b) ? 8.41 : 275;
  return std::max(issue, 4.49 * block_m);
}

// The instructions that quantising takes, relative to MXFP4's. These are counted, and not fitted.
double quantize_work(const Operand& a) {
  if (!needs_general_quantizer(a)) return 1;
  return a.hadamard == 0 ? 1.15 : 3.3 + 0.5 * std::log2(a.hadamard / block_size);
}

// The time for one step of a thread block's operands to arrive from L2.
double load_cycles(const Tiling& tiling) {
  return 1.91 * tiling.block_m + 221 * tiling.warpgroup_tiles;
}

// The time for one thread block to start, to reduce its slices, and to store.
double overhead_cycles(const Tiling& tiling) {
  const double outputs = tiling.warpgroup_tiles * tiling.block_m;
  double cycles = 2810 + 2.1 * outputs;
  if (tiling.method == Method::int8) cycles += 138 + 2.14 * outputs;
  if (tiling.slices() > 1) {
    cycles +=
        (tiling.slices() == 2 ? 6.15 : 13.4) * tiling.cta_slices * outputs + 120 * tiling.slices();
  }
  if (tiling.cluster_size > 1) cycles += 301 + 2.25 * outputs;
  return cycles;
}

// How much of that overhead shows in each wave after the first.
double exposure(Residency residency) {
  if (residency == Residency::single) return 1;
  return residency == Residency::paired ? 0.545 : 0.554;
}

double staging_cycles(Method method, const GemmProblem& problem, int batches) {
  if (method == Method::fused) return 0;
  const double elements_in_a_cycle = method == Method::int8 ? 406 : staged_elements_per_cycle;
  return launch_cycles * real(batches) + real(problem.m() * problem.k()) / elements_in_a_cycle;
}

// Sizes are taken to be geometric, and a group to begin in the middle of its first strip.
double expected_tiles(const Batch& batch, double groups, int block_m) {
  const double goes_on = 1 - groups / batch.count;
  const double first_room = block_m - 0.5 * (batch.alignment - 1);
  return groups * (1 + std::pow(goes_on, first_room) / (1 - std::pow(goes_on, block_m)));
}

}  // namespace

double pass_cycles(Index elements) {
  return launch_cycles + real(elements) / staged_elements_per_cycle;
}

CostModel::CostModel(Method method, int block_m, const GemmProblem& problem, int processors)
    : method_(method),
      block_m_(block_m),
      processors_(processors),
      steps_(static_cast<int>(ceil_div(problem.k(), step_size))),
      all_warpgroup_tiles_(static_cast<int>(ceil_div(problem.n(), warpgroup_tile_n))),
      has_groups_(problem.groups.count > 0),
      warpgroup_step_(warpgroup_step_cycles(method, block_m, problem)),
      quantize_work_(quantize_work(problem.a)),
      from_dram_(real(problem.n() * problem.k()) / 2820) {
  const Batch batch = first_batch(problem, method, block_m);
  batches_ = share_of(static_cast<int>(problem.m()), batch.count);
  staging_ = staging_cycles(method, problem, batches_);
  m_tiles_ = share_of(batch.count, block_m);
  quantized_rows_ = std::clamp<double>(std::bit_ceil<unsigned>(batch.count), 4, block_m);
  if (has_groups_) {
    const double groups = std::clamp<double>(real(problem.groups.count) / batches_, 1, batch.count);
    m_tiles_ = expected_tiles(batch, groups, block_m);
    from_dram_ *= groups * batches_;
  }
}

double CostModel::tiles(int warpgroup_tiles) const {
  return m_tiles_ * share_of(all_warpgroup_tiles_, warpgroup_tiles);
}

double CostModel::waves(const Tiling& tiling) const {
  const double exact = tiles(tiling.warpgroup_tiles) * tiling.cluster_size /
                       resident_ctas(tiling.cluster_size, processors_);
  return batches_ * (has_groups_ && exact > 1 ? exact + 0.5 : std::ceil(exact));
}

// The time of one thread block's main loop. With few warpgroups, the latency of each shows.
double CostModel::compute_cycles(const Tiling& tiling, int cta_steps) const {
  const int slice_steps = share_of(cta_steps, tiling.cta_slices);
  double mainloop = real(cta_steps) * tiling.warpgroup_tiles * warpgroup_step_;
  if (tiling.residency != Residency::paired) {
    const double slice_step = warpgroup_step_ * std::max(0.834 * tiling.warpgroups(), 1.0) +
                              std::max(276 - 0.879 * tiling.block_m, 0.0);
    mainloop = std::max(mainloop, slice_steps * slice_step);
  }
  if (method_ == Method::fused) {
    return mainloop + real(cta_steps) * quantized_rows_ * quantize_work_ *
                          (fp4_quantize_cycles + 2.5 / tiling.warpgroups());
  }
  if (method_ == Method::int8) return mainloop;
  // A ring of two stages is refilled only just in time.
  Tiling deeper = tiling;
  deeper.stages = 3;
  return slice_steps > 2 && !deeper.fits() ? 1.1 * mainloop : mainloop;
}

double CostModel::min_cycles(int warpgroup_tiles, int cluster_size) const {
  const Tiling tiling{.method = method_,
                      .block_m = block_m_,
                      .warpgroup_tiles = warpgroup_tiles,
                      .cluster_size = cluster_size};
  const double step =
      warpgroup_tiles * warpgroup_step_ +
      (method_ == Method::fused ? quantize_work_ * fp4_quantize_cycles * quantized_rows_ : 0);
  return waves(tiling) * (share_of(steps_, cluster_size) * step + overhead_cycles(tiling)) +
         staging_;
}

double CostModel::cycles(const Tiling& tiling) const {
  const double rounds = waves(tiling);
  const int cta_steps = share_of(steps_, tiling.cluster_size);
  const double compute = rounds * compute_cycles(tiling, cta_steps);
  const double from_l2 = rounds * cta_steps * load_cycles(tiling);
  const double memory = std::max(from_l2, from_dram_);
  const double overheads = batches_ + (rounds - batches_) * exposure(tiling.residency);
  // Computing and loading overlap, but not fully.
  const auto fourth_power = [](double value) { return value * value * value * value; };
  return std::sqrt(std::sqrt(fourth_power(compute) + fourth_power(memory))) +
         overheads * overhead_cycles(tiling) + staging_;
}

}  // namespace MXKernels::detail::cuda
