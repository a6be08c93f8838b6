// A model of the time that a tiling of the mma.sync kernels takes.
#pragma once

#include "sm80_tiling.hpp"

namespace MXKernels::detail::cuda::sm80 {

// The tiles of C. Groups are taken to be about equal.
Index expected_tiles(const GemmProblem& problem, int block_m, int warp_tiles);

// In the cycles of sm90_cost.hpp, so that the two families compete on Hopper.
double gemm_cycles(const Job& job, const Tiling& tiling, const Device& device);

// No tiling is faster than this, and no plan's cost is lower.
double min_cycles(const GemmProblem& problem, const Device& device);

}  // namespace MXKernels::detail::cuda::sm80
