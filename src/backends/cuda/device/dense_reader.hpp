// Reads any dense matrix as bfloat16, eight elements of a row at a time.
#pragma once

#include "MXKernels/format/dense.hpp"
#include "ptx.hpp"

namespace MXKernels::detail::cuda {

// Wider types are truncated, and made odd if that lost anything. The result lies on the same side
// of every tie and of every threshold of a scale rule, so it quantises to the same bytes.
__device__ inline Word narrowed(bfloat16 value) { return value.bits; }

__device__ inline Word narrowed(float value) {
  const Word bits = __float_as_uint(value);
  return (bits | ((bits & 0xFFFF) + 0xFFFF)) >> 16;
}

__device__ inline Word narrowed(double value) {
  const float truncated = __double2float_rz(value);
  return narrowed(truncated) | Word{truncated != value};
}

// Elements outside the matrix are zero.
template <class Stored>
__device__ inline uint4 read_eight(const DenseInput& matrix, Index row, Index col) {
  const Stored* first = static_cast<const Stored*>(matrix.data) + matrix.offset(row, col);
  const int inside = row < matrix.rows ? static_cast<int>(smaller<Index>(matrix.cols - col, 8)) : 0;
  Stored values[8];
#pragma unroll
  for (int j = 0; j < 8; ++j) values[j] = j < inside ? first[j * matrix.col_stride] : Stored{};
  const auto pair = [&](int j) { return low_halves(narrowed(values[j]), narrowed(values[j + 1])); };
  return {pair(0), pair(2), pair(4), pair(6)};
}

// The block that starts at `col`.
__device__ inline void read_eights(const DenseInput& matrix, Index row, Index col,
                                   uint4 (&eights)[4]) {
  const auto read_as = [&]<class Stored>(Stored) {
#pragma unroll
    for (int i = 0; i < 4; ++i) eights[i] = read_eight<Stored>(matrix, row, col + 8 * i);
  };
  if (matrix.type == ScalarType::f32) {
    read_as(float{});
  } else if (matrix.type == ScalarType::bf16) {
    read_as(bfloat16{});
  } else {
    read_as(double{});
  }
}

}  // namespace MXKernels::detail::cuda
