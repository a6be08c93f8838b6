// Reads one element of a quantised matrix in any layout.
#pragma once

#include <type_traits>

#include "MXKernels/format/codec.hpp"
#include "MXKernels/format/packed_blocks.hpp"

namespace MXKernels::detail {

// F is the matrix's format.
template <class Real, Format F>
MXKERNELS_INLINE Real load_element(const PackedInput& matrix, Index row, Index col) {
  constexpr int bits = element_format(F).bits;
  const Index block = col / block_size;
  const auto j = static_cast<int>(col % block_size);
  const auto& elements = matrix.elements;
  const std::uint32_t code = with_element_layout<F>(elements.packing, [&]<class Layout>(Layout) {
    if constexpr (std::is_base_of_v<Unshuffled, Layout>) {
      const auto byte_of = [&](int bit) -> std::uint32_t {
        return elements.data[byte_offset<F, Layout>(elements.pitch, row, block, bit / 8)];
      };
      const int first = j * bits;
      const std::uint32_t upper = 8 % bits == 0 ? 0 : byte_of(first + bits - 1) << 8;
      return (byte_of(first) | upper) >> first % 8 & ((1U << bits) - 1);
    } else {
      return load_block<F>(matrix, row, block).codes.code(j);
    }
  });
  return decode_element<Real, F>(code, scale_at(matrix.scales, row, block));
}

}  // namespace MXKernels::detail
