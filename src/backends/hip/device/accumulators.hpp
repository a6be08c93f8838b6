// A wave's tiles of accumulators as the store step takes them, a row of tiles at a time: `take` for
// a row that is known when compiling, and `pick` for one that is not. Registers cannot be indexed,
// so `pick` has a branch for each row.
#pragma once

#include "placement.hpp"

namespace MXKernels::detail::hip {

template <int Rows, int Cols, class Quad = f32x4>
struct Accumulators {
  Quad at[Rows][Cols] = {};

  MXKERNELS_DEVICE void take(int row, Quad (&to)[Cols]) const {
    for (int col = 0; col < Cols; ++col) to[col] = at[row][col];
  }

  MXKERNELS_DEVICE void pick(int wanted, Quad (&to)[Cols]) const {
    unrolled<Rows>([&](auto row) {
      if (row != wanted) return;
      unrolled<Cols>([&](auto col) { to[col] = used_from_here<row>(at[row][col]); });
    });
  }
};

}  // namespace MXKernels::detail::hip
