// The float and double kernels' way to a B that they cannot decode themselves: one in a wide
// format, or a transposed one. The codec of `dequantize` decodes 32 rows of one block at a time.
//
//        32 columns of B
//       +---------------+    With transposed(B) these are 32 steps along k, for one panel of C, and
//    32 | one block ... |    so a WeightTile already. Otherwise they are one block along k, and
//  rows | of each row   |    are transposed in the first-level cache.
//       +---------------+
#pragma once

#include "bands.hpp"

namespace MXKernels::detail::x86 {

constexpr bool needs_weight_tiles(const GemmProblem& problem) {
  return problem.is_b_transposed || problem.b.format != Format::mxfp4;
}

// Adds those blocks of a staged band of A times the panels to `accumulators`.
template <class Real>
void accumulate_by_tiles(void (*multiply)(const TileProduct<RealBlock<Real>>&),
                         const GemmProblem& problem, const Band& band, const RealBlock<Real>* a,
                         Interval blocks, Interval panels, AccumulatorRow<Real>* accumulators);

}  // namespace MXKernels::detail::x86
