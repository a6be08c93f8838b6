#include "sm90_cost.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "sm90_batch.hpp"

namespace MXKernels::detail::cuda {
namespace {

constexpr int warp_schedulers = 4;

double real(Index value) { return static_cast<double>(value); }

// The planner spends much of its time in divisions, and these are quicker than 64-bit ones.
int share_of(int whole, int shares) { return (whole + shares - 1) / shares; }

// A cluster lies inside one group of 16 or 18 multiprocessors, so larger ones leave some idle.
int resident_ctas(int cluster_size, int processors) {
  constexpr int of_132[max_cluster_size] = {132, 132, 117, 120, 110, 102, 105, 120};
  return std::max(processors * of_132[cluster_size - 1] / 132, cluster_size);
}

// Sizes are taken to be geometric, and a group to begin in the middle of its first strip.
double expected_tiles(const Batch& batch, double groups, int block_m) {
  const double goes_on = 1 - groups / batch.count;
  const double first_room = block_m - 0.5 * (batch.alignment - 1);
  return groups * (1 + std::pow(goes_on, first_room) / (1 - std::pow(goes_on, block_m)));
}

}  // namespace

double pass_cycles(Index elements) {
  constexpr CostConstants constants;
  return constants.staging_launch + constants.staging_per_work +
         real(elements) / constants.bf16_staging_elements_per_cycle;
}

CostModel::CostModel(const Job& job, int block_m, int processors, const CostConstants& constants)
    : constants_(constants),
      job_(job),
      processors_(processors),
      quantize_work_(quantize_work()),
      from_dram_(real(job.n) * job.k / constants.dram_weights_per_cycle) {
  const Batch batch = first_batch(job, block_m);
  batches_ = share_of(job.m, batch.count);
  staging_ = staging_cycles();
  m_tiles_ = share_of(batch.count, block_m);
  strips_ = static_cast<int>(
      std::bit_ceil<unsigned>(share_of(std::min(batch.count, block_m), strip_rows)));
  const int step = job.method == Method::fused ? block_m : width_step(block_m);
  widest_ = std::min(share_of(batch.count, step) * step, block_m);
  mean_width_ = share_of(batch.count, step) * step / m_tiles_;
  if (job.groups > 0) {
    const double groups = std::clamp<double>(real(job.groups) / batches_, 1, batch.count);
    m_tiles_ = expected_tiles(batch, groups, block_m);
    mean_width_ = step * expected_tiles(batch, groups, step) / m_tiles_;
    from_dram_ *= groups * batches_;
  }
}

double CostModel::warpgroup_step_cycles(double width) const {
  if (job_.method == Method::fp8) {
    return std::max(constants_.fp8_step + constants_.fp8_step_per_row * width,
                    constants_.fp8_tensor_per_row * width);
  }
  double issue = (job_.method == Method::fused ? constants_.fused_step : constants_.staged_step) +
                 constants_.bf16_step_per_row * width;
  if (!job_.is_lopsided)
    issue += job_.is_b_native ? constants_.native_step_extra : constants_.standard_step_extra;
  return std::max(issue, constants_.bf16_tensor_per_row * width);
}

double CostModel::quantize_work() const {
  if (!job_.needs_general_quantizer) return 1;
  if (job_.hadamard == 0) return constants_.general_work_factor;
  return constants_.rotation_work_factor +
         constants_.wide_rotation_work_factor * std::log2(job_.hadamard / block_size);
}

double CostModel::staging_cycles() const {
  if (job_.method == Method::fused) return 0;
  const double rate = job_.method == Method::fp8 ? constants_.fp8_staging_elements_per_cycle
                                                 : constants_.bf16_staging_elements_per_cycle;
  return batches_ * (constants_.staging_launch + constants_.staging_per_work * quantize_work_) +
         real(job_.m) * job_.k / rate;
}

double CostModel::tiles(int warpgroup_tiles) const {
  return m_tiles_ * share_of(job_.n, warpgroup_tiles * warpgroup_tile_n);
}

double CostModel::waves(const Tiling& tiling) const {
  const double exact = tiles(tiling.warpgroup_tiles) * tiling.cluster_size /
                       resident_ctas(tiling.cluster_size, processors_);
  return batches_ * (job_.groups > 0 && exact > 1 ? exact + 0.5 : std::ceil(exact));
}

// The time of one thread block's conversion of A and main loop.
double CostModel::compute_cycles(const Tiling& tiling, int cta_steps, double width) const {
  const double warpgroup_step = warpgroup_step_cycles(width);
  const int slice_steps = share_of(cta_steps, tiling.cta_slices);
  double mainloop = real(cta_steps) * tiling.warpgroup_tiles * warpgroup_step;
  if (tiling.residency != Residency::paired) {
    const double latency =
        job_.method == Method::fp8 ? constants_.fp8_step_latency : constants_.bf16_step_latency;
    const double slice_step =
        warpgroup_step * std::max(constants_.unhidden_step_share * tiling.warpgroups(), 1.0) +
        std::max(latency - constants_.step_latency_saved_per_row * width, 0.0);
    mainloop = std::max(mainloop, slice_steps * slice_step);
  }
  if (job_.method == Method::fused) {
    const double round =
        constants_.convert_round + constants_.convert_round_latency / tiling.warpgroups();
    return mainloop + share_of(cta_steps * strips_, warp_schedulers) * quantize_work_ * round;
  }
  Tiling deeper = tiling;
  deeper.stages = 3;
  return slice_steps > 2 && !deeper.fits() ? constants_.two_stage_factor * mainloop : mainloop;
}

double CostModel::overhead_cycles(const Tiling& tiling) const {
  const double outputs = tiling.warpgroup_tiles * tiling.block_m;
  double cycles = constants_.thread_block +
                  constants_.thread_block_per_warpgroup * tiling.warpgroups() +
                  constants_.store_per_output * outputs;
  if (job_.method == Method::fp8) {
    cycles += constants_.fp8_thread_block_extra +
              constants_.fp8_units_per_output * tiling.cta_slices * outputs;
  }
  if (tiling.slices() > 1) {
    const double per_output =
        tiling.slices() == 2 ? constants_.exchange_per_output : constants_.reduce_per_output;
    cycles += constants_.reduction + per_output * tiling.cta_slices * outputs +
              constants_.reduce_per_slice * tiling.slices();
  }
  if (tiling.cluster_size > 1)
    cycles += constants_.cluster + constants_.cluster_per_output * outputs;
  return cycles;
}

double CostModel::exposed_share(Residency residency) const {
  if (residency == Residency::single) return 1;
  return residency == Residency::paired ? constants_.paired_exposed_share
                                        : constants_.persistent_exposed_share;
}

double CostModel::cycles(const Tiling& tiling) const {
  const double rounds = waves(tiling);
  const int cta_steps = share_of(job_.steps(), tiling.cluster_size);
  // Over several waves, narrow tiles and wide ones even out.
  const double width =
      mean_width_ +
      (widest_ - mean_width_) * std::lerp(batches_ / rounds, 1.0, constants_.uneven_width_share);
  const double compute = rounds * compute_cycles(tiling, cta_steps, width);
  const double row_share = job_.method == Method::fp8 ? 0.5 : 1;
  const double from_l2 = rounds * cta_steps *
                         (constants_.l2_per_row * row_share * width +
                          constants_.l2_per_warpgroup_tile * tiling.warpgroup_tiles);
  const double memory = std::max(from_l2, from_dram_);
  const double overheads = batches_ + (rounds - batches_) * exposed_share(tiling.residency);
  // Computing and loading overlap, but not fully.
  const auto [shorter, longer] = std::minmax(compute, memory);
  const double closeness = shorter / longer;
  return longer + constants_.contention_share * shorter * closeness * closeness +
         overheads * overhead_cycles(tiling) + staging_;
}

}  // namespace MXKernels::detail::cuda
