// The storage types and the format tag.
#pragma once

#include <cstdint>

#include "MXKernels/format/arithmetic.hpp"

namespace MXKernels {

/// The upper half of a float.
struct bfloat16 {
  std::uint16_t bits;

  bfloat16() = default;

  /// Rounds to nearest, ties to even. Integer arithmetic keeps it right under -ffast-math.
  MXKERNELS_INLINE constexpr explicit bfloat16(float value)
      : bits(rounded(detail::bit_cast<std::uint32_t>(value))) {}

  MXKERNELS_INLINE static constexpr bfloat16 from_bits(std::uint16_t pattern) {
    bfloat16 result{};
    result.bits = pattern;
    return result;
  }

  MXKERNELS_INLINE constexpr operator float() const {
    return detail::bit_cast<float>(std::uint32_t{bits} << 16);
  }

 private:
  MXKERNELS_INLINE static constexpr std::uint16_t rounded(std::uint32_t word) {
    // Rounding could carry a NaN into the sign, or truncate it to Inf.
    const bool is_nan = (word & 0x7FFFFFFFU) > 0x7F800000U;
    const std::uint32_t result = is_nan ? word | 0x00400000U : word + 0x7FFFU + ((word >> 16) & 1U);
    return static_cast<std::uint16_t>(result >> 16);
  }
};

/// Two E2M1 elements, the first in the low nibble.
struct fp4x2 {
  std::uint8_t bits;
  bool operator==(const fp4x2&) const = default;
};

/// A block's scale: 2^(bits - 127), or NaN for 255.
struct e8m0 {
  std::uint8_t bits;
  bool operator==(const e8m0&) const = default;
};

/// Format tag: blocks of 32 E2M1 elements that share an e8m0 scale.
struct mxfp4 {
  using element_type = fp4x2;
  using scale_type = e8m0;
  static constexpr int block_size = 32;
  static constexpr int bytes_per_block = 16;
};

}  // namespace MXKernels
