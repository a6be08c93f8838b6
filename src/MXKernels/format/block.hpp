// One MXFP4 block, apart from how it is encoded or laid out.
#pragma once

#include <cstdint>

#include "MXKernels/format/arithmetic.hpp"
#include "MXKernels/format/storage.hpp"

namespace MXKernels::detail {

inline constexpr int block_size = mxfp4::block_size;
inline constexpr int block_bytes = mxfp4::bytes_per_block;
inline constexpr int scale_bias = 127;
inline constexpr std::uint8_t nan_scale = 255;

MXKERNELS_INLINE constexpr Index blocks_in(Index cols) { return ceil_div(cols, block_size); }

// Element j is nibble j % 8 of word j / 8: the order of row-major bytes, read as little-endian.
struct Codes {
  std::uint32_t words[4];

  MXKERNELS_INLINE constexpr std::uint32_t code(int j) const {
    return (words[j / 8] >> (4 * (j % 8))) & 0xFU;
  }
  MXKERNELS_INLINE constexpr std::uint8_t byte(int j) const {
    return static_cast<std::uint8_t>(words[j / 4] >> (8 * (j % 4)));
  }
  // These two expect zero in the place that they fill.
  MXKERNELS_INLINE constexpr void put_code(int j, std::uint32_t value) {
    words[j / 8] |= value << (4 * (j % 8));
  }
  MXKERNELS_INLINE constexpr void put_byte(int j, std::uint32_t value) {
    words[j / 4] |= value << (8 * (j % 4));
  }
};

struct Block {
  Codes codes;
  std::uint8_t scale;
};

}  // namespace MXKernels::detail
