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
  if (matrix.type == ScalarType::bf16) {
    return quantize_block_as<bfloat16, float>(matrix, row, block, rule);
  }
  if (matrix.type == ScalarType::f32) {
    return quantize_block_as<float, float>(matrix, row, block, rule);
  }
  return quantize_block_as<double, double>(matrix, row, block, rule);
}

MXKERNELS_INLINE void dequantize_block(const Block& from, const DenseOutput& matrix, Index row,
                                       Index block) {
  const int length = block_length(matrix.cols, block);
  for (int j = 0; j < length; ++j) {
    const Index col = block * block_size + j;
    if (matrix.type == ScalarType::f64) {
      store_value(matrix, row, col, decode_element<double>(from.codes.code(j), from.scale));
    } else {
      store_value(matrix, row, col, decode_element<float>(from.codes.code(j), from.scale));
    }
  }
}

}  // namespace MXKernels::detail
