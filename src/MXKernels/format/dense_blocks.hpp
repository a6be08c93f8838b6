// Quantises and dequantises one block of a dense matrix of any type and strides.
#pragma once

#include <cstdint>

#include "MXKernels/format/codec.hpp"
#include "MXKernels/format/dense.hpp"
#include "MXKernels/format/hadamard.hpp"

namespace MXKernels::detail {

// How many of the block's elements lie inside a row of `cols`.
MXKERNELS_INLINE constexpr int block_length(Index cols, Index block) {
  return static_cast<int>(smaller<Index>(block_size, cols - block * block_size));
}

// The run of `size` elements from `first_col`, rotated.
MXKERNELS_INLINE void load_rotated(const DenseInput& matrix, Index row, Index first_col, int size,
                                   float (&run)[max_hadamard]) {
  for (int j = 0; j < size; ++j) run[j] = load_value<float>(matrix, row, first_col + j);
  rotate(run, size);
}

// Zeros fill a short last block. A 16-bit type widens without rounding or flushing.
template <class Real, class Stored>
MXKERNELS_INLINE void load_bits(const DenseInput& matrix, Index row, Index block,
                                typename Ieee<Real>::Bits (&values)[block_size]) {
  const Stored* first =
      static_cast<const Stored*>(matrix.data) + matrix.offset(row, block * block_size);
  const int length = block_length(matrix.cols, block);
  for (int j = 0; j < block_size; ++j) {
    const Real value = j < length ? static_cast<Real>(first[j * matrix.col_stride]) : 0;
    values[j] = bit_cast<typename Ieee<Real>::Bits>(value);
  }
}

// These two take the format as a value, so that one copy of their code serves all formats. A code
// takes `Width` bits: the format's own, or 8.
template <int Width>
MXKERNELS_INLINE BasicBlock<Width> quantize_block(Format format, const DenseInput& matrix,
                                                  Index row, Index block, ScaleRule rule,
                                                  int hadamard = 0) {
  // All types but double share one copy of the encoder.
  Ieee<float>::Bits floats[block_size] = {};
  if (hadamard != 0) {
    const auto in_run = static_cast<int>(block * block_size % hadamard);
    float run[max_hadamard];
    load_rotated(matrix, row, block * block_size - in_run, hadamard, run);
    for (int j = 0; j < block_size; ++j) floats[j] = bit_cast<Ieee<float>::Bits>(run[in_run + j]);
  } else if (matrix.type == ScalarType::f64) {
    Ieee<double>::Bits doubles[block_size];
    load_bits<double, double>(matrix, row, block, doubles);
    return encode_block_as<double, Width>(format, doubles, rule);
  } else {
    with_scalar_type(matrix.type, [&]<class T>(Tag<T>) MXKERNELS_INLINE_LAMBDA {
      if constexpr (std::is_same_v<RealFor<T>, float>)
        load_bits<float, T>(matrix, row, block, floats);
    });
  }
  return encode_block_as<float, Width>(format, floats, rule);
}

template <int Width>
MXKERNELS_INLINE void dequantize_block(Format format, const BasicBlock<Width>& from,
                                       const DenseOutput& matrix, Index row, Index block) {
  const ElementFormat element = element_format(format);
  const int length = block_length(matrix.cols, block);
  with_scalar_type(matrix.type, [&]<class T>(Tag<T>) MXKERNELS_INLINE_LAMBDA {
    T* first = static_cast<T*>(matrix.data) + matrix.offset(row, block * block_size);
    for (int j = 0; j < length; ++j) {
      first[j * matrix.col_stride] =
          round_to<T>(decode_as<RealFor<T>>(element, from.codes.code(j), from.scale));
    }
  });
}

}  // namespace MXKernels::detail
