// A model of the time that a tiling takes.
#pragma once

#include "sm90_cost_constants.hpp"
#include "sm90_job.hpp"
#include "sm90_tiling.hpp"

namespace MXKernels::detail::cuda {

// The time of a launch that reads so many elements of A and writes them to the workspace.
double pass_cycles(Index elements);

// For one job and one block_m, so that each of the many tilings costs little to judge.
class CostModel {
 public:
  CostModel(const Job& job, int block_m, int processors, const CostConstants& constants = {});

  // The number of tiles of C. With groups, it is what to expect if rows fall into them at random.
  double tiles(int warpgroup_tiles) const;

  double cycles(const Tiling& tiling) const;

 private:
  double warpgroup_step_cycles(double width) const;
  double quantize_work() const;
  double staging_cycles() const;
  double waves(const Tiling& tiling) const;
  double compute_cycles(const Tiling& tiling, int cta_steps, double width) const;
  double overhead_cycles(const Tiling& tiling) const;
  double exposed_share(Residency residency) const;

  CostConstants constants_;
  Job job_;
  int processors_;
  double quantize_work_;
  double from_dram_;
  int batches_;
  double staging_;
  int strips_;      // that a thread block of the fused kernel converts in each step
  double m_tiles_;  // in a batch
  double widest_;   // of their instructions
  double mean_width_;
};

}  // namespace MXKernels::detail::cuda
