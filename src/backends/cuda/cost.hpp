// A model of the time that a tiling takes.
#pragma once

#include "MXKernels/records/problem.hpp"
#include "tiling.hpp"

namespace MXKernels::detail::cuda {

// For one method and one width of tile, so that each of the many tilings costs little to judge.
class CostModel {
 public:
  CostModel(Method method, int tokens, const GemmProblem& problem, int processors);

  // Of C. With groups, it is what to expect if rows fall into them at random.
  double tiles(int slabs) const;

  double cycles(const Tiling& tiling) const;

  // A quick lower bound for any number of teams, one thread block at a time.
  double least_cycles(int slabs, int splits) const;

 private:
  double waves(const Tiling& tiling) const;
  double compute_cycles(const Tiling& tiling, int block_steps) const;

  Method method_;
  int tokens_;
  int processors_;
  int steps_;
  int slabs_;  // in all of N
  bool has_groups_;
  double slab_step_;
  double from_dram_;
  int batches_;
  double staging_;
  double quantized_tokens_;  // by a thread block of the fused kernel
  double token_tiles_;       // in a batch
};

}  // namespace MXKernels::detail::cuda
