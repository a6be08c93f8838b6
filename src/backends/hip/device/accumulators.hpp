// A wave's tiles of accumulators as the store step takes them, a row of tiles at a time: `take` for
// a row that is known when compiling, and `pick` for one that is not. Registers cannot be indexed,
// so `pick` has a branch for each row.
#pragma once

#include "mfma.hpp"
#include "placement.hpp"

namespace MXKernels::detail::hip {

template <int Rows, int Cols>
struct Accumulators {
  static constexpr int rows = Rows;
  static constexpr int cols = Cols;

  f32x4 at[Rows][Cols] = {};

  MXKERNELS_DEVICE void take(int row, f32x4 (&to)[Cols]) const {
    for (int col = 0; col < Cols; ++col) to[col] = at[row][col];
  }

  MXKERNELS_DEVICE void pick(int wanted, f32x4 (&to)[Cols]) const {
    unrolled<Rows>([&](auto row) {
      if (row != wanted) return;
      unrolled<Cols>([&](auto col) { to[col] = used_from_here<row>(at[row][col]); });
    });
  }
};

// These fill the AGPRs. Left to itself, the compiler would copy them all at once, and spill.
template <int Waves>
struct AgprAccumulators {
  static constexpr int rows = 16;
  static constexpr int cols = 4;

  f32x4 at[rows][cols] = {};

  MXKERNELS_DEVICE void take(int row, f32x4 (&to)[cols]) {
    s_nop_for_mfma(at[row]);
    for (int col = 0; col < cols; ++col) to[col] = at[row][col];
  }

  MXKERNELS_DEVICE void pick(int wanted, f32x4 (&to)[cols]) const {
    MXKERNELS_SHARED f32x4 passage[Waves][cols][wave_size];
    auto& own = passage[wave()];
    unrolled<rows>([&](auto row) {
      if (row != wanted) return;
      unrolled<cols>([&](auto col) { ds_write_b128<row>(at[row][col], own[col][lane()]); });
    });
    for (int col = 0; col < cols; ++col) to[col] = own[col][lane()];
  }
};

}  // namespace MXKernels::detail::hip
