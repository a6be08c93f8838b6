// A model of the time that a tiling takes.
#pragma once

#include "MXKernels/records/problem.hpp"
#include "sm90_tiling.hpp"

namespace MXKernels::detail::cuda {

// The time of a launch that reads so many elements of A and writes them to the workspace.
double pass_cycles(Index elements);

// For one method and one block_m, so that each of the many tilings costs little to judge.
class CostModel {
 public:
  CostModel(Method method, int block_m, const GemmProblem& problem, int processors);

  // The number of tiles of C. With groups, it is what to expect if rows fall into them at random.
  double tiles(int warpgroup_tiles) const;

  double cycles(const Tiling& tiling) const;

  // A quick lower bound for any number of slices, one thread block at a time.
  double min_cycles(int warpgroup_tiles, int cluster_size) const;

 private:
  double waves(const Tiling& tiling) const;
  double compute_cycles(const Tiling& tiling, int cta_steps) const;

  Method method_;
  int block_m_;
  int processors_;
  int steps_;
  int all_warpgroup_tiles_;  // in all of N
  bool has_groups_;
  double warpgroup_step_;
  double quantize_work_;
  double from_dram_;
  int batches_;
  double staging_;
  double quantized_rows_;  // by a thread block of the fused kernel
  double m_tiles_;         // in a batch
};

}  // namespace MXKernels::detail::cuda
