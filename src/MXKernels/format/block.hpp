// One block, apart from how it is encoded or laid out.
#pragma once

#include <cstdint>

#include "MXKernels/format/arithmetic.hpp"
#include "MXKernels/format/formats.hpp"
#include "MXKernels/format/storage.hpp"

namespace MXKernels::detail {

inline constexpr int scale_bias = 127;
inline constexpr std::uint8_t nan_scale = 255;

MXKERNELS_INLINE constexpr Index blocks_in(Index cols) { return ceil_div(cols, block_size); }

// A little-endian stream of 32 codes: the order of row-major bytes.
template <int Bits>
struct CodeStream {
  std::uint32_t words[Bits];

  MXKERNELS_INLINE constexpr std::uint32_t code(int j) const {
    const int word = j * Bits / 32;
    const int bit = j * Bits % 32;
    const std::uint32_t upper = straddles(bit) ? words[word + 1] << (32 - bit) : 0;
    return (words[word] >> bit | upper) & ((1U << Bits) - 1);
  }
  MXKERNELS_INLINE constexpr std::uint8_t byte(int j) const {
    return static_cast<std::uint8_t>(words[j / 4] >> (8 * (j % 4)));
  }
  // These two expect zero in the place that they fill.
  MXKERNELS_INLINE constexpr void put_code(int j, std::uint32_t value) {
    const int word = j * Bits / 32;
    const int bit = j * Bits % 32;
    words[word] |= value << bit;
    if (straddles(bit)) words[word + 1] |= value >> (32 - bit);
  }
  MXKERNELS_INLINE constexpr void put_byte(int j, std::uint32_t value) {
    words[j / 4] |= value << (8 * (j % 4));
  }

 private:
  MXKERNELS_INLINE static constexpr bool straddles(int bit) {
    return 32 % Bits != 0 && bit + Bits > 32;
  }
};

template <int Bits>
struct BasicBlock {
  CodeStream<Bits> codes;
  std::uint8_t scale;
};

template <Format F>
using BlockOf = BasicBlock<element_format(F).bits>;

// A block of any format, with a byte for each code, for code that takes the format as a value.
using UnpackedBlock = BasicBlock<8>;

template <int ToBits, int FromBits>
MXKERNELS_INLINE constexpr BasicBlock<ToBits> with_code_width(const BasicBlock<FromBits>& from) {
  if constexpr (ToBits == FromBits) {
    return from;
  } else {
    BasicBlock<ToBits> to{.codes = {}, .scale = from.scale};
    for (int j = 0; j < block_size; ++j) to.codes.put_code(j, from.codes.code(j));
    return to;
  }
}

// For a layout that stores a block's bits in their order.
struct Unshuffled {
  template <int Bits>
  MXKERNELS_INLINE static constexpr CodeStream<Bits> shuffle(const CodeStream<Bits>& codes) {
    return codes;
  }
  template <int Bits>
  MXKERNELS_INLINE static constexpr CodeStream<Bits> unshuffle(const CodeStream<Bits>& stored) {
    return stored;
  }
};

// Without a format, the names are mxfp4's, for which the native layouts and most kernels are made.
using Codes = CodeStream<4>;
using Block = BlockOf<Format::mxfp4>;
inline constexpr int block_bytes = bytes_per_block(Format::mxfp4);

}  // namespace MXKernels::detail
