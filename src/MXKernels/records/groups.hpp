// The groups of rows of a grouped product.
#pragma once

#include <cstdint>

#include "MXKernels/format/extents.hpp"

namespace MXKernels::detail {

// count + 1 offsets, which only the device may read. A plain product has a count of 0, and behaves
// as one group of all the rows.
struct Groups {
  const void* offsets = nullptr;
  Index stride = 1;  // in offsets
  Index count = 0;
  bool is_wide = false;  // 64-bit, or else 32-bit; signed

  // How many matrices of N rows B holds.
  MXKERNELS_INLINE constexpr Index matrices() const { return larger<Index>(count, 1); }

  MXKERNELS_INLINE Index clamped_offset(Index i, Index m) const {
    const Index offset = is_wide ? static_cast<const std::int64_t*>(offsets)[i * stride]
                                 : static_cast<const std::int32_t*>(offsets)[i * stride];
    return smaller(larger<Index>(offset, 0), m);
  }

  // Inside [0, m), whatever the offsets hold.
  MXKERNELS_INLINE Interval rows(Index group, Index m) const {
    if (count == 0) return {.begin = 0, .end = m};
    const Index begin = clamped_offset(group, m);
    return {.begin = begin, .end = larger(begin, clamped_offset(group + 1, m))};
  }
};

}  // namespace MXKernels::detail
