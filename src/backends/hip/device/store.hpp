// The step that every GEMM kernel ends in: the epilogue, and the store to any C.
#pragma once

#include "backends/epilogue.hpp"
#include "buffer.hpp"

namespace MXKernels::detail::hip {

// To nearest even: one instruction on gfx950, and no branch elsewhere.
MXKERNELS_DEVICE u32 round_to_bf16_pair(f32x2 values) {
  return bit_cast<u32>(__builtin_convertvector(values, bf16x2));
}

// Takes 16x16 tiles of sums as the MFMA leaves them, and drops what lies past C's edges.
class Store {
 public:
  MXKERNELS_DEVICE Store(const Output& output, u32 first_row, u32 first_col)
      : output_(output),
        rows_(output.rows - static_cast<int>(first_row)),
        cols_(output.cols - static_cast<int>(first_col)),
        row_bytes_(static_cast<u32>(output.row_stride * size_of(type()))),
        corner_(output.data + (first_row * output.row_stride + first_col * output.col_stride) *
                                  size_of(type())) {}

  // `sums` are tiles side by side, 16*row_tile rows below the corner.
  template <int Tiles>
  MXKERNELS_DEVICE void put(int row_tile, const f32x4 (&sums)[Tiles]) const {
    const int row = row_tile * fragment_rows + lane() % 16;
    if (output_.path == StorePath::bf16_rows) {
      put_bf16_rows(row, sums);
    } else if (output_.path == StorePath::general) {
      put_general(row, sums);
    } else {
      put_f32(row, sums);
    }
  }

 private:
  MXKERNELS_DEVICE ScalarType type() const { return static_cast<ScalarType>(output_.type); }

  MXKERNELS_DEVICE static int first_col_of(int tile) { return 16 * tile + lane() / 16 * 4; }

  MXKERNELS_DEVICE u32 offset(int row, int col, u32 col_bytes) const {
    return Buffer::if_below(row, rows_,
                            Buffer::if_below(col, cols_, row * row_bytes_ + col * col_bytes));
  }

  MXKERNELS_DEVICE f32x4 finish(f32x4 sums) const { return sums * output_.epilogue.alpha; }

  MXKERNELS_DEVICE u32x2 finish_as_bf16(f32x4 sums) const {
    const f32x4 values = finish(sums);
    return {round_to_bf16_pair(values.lo), round_to_bf16_pair(values.hi)};
  }

  template <int Tiles>
  MXKERNELS_DEVICE void put_bf16_rows(int row, const f32x4 (&sums)[Tiles]) const {
    if constexpr (target_has_fp4 && Tiles % 2 == 0) {
      // Lanes 16 apart trade halves of two tiles, so that each has eight columns of one.
      for (int tile = 0; tile < Tiles; tile += 2) {
        const u32x2 left = finish_as_bf16(sums[tile]);
        const u32x2 right = finish_as_bf16(sums[tile + 1]);
        const u32x2 x = swap_lane_groups(left.x, right.x);
        const u32x2 y = swap_lane_groups(left.y, right.y);
        const int col = 16 * (tile + lane() / 16 % 2) + lane() / 32 * 8;
        Buffer(corner_).store(u32x4{x[0], y[0], x[1], y[1]}, offset(row, col, 2));
      }
    } else {
      for (int tile = 0; tile < Tiles; ++tile) {
        Buffer(corner_).store(finish_as_bf16(sums[tile]), offset(row, first_col_of(tile), 2), 0);
      }
    }
  }

  template <int Tiles>
  MXKERNELS_DEVICE void put_f32(int row, const f32x4 (&sums)[Tiles]) const {
    const auto col_bytes = static_cast<u32>(4 * output_.col_stride);
#pragma unroll
    for (int tile = 0; tile < Tiles; ++tile) {
      const auto values = bit_cast<u32x4>(finish(sums[tile]));
      const int col = first_col_of(tile);
      if (output_.path == StorePath::f32_rows) {
        Buffer(corner_).store(values, offset(row, col, 4));
      } else {
        for (int i = 0; i < 4; ++i) {
          Buffer(corner_).store(u32{values[i]}, offset(row, col + i, col_bytes), 0);
        }
      }
    }
  }

  // A real loop keeps the code small. Registers cannot be indexed, so the values queue up.
  template <int Tiles>
  MXKERNELS_DEVICE void put_general(int row, const f32x4 (&sums)[Tiles]) const {
    constexpr int count = 4 * Tiles;
    const DenseOutput tile{.data = corner_,
                           .type = type(),
                           .row_stride = output_.row_stride,
                           .col_stride = output_.col_stride};
    float queue[count];
    for (int i = 0; i < count; ++i) queue[i] = sums[i / 4][i % 4];
#pragma nounroll
    for (int i = 0; i < count; ++i) {
      const int col = first_col_of(i / 4) + i % 4;
      if (row < rows_ && col < cols_) {
        store_result(output_.epilogue, tile, row, col, queue[0]);
      }
      for (int j = 1; j < count; ++j) queue[j - 1] = queue[j];
    }
    finish_loads();
  }

  Output output_;
  int rows_;
  int cols_;
  u32 row_bytes_;
  std::uint8_t* corner_;
};

}  // namespace MXKernels::detail::hip
