// Values to blocks and back, in exact arithmetic: the bytes must not depend on the rounding mode,
// on flushing to zero or on -ffast-math.
#pragma once

#include <cstdint>
#include <type_traits>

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
MXKERNELS_INLINE constexpr Bits scale_bump(ScaleRule rule, Bits unit,
                                           Format format = Format::mxfp4) {
  const ElementFormat element = element_format(format);
  const int steps = 1 << element.mantissa_bits;  // between two powers of two
  const auto step = static_cast<Bits>(unit >> element.mantissa_bits);
  switch (rule) {
    case ScaleRule::even:
      return step / 2;
    case ScaleRule::ratio_ceil:
      return step * static_cast<Bits>(steps - static_cast<int>(element.max_code & (steps - 1))) - 1;
    case ScaleRule::ceil:
      return unit - 1;
    case ScaleRule::floor:
      break;
  }
  return 0;
}

template <class Real>
MXKERNELS_INLINE constexpr std::uint8_t scale_for(typename Ieee<Real>::Bits largest_magnitude,
                                                  ScaleRule rule, Format format = Format::mxfp4) {
  using R = Ieee<Real>;
  if (largest_magnitude >= R::infinity) return nan_scale;
  const int emax = element_format(format).emax;
  auto bump = scale_bump(rule, R::unit, format);
  // Only with emax = 0 can a subnormal reach scale 1. Its leading bit lies one place lower.
  if (emax == 0 && largest_magnitude < R::unit) bump /= 2;
  const auto field = static_cast<int>((largest_magnitude + bump) >> R::mantissa_bits);
  return static_cast<std::uint8_t>(smaller(larger(field - R::bias - emax + scale_bias, 0), 254));
}

// The code nearest to a finite value over 2^(scale - 127), with ties to the even code, saturated.
template <class Real>
MXKERNELS_INLINE constexpr std::uint32_t encode_as(const ElementFormat& element,
                                                   typename Ieee<Real>::Bits value, int scale) {
  using R = Ieee<Real>;
  using Bits = typename R::Bits;
  Bits magnitude = value & ~R::sign;
  int exponent = scale_bias - scale - R::bias;
  // Converting a subnormal's bits normalises it. One of a double rounds to 0 at any scale.
  if (std::is_same_v<Real, float> && magnitude < R::unit) {
    magnitude = bit_cast<std::uint32_t>(static_cast<float>(static_cast<int>(magnitude)));
    exponent += 1 - R::bias - R::mantissa_bits;
  }
  exponent += static_cast<int>(magnitude >> R::mantissa_bits);

  const int binade = larger(exponent, element.emin);
  const int shift =
      smaller(R::mantissa_bits - element.mantissa_bits + binade - exponent, R::mantissa_bits + 2);
  const Bits significand = (magnitude & (R::unit - 1)) | R::unit;
  const auto steps = static_cast<std::uint32_t>(
      (significand + (Bits{1} << (shift - 1)) - 1 + (significand >> shift & 1U)) >> shift);
  const std::uint32_t code =
      smaller((static_cast<std::uint32_t>(binade - element.emin) << element.mantissa_bits) + steps,
              element.max_code);

  if ((value & R::sign) == 0) return code;
  return element.is_integer ? (0U - code) & ((1U << element.bits) - 1)
                            : code | 1U << (element.bits - 1);
}

// `values` are the bit patterns of 32 floats or doubles. A code takes `Width` bits of the result.
template <class Real, int Width>
MXKERNELS_INLINE constexpr BasicBlock<Width> encode_block_as(
    Format format, const typename Ieee<Real>::Bits (&values)[block_size], ScaleRule rule) {
  typename Ieee<Real>::Bits largest = 0;
  for (const auto value : values) largest = larger(largest, value & ~Ieee<Real>::sign);

  BasicBlock<Width> block{.codes = {}, .scale = scale_for<Real>(largest, rule, format)};
  if (block.scale == nan_scale) return block;
  const ElementFormat element = element_format(format);
  for (int j = 0; j < block_size; ++j) {
    block.codes.put_code(j, encode_as<Real>(element, values[j], block.scale));
  }
  return block;
}

// Exact, but that a float overflows to Inf.
template <class Real>
MXKERNELS_INLINE constexpr Real decode_as(const ElementFormat& element, std::uint32_t code,
                                          int scale) {
  using R = Ieee<Real>;
  using Bits = typename R::Bits;
  const std::uint32_t sign_bit = 1U << (element.bits - 1);
  constexpr Bits nan = R::infinity | (R::unit / 2);
  if (scale == nan_scale) return bit_cast<Real>(nan);

  const Bits sign = code >= sign_bit ? R::sign : 0;
  const std::uint32_t magnitude =
      element.is_integer && code >= sign_bit ? 2 * sign_bit - code : code & (sign_bit - 1);
  if (magnitude == 0) return bit_cast<Real>(sign);
  if (!element.is_integer && magnitude > element.max_code) {
    const bool is_infinite = element.has_infinity && magnitude == element.max_code + 1;
    return bit_cast<Real>(is_infinite ? sign | R::infinity : nan);
  }

  const int binades = larger(static_cast<int>(magnitude >> element.mantissa_bits) - 1, 0);
  const int steps = static_cast<int>(magnitude) - (binades << element.mantissa_bits);
  const auto unscaled = bit_cast<Bits>(static_cast<Real>(steps));
  const int field = static_cast<int>(unscaled >> R::mantissa_bits) + binades + element.emin -
                    element.mantissa_bits + scale - scale_bias;
  const Bits mantissa = unscaled & (R::unit - 1);
  if (field > 2 * R::bias) return bit_cast<Real>(sign | R::infinity);
  if (field < 1) return bit_cast<Real>(sign | ((R::unit | mantissa) >> (1 - field)));
  return bit_cast<Real>(sign | (static_cast<Bits>(field) << R::mantissa_bits) | mantissa);
}

// The same, for kernels that are compiled for one format.

template <class Real, Format F = Format::mxfp4>
MXKERNELS_INLINE constexpr std::uint32_t encode_element(typename Ieee<Real>::Bits value,
                                                        int scale) {
  return encode_as<Real>(element_format(F), value, scale);
}

template <class Real, Format F = Format::mxfp4>
MXKERNELS_INLINE constexpr BlockOf<F> encode_block(
    const typename Ieee<Real>::Bits (&values)[block_size], ScaleRule rule) {
  return encode_block_as<Real, element_format(F).bits>(F, values, rule);
}

template <class Real, Format F = Format::mxfp4>
MXKERNELS_INLINE constexpr Real decode_element(std::uint32_t code, int scale) {
  return decode_as<Real>(element_format(F), code, scale);
}

}  // namespace MXKernels::detail
