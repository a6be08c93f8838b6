// A model of the time that a tiling takes.
#pragma once

#include "backends/problem.hpp"
#include "tiling.hpp"

namespace MXKernels::detail::cuda {

// For one method and one width of tile, so that each of the many tilings costs little to judge.
class CostModel {
 public:
  CostModel(Method method, int tokens, const GemmProblem& problem, int processors);

  // Of C. With groups, it is what to expect if rows fall into them at random.
  double tiles(int slabs) const;

  double cycles(const Tiling& tiling) const;

 private:
  double waves(const Tiling& tiling) const;

  int processors_;
  int steps_;
  int slabs_;  // in all of N
  int batches_ = 1;
  bool has_groups_;
  double token_tiles_;  // in a batch
  double slab_step_;
  double quantize_step_ = 0;
  double staging_ = 0;
  double from_dram_;
};

}  // namespace MXKernels::detail::cuda
