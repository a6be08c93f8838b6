// A block of either operand as values, `Stride` apart.
#pragma once

#include "MXKernels/format/dense_blocks.hpp"
#include "MXKernels/format/packed_blocks.hpp"
#include "MXKernels/records/problem.hpp"

namespace MXKernels::detail::portable {

struct ComputedValues {
  template <class Real>
  MXKERNELS_INLINE static Real of_mxfp4(std::uint32_t code, int scale) {
    return decode_element<Real>(code, scale);
  }
};

// Only mxfp4 has code of its own. A copy for each format would take a GPU's compiler minutes.
template <class Real, int Stride, class Values = ComputedValues>
struct BlockReader {
  MXKERNELS_INLINE static void zeros(Real* to) {
    for (int k = 0; k < block_size; ++k) to[k * Stride] = 0;
  }

  MXKERNELS_INLINE static void read(const PackedInput& matrix, Index row, Index block, Real* to) {
    if (matrix.format == Format::mxfp4) return decode_mxfp4(load_block(matrix, row, block), to);
    decode(matrix.format, load_unpacked(matrix, row, block), to);
  }

  MXKERNELS_INLINE static void read(const Operand& a, Index row, Index block, Real* to) {
    switch (a.kind) {
      case OperandKind::quantized: {
        const UnpackedBlock quantized =
            quantize_block<8>(a.quantized_to, a.dense, row, block, a.rule, a.hadamard);
        if (a.quantized_to == Format::mxfp4) return decode_mxfp4(quantized, to);
        return decode(a.quantized_to, quantized, to);
      }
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
  template <int Width>
  MXKERNELS_INLINE static void decode_mxfp4(const BasicBlock<Width>& block, Real* to) {
    for (const std::uint32_t word : block.codes.words) {
      for (int bit = 0; bit < 32; bit += Width, to += Stride) {
        *to = Values::template of_mxfp4<Real>(word >> bit & 0xFU, block.scale);
      }
    }
  }

  MXKERNELS_INLINE static void decode(Format format, const UnpackedBlock& block, Real* to) {
    const ElementFormat element = element_format(format);
    for (int k = 0; k < block_size; ++k) {
      to[k * Stride] = decode_as<Real>(element, block.codes.code(k), block.scale);
    }
  }
};

}  // namespace MXKernels::detail::portable
