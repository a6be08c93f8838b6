// Values to blocks and back, in integer arithmetic: the bytes must not depend on the rounding mode,
// on flushing to zero or on -ffast-math.
#pragma once

#include <cstdint>

#include "MXKernels/format/arithmetic.hpp"
#include "MXKernels/format/block.hpp"
#include "MXKernels/format/options.hpp"

namespace MXKernels::detail {

template <class Word, int MantissaBits, int Bias>
struct IeeeFormat {
  using Bits = Word;
  static constexpr int mantissa_bits = MantissaBits;
  static constexpr int bias = Bias;
  static constexpr Bits unit = Bits{1} << mantissa_bits;  // the exponent's lowest bit
  static constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
  static constexpr Bits infinity = sign - unit;
};

template <class Real>
struct Ieee;
template <>
struct Ieee<float> : IeeeFormat<std::uint32_t, 23, 127> {};
template <>
struct Ieee<double> : IeeeFormat<std::uint64_t, 52, 1023> {};

// Added to a magnitude's bits, it carries into the exponent just when the rule doubles the scale.
// `unit` is the exponent's lowest bit: 0x80 for bfloat16.
template <class Bits>
MXKERNELS_INLINE constexpr Bits scale_bump(ScaleRule rule, Bits unit) {
  switch (rule) {
    case ScaleRule::even:
      return unit / 4;
    case ScaleRule::ratio_ceil:
      return unit / 2 - 1;
    case ScaleRule::ceil:
      return unit - 1;
    case ScaleRule::floor:
      break;
  }
  return 0;
}

template <class Real>
MXKERNELS_INLINE constexpr std::uint8_t scale_for(typename Ieee<Real>::Bits largest_magnitude,
                                                  ScaleRule rule) {
  using F = Ieee<Real>;
  if (largest_magnitude >= F::infinity) return nan_scale;
  const auto field =
      static_cast<int>((largest_magnitude + scale_bump(rule, F::unit)) >> F::mantissa_bits);
  return static_cast<std::uint8_t>(smaller(larger(field - F::bias - 2 + scale_bias, 0), 254));
}

// The code nearest to a finite value over 2^(scale - 127), ties to the even code.
template <class Real>
MXKERNELS_INLINE constexpr std::uint32_t encode_element(typename Ieee<Real>::Bits value,
                                                        int scale) {
  using F = Ieee<Real>;
  using Bits = typename F::Bits;
  const auto field = static_cast<int>((value & ~F::sign) >> F::mantissa_bits);
  const Bits significand = (value & (F::unit - 1)) | (field > 0 ? F::unit : 0);

  // Every tie is a whole number of quarters. Counting in eighths, odd if anything lies beyond the
  // quarters, tells a tie from its neighbours.
  const int exact_shift = F::mantissa_bits + F::bias - larger(field, 1) + scale - scale_bias - 2;
  const int shift = smaller(larger(exact_shift, 0), F::mantissa_bits + 1);
  const Bits quarters = significand >> shift;
  const Bits eighths = 2 * quarters + ((quarters << shift) != significand ? 1 : 0);

  const int magnitude = int{eighths > 2} + int{eighths >= 6} + int{eighths > 10} +
                        int{eighths >= 14} + int{eighths > 20} + int{eighths >= 28} +
                        int{eighths > 40};
  return static_cast<std::uint32_t>(magnitude) | ((value & F::sign) != 0 ? 8U : 0U);
}

// `values` are the bit patterns of 32 floats or doubles.
template <class Real>
MXKERNELS_INLINE constexpr Block encode_block(const typename Ieee<Real>::Bits (&values)[block_size],
                                              ScaleRule rule) {
  typename Ieee<Real>::Bits largest = 0;
  for (const auto value : values) largest = larger(largest, value & ~Ieee<Real>::sign);

  Block block{.codes = {}, .scale = scale_for<Real>(largest, rule)};
  if (block.scale == nan_scale) return block;
  for (int j = 0; j < block_size; ++j) {
    block.codes.put_code(j, encode_element<Real>(values[j], block.scale));
  }
  return block;
}

// Exact, but that a float overflows to Inf.
template <class Real>
MXKERNELS_INLINE constexpr Real decode_element(std::uint32_t code, int scale) {
  using F = Ieee<Real>;
  using Bits = typename F::Bits;
  if (scale == nan_scale) return bit_cast<Real>(F::infinity | (F::unit / 2));

  const Bits sign = (code & 8U) != 0 ? F::sign : 0;
  const std::uint32_t magnitude = code & 7U;
  if (magnitude == 0) return bit_cast<Real>(sign);

  const int field = static_cast<int>(magnitude / 2) - 1 + scale - scale_bias + F::bias;
  const Bits mantissa = magnitude > 1 && magnitude % 2 == 1 ? F::unit / 2 : 0;
  if (field > 2 * F::bias) return bit_cast<Real>(sign | F::infinity);
  if (field < 1) return bit_cast<Real>(sign | ((F::unit | mantissa) >> (1 - field)));
  return bit_cast<Real>(sign | (static_cast<Bits>(field) << F::mantissa_bits) | mantissa);
}

}  // namespace MXKernels::detail
