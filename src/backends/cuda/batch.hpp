// The rows of A that one launch takes, and their tiles.
#pragma once

#include "MXKernels/records/groups.hpp"

namespace MXKernels::detail::cuda {

inline constexpr int max_m_tiles = 65535;  // a grid's third dimension

// Rows `first` to `first + count - 1` of A. All other positions count from `first`.
struct Batch {
  // The tiles of one group. Tiles are numbered group after group.
  struct Tiles {
    int first_row;  // of the first tile
    int begin;      // the group's own rows
    int end;
    int count;
  };

  MXKERNELS_INLINE Tiles tiles_of(int group, int block_m) const {
    const Interval rows = groups.rows(group, Index{first} + count);
    const int begin = larger(static_cast<int>(rows.begin) - first, 0);
    const int end = static_cast<int>(rows.end) - first;
    const int first_row = begin & -alignment;
    // The limit keeps the sum over overlapping groups from overflowing.
    const int tiles = smaller((end - first_row + block_m - 1) / block_m, max_m_tiles);
    return {.first_row = first_row, .begin = begin, .end = end, .count = begin < end ? tiles : 0};
  }

  // Enough tiles for any groups that do not overlap. It does not read the offsets.
  constexpr Index max_tiles(int block_m) const {
    if (groups.count == 0) return ceil_div(count, block_m);
    const Index filled = smaller<Index>(groups.count, count);
    return filled + (count + filled * (alignment - 2)) / block_m;
  }

  Groups groups;
  int first = 0;
  int count = 0;
  int alignment = 1;  // a tile starts at a multiple of this
};

}  // namespace MXKernels::detail::cuda
