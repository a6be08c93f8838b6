// Quantises and dequantises one block of a dense matrix of any type and strides.
#pragma once

#include <cstdint>

#include "MXKernels/format/codec.hpp"
#include "MXKernels/format/dense.hpp"

namespace MXKernels::detail {

// How many of the block's elements lie inside a row of `cols`.
MXKERNELS_INLINE constexpr int block_length(Index cols, Index block) {
  return static_cast<int>(smaller<Index>(block_size, cols - block * block_size));
}

// Stored is the matrix's type. Real is the one that it widens to without arithmetic.
template <class Stored, class Real>
MXKERNELS_INLINE Block quantize_block_as(const DenseInput& matrix, Index row, Index block,
                                         ScaleRule rule) {
  using Bits = typename Ieee<Real>::Bits;
  const Stored* first =
      static_cast<const Stored*>(matrix.data) + matrix.offset(row, block * block_size);
  const int length = block_length(matrix.cols, block);
  Bits values[block_size];
  for (int j = 0; j < block_size; ++j) {
    values[j] = j < length ? bit_cast<Bits>(static_cast<Real>(first[j * matrix.col_stride])) : 0;
  }
  return encode_block<Real>(values, rule);
}

MXKERNELS_INLINE Block quantize_block(const DenseInput& matrix, Index row, Index block,
                                      ScaleRule rule) {
  return with_scalar_type(matrix.type, [&]<class T>(Tag<T>) MXKERNELS_INLINE_LAMBDA {
    return quantize_block_as<T, RealFor<T>>(matrix, row, block, rule);
  });
}

MXKERNELS_INLINE void dequantize_block(const Block& from, const DenseOutput& matrix, Index row,
                                       Index block) {
  const int length = block_length(matrix.cols, block);
  with_scalar_type(matrix.type, [&]<class T>(Tag<T>) MXKERNELS_INLINE_LAMBDA {
    T* first = static_cast<T*>(matrix.data) + matrix.offset(row, block * block_size);
    for (int j = 0; j < length; ++j) {
      first[j * matrix.col_stride] =
          round_to<T>(decode_element<RealFor<T>>(from.codes.code(j), from.scale));
    }
  });
}

}  // namespace MXKernels::detail
