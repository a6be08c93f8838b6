// Reads one block of any dense matrix into a thread's registers.
#pragma once

#include "MXKernels/format/block.hpp"
#include "MXKernels/format/dense.hpp"
#include "ptx.hpp"

namespace MXKernels::detail::cuda {

// Narrowing truncates, and makes the result odd if that lost anything. With two bits to spare, it
// then lies on the same side of every tie and every threshold of a scale rule as the value did.

__device__ inline float to_float(bfloat16 value) { return value; }
__device__ inline float to_float(float16 value) { return cvt_f32_f16(value.bits); }
__device__ inline float to_float(float value) { return value; }

__device__ inline float to_float(double value) {
  const float truncated = __double2float_rz(value);
  return __uint_as_float(__float_as_uint(truncated) | Word{truncated != value});
}

__device__ inline Word narrowed_pair(float low, float high) {
  const Word first = __float_as_uint(low);
  const Word second = __float_as_uint(high);
  return high_halves(first, second) | __vminu2(low_halves(first, second), 0x00010001);
}

// Makes a block four pieces of eight bfloat16, which quantise to the same MXFP4.
__device__ inline void narrow(const float (&values)[block_size], uint4 (&pieces)[4]) {
#pragma unroll
  for (int w = 0; w < 4; ++w) {
    const auto pair = [&](int j) {
      return narrowed_pair(values[8 * w + j], values[8 * w + j + 1]);
    };
    pieces[w] = {pair(0), pair(2), pair(4), pair(6)};
  }
}

__device__ inline void widen(const uint4 (&pieces)[4], float (&values)[block_size]) {
#pragma unroll
  for (int j = 0; j < block_size; ++j) {
    const uint4& piece = pieces[j / 8];
    const Word pairs[] = {piece.x, piece.y, piece.z, piece.w};
    values[j] = j % 2 == 0 ? low_half(pairs[j % 8 / 2]) : high_half(pairs[j % 8 / 2]);
  }
}

// Reads the block that starts at `col`. Elements outside the matrix are zero.
__device__ inline void read_block(const DenseInput& matrix, Index row, Index col,
                                  float (&values)[block_size]) {
  const int inside =
      row < matrix.rows ? static_cast<int>(smaller<Index>(matrix.cols - col, block_size)) : 0;
  with_scalar_type(matrix.type, [&]<class Stored>(Tag<Stored>) {
    const Stored* first = static_cast<const Stored*>(matrix.data) + matrix.offset(row, col);
    if (matrix.col_stride == 1 && inside == block_size &&
        reinterpret_cast<std::uintptr_t>(first) % 16 == 0) {
      constexpr int width = 16 / sizeof(Stored);
      struct Vector {
        Stored elements[width];
      };
#pragma unroll
      for (int i = 0; i < block_size / width; ++i) {
        const auto vector = bit_cast<Vector>(ld_global_v4(first + i * width, true));
#pragma unroll
        for (int j = 0; j < width; ++j) values[i * width + j] = to_float(vector.elements[j]);
      }
    } else {
#pragma unroll
      for (int j = 0; j < block_size; ++j)
        values[j] = to_float(j < inside ? first[j * matrix.col_stride] : Stored{});
    }
  });
}

}  // namespace MXKernels::detail::cuda
