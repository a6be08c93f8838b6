// A block of either operand as values, `Stride` apart.
#pragma once

#include "MXKernels/format/dense_blocks.hpp"
#include "MXKernels/format/packed_blocks.hpp"
#include "MXKernels/records/problem.hpp"

namespace MXKernels::detail::portable {

struct ComputedValues {
  template <class Real, Format F>
  MXKERNELS_INLINE static Real of(std::uint32_t code, int scale) {
    return decode_element<Real, F>(code, scale);
  }
};

template <class Real, int Stride, class Values = ComputedValues>
struct BlockReader {
  MXKERNELS_INLINE static void zeros(Real* to) {
    for (int k = 0; k < block_size; ++k) to[k * Stride] = 0;
  }

  MXKERNELS_INLINE static void read(const PackedInput& matrix, Index row, Index block, Real* to) {
    with_format(matrix.format, [&]<Format F>(FormatConstant<F>) {
      decode<F>(load_block<F>(matrix, row, block), to);
    });
  }

  MXKERNELS_INLINE static void read(const Operand& a, Index row, Index block, Real* to) {
    switch (a.kind) {
      case OperandKind::quantized:
        return with_format(a.quantized_to, [&]<Format F>(FormatConstant<F>) {
          decode<F>(quantize_block<F>(a.dense, row, block, a.rule, a.hadamard), to);
        });
      case OperandKind::prequantized:
        return read(a.packed, row, block, to);
      case OperandKind::weight_only:
        const int length = block_length(a.dense.cols, block);
        for (int k = 0; k < block_size; ++k) {
          to[k * Stride] = k < length ? load_value<Real>(a.dense, row, block * block_size + k) : 0;
        }
    }
  }

 private:
  template <Format F>
  MXKERNELS_INLINE static void decode(const BlockOf<F>& block, Real* to) {
#if defined(__GNUC__) && !defined(__CUDACC__)
#pragma GCC unroll 32  // so that the codes' shifts are constants
#endif
    for (int k = 0; k < block_size; ++k) {
      to[k * Stride] = Values::template of<Real, F>(block.codes.code(k), block.scale);
    }
  }
};

}  // namespace MXKernels::detail::portable
