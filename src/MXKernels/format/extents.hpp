#pragma once

#include "MXKernels/format/arithmetic.hpp"

namespace MXKernels::detail {

// From begin up to, but not including, end.
struct Interval {
  Index begin = 0;
  Index end = 0;

  MXKERNELS_INLINE constexpr Index size() const { return end - begin; }
};

// The size of the View of elements, or of scales, that a layout needs.
struct Extents {
  Index rows;
  Index bytes_per_row;
};

}  // namespace MXKernels::detail
