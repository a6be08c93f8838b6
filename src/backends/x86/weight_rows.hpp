// A few rows of A times a B in a wide format. They would not repay the transposition of a
// WeightTile, so each row of B is decoded as it lies, and the vectors run along k.
#pragma once

#include "bands.hpp"

namespace MXKernels::detail::x86 {

constexpr bool suits_weight_rows(const GemmProblem& problem, const Band& band) {
  constexpr Index max_rows = 4;
  return !problem.is_b_transposed && problem.b.format != Format::mxfp4 &&
         band.rows.size() <= max_rows;
}

// Adds those blocks of a staged band of A times the panels to `accumulators`.
template <class Real>
void accumulate_by_rows(const PackedInput& b, const RealBlock<Real>* a, Index rows, Interval blocks,
                        Interval panels, AccumulatorRow<Real>* accumulators);

}  // namespace MXKernels::detail::x86
