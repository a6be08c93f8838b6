// What a launch is expected to cost, in clock cycles. The figures only rank kernels: they come
// from data sheets and instruction counts, and none was measured. docs/amd.md says how to fit them.
#pragma once

#include "backends/backend.hpp"
#include "tile_shapes.hpp"

namespace MXKernels::detail::hip {

struct GemmWork {
  Index tiles = 0;   // of C
  Index rows = 0;    // of A, in one group
  Index b_rows = 0;  // of all the groups that have work
  Index blocks = 0;  // of K, for one workgroup
  Index splits = 1;
  Index output_bytes = 0;  // of one element
};

double tile_cost(const TileVariant& variant, const GemmWork& work, const Device& device);
double large_cost(const TileVariant& variant, const GemmWork& work, const Device& device);

// A launch that only moves this many bytes.
double pass_cost(Index bytes, const Device& device);

}  // namespace MXKernels::detail::hip
