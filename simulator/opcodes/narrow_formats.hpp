// gfx950's 8-, 6- and 4-bit floats. They follow the ISA's text, and share no code with the
// library's codecs.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "machine/types.hpp"

namespace MXKernels::simulator {

constexpr double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<u64>(1023 + exponent) << 52);
}

constexpr double e8m0_value(u32 scale) {
  return scale == 255 ? std::numeric_limits<double>::quiet_NaN()
                      : power_of_two(static_cast<int>(scale) - 127);
}

struct NarrowFormat {
  int bits;
  int mantissa_bits;
  int bias;
  u32 max_code;       // of the largest finite magnitude
  u32 overflow_code;  // what a conversion makes of more: that again, or else NaN or Inf
  bool has_infinity = false;

  constexpr u32 sign_bit() const { return 1U << (bits - 1); }

  constexpr double value(u32 code) const {
    const u32 magnitude = code & (sign_bit() - 1);
    const double sign = (code & sign_bit()) != 0 ? -1 : 1;
    if (magnitude > max_code) {
      using Limits = std::numeric_limits<double>;
      return has_infinity && magnitude == overflow_code ? sign * Limits::infinity()
                                                        : Limits::quiet_NaN();
    }
    const int field = std::max(static_cast<int>(magnitude >> mantissa_bits), 1);
    return sign * (magnitude - ((field - 1) << mantissa_bits)) *
           power_of_two(field - bias - mantissa_bits);
  }

  // To nearest even. The magnitude is not NaN.
  u32 code(double magnitude) const {
    magnitude = std::min(magnitude, 0x1p20);
    const int exponent = static_cast<int>(std::bit_cast<u64>(magnitude) >> 52) - 1023;
    const int field = std::max(exponent + bias, 1);
    const auto steps =
        static_cast<int>(std::nearbyint(magnitude * power_of_two(bias + mantissa_bits - field)));
    return std::min<u32>(((field - 1) << mantissa_bits) + steps, overflow_code);
  }
};

// By AMD's names. The 8-bit ones would saturate if the mode's FP16_OVFL bit were set.
inline constexpr NarrowFormat fp8{8, 3, 7, 0x7E, 0x7F};
inline constexpr NarrowFormat bf8{8, 2, 15, 0x7B, 0x7C, true};
inline constexpr NarrowFormat fp6{6, 3, 1, 0x1F, 0x1F};
inline constexpr NarrowFormat bf6{6, 2, 3, 0x1F, 0x1F};
inline constexpr NarrowFormat fp4{4, 1, 1, 7, 7};

// Element j of a lane, in a little-endian stream over registers.
inline u32 element_of(const Vector* words, int lane, int bits, int j) {
  const int word = bits * j / 32;
  const int shift = bits * j % 32;
  const u32 rest = shift + bits > 32 ? words[word + 1][lane] << (32 - shift) : 0;
  return (words[word][lane] >> shift | rest) & ((1U << bits) - 1);
}

}  // namespace MXKernels::simulator
