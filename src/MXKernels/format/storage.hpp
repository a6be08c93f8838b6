// The storage types and the format tags.
#pragma once

#include <cstdint>

#include "MXKernels/format/arithmetic.hpp"
#include "MXKernels/format/formats.hpp"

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

/// IEEE 754's binary16.
struct float16 {
  std::uint16_t bits;

  float16() = default;

  /// Rounds to nearest, ties to even, and overflows to Inf. Like bfloat16's, it uses integers.
  MXKERNELS_INLINE constexpr explicit float16(float value)
      : bits(rounded(detail::bit_cast<std::uint32_t>(value))) {}

  MXKERNELS_INLINE static constexpr float16 from_bits(std::uint16_t pattern) {
    float16 result{};
    result.bits = pattern;
    return result;
  }

  MXKERNELS_INLINE constexpr operator float() const {
    const std::uint32_t magnitude = bits & 0x7FFFU;
    const auto subnormal =
        detail::bit_cast<std::uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
    const std::uint32_t normal = (magnitude << 13) + (magnitude < infinity ? 1 : 2) * rebias;
    return detail::bit_cast<float>((magnitude < 0x400U ? subnormal : normal) | (bits & 0x8000U)
                                                                                   << 16);
  }

 private:
  static constexpr std::uint32_t infinity = 0x7C00;
  static constexpr std::uint32_t rebias = (127U - 15) << 23;

  MXKERNELS_INLINE static constexpr std::uint16_t rounded(std::uint32_t word) {
    const std::uint32_t magnitude = word & 0x7FFFFFFFU;
    // A subnormal result drops more bits, of a significand whose leading one is written out.
    const int extra = detail::smaller(113 - static_cast<int>(magnitude >> 23), 12);
    const std::uint32_t exact =
        extra > 0 ? (magnitude & 0x7FFFFFU) | 0x800000U : magnitude - rebias;
    const int shift = 13 + detail::larger(extra, 0);
    const std::uint32_t nearest =
        (exact + (1U << (shift - 1)) - 1 + (exact >> shift & 1U)) >> shift;
    const std::uint32_t result = magnitude > 0x7F800000U ? 0x7E00U | (magnitude >> 13 & 0x1FFU)
                                                         : detail::smaller(nearest, infinity);
    return static_cast<std::uint16_t>(result | (word >> 16 & 0x8000U));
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

  MXKERNELS_INLINE constexpr explicit operator float() const {
    // The top bit of the significand makes 2^-127, which is subnormal, and NaN rather than Inf.
    const std::uint32_t significand = bits == 0 || bits == 255 ? 1U << 22 : 0;
    return detail::bit_cast<float>(std::uint32_t{bits} << 23 | significand);
  }
};

namespace detail::held {

template <Format F>
struct ElementByte {
  std::uint8_t bits;
  bool operator==(const ElementByte&) const = default;
};

template <Format F, class Element = ElementByte<F>>
struct FormatTag {
  using element_type = Element;
  using scale_type = e8m0;
  static constexpr int block_size = detail::block_size;
  static constexpr int bytes_per_block = detail::bytes_per_block(F);
};

}  // namespace detail::held

/// Format tags. A block is 32 elements that share an e8m0 scale.
struct mxfp4 : detail::held::FormatTag<detail::Format::mxfp4, fp4x2> {};  ///< E2M1
struct mxfp6 : detail::held::FormatTag<detail::Format::mxfp6> {};         ///< E2M3
struct mxfp6_e3m2 : detail::held::FormatTag<detail::Format::mxfp6_e3m2> {};
struct mxfp8 : detail::held::FormatTag<detail::Format::mxfp8> {};  ///< E4M3
struct mxfp8_e5m2 : detail::held::FormatTag<detail::Format::mxfp8_e5m2> {};
struct mxint8 : detail::held::FormatTag<detail::Format::mxint8> {};

namespace detail {

template <Format F, class Element>
constexpr Format format_behind(const held::FormatTag<F, Element>* /*tag*/) {
  return F;
}

template <class T>
concept AnyFormat = requires(const T* tag) { detail::format_behind(tag); };

template <AnyFormat T>
inline constexpr Format format_of = detail::format_behind(static_cast<const T*>(nullptr));

}  // namespace detail
}  // namespace MXKernels
