// The groups of rows of a grouped product, and a numbering of their tiles.
#pragma once

#include <cstdint>

#include "MXKernels/format/extents.hpp"

namespace MXKernels::detail {

// Up to `height` rows of one group.
struct RowTile {
  Index group = 0;
  Interval rows;
};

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

  // A group that holds the row, or -1. Bisection finds one for any row between the first offset
  // and the last, even among offsets that are out of order.
  MXKERNELS_INLINE Index group_of(Index row, Index m) const {
    if (count == 0) return 0;
    if (clamped_offset(0, m) <= row && row < clamped_offset(count, m)) {
      Index low = 0;
      for (Index high = count; high - low > 1;) {
        const Index middle = (low + high) / 2;
        (clamped_offset(middle, m) <= row ? low : high) = middle;
      }
      return low;
    }
    for (Index group = 0; group < count; ++group) {
      const Interval own = rows(group, m);
      if (own.begin <= row && row < own.end) return group;
    }
    return -1;
  }

  // For groups that do not overlap. It does not read the offsets, so the host can size a launch.
  MXKERNELS_INLINE constexpr Index max_tiles(Index m, Index height) const {
    const Index ragged = smaller(matrices(), m);
    return ragged + (m - ragged) / height;
  }

  // Tiles are numbered group after group. Those past the last have no rows.
  MXKERNELS_INLINE RowTile tile(Index index, Index m, Index height) const {
    for (Index group = 0; group < matrices(); ++group) {
      const Interval all = rows(group, m);
      const Index begin = all.begin + index * height;
      if (begin < all.end) {
        return {.group = group, .rows = {.begin = begin, .end = smaller(begin + height, all.end)}};
      }
      index -= ceil_div(all.size(), height);
    }
    return {};
  }
};

}  // namespace MXKernels::detail
