// MXFP4 in bfloat16 arithmetic, two values to an instruction. Hopper has no FP4 conversions.
#pragma once

#include "backends/cuda/access.hpp"
#include "backends/problem.hpp"
#include "format/codec.hpp"
#include "format/native_hopper.hpp"
#include "ptx.hpp"

namespace MXKernels::detail::cuda {

// A bfloat16 constant in both halves of a word.
__host__ __device__ constexpr Word both(float value) { return bfloat16(value).bits * 0x10001U; }

inline constexpr Word magnitude_bits = 0x7FFF7FFF;
inline constexpr Word exponent_bits = 0x7F807F80;
inline constexpr Word sign_bits = 0x80008000;

// A scale byte as a factor in both halves. Byte 0 is flushed to zero.
__device__ inline Word scale_factor(Word scale) {
  const Word power = scale * 0x00800080;
  return multiply_add_pairs(power, 0, power);  // turns byte 255 from Inf into NaN
}

// HopperLayout::pair_in for codes in the standard order. One multiplication lays two copies of each
// nibble, at bits 6 and 12.
__device__ inline Word standard_pair_in(Word codes, int i) {
  const int at = 4 * (i % 2);
  const Word nibbles = (codes >> (8 * (i / 2))) & (0x000F000FU << at);
  return (nibbles * (0x1040U >> at)) & HopperLayout::pair_bits;
}

// The exact values of such a pair. The two factors together could overflow.
__device__ inline Word scaled_pair(Word pair, Word factor) {
  return multiply_pairs(multiply_pairs(pair, both(0x1p126F)), factor);
}

// Saves one of those multiplications. The weights come out too small by this factor, and A is made
// too large by it. That is exact while the scale bytes of both lie within 127 +- 60, so it is not
// for a weight-only A, which may hold any values.
inline constexpr float lopsided_gain = 0x1p64F;

// The one factor of a block's pairs. A block of zeros may have any scale, and must not meet Inf.
__device__ inline Word lopsided_factor(Word factor, const uint4& stored) {
  constexpr Word stored_signs = HopperLayout::shuffle({{0x88888888}}).words[0];
  const bool is_zero = ((stored.x | stored.y | stored.z | stored.w) & ~stored_signs) == 0;
  return multiply_pairs(factor, is_zero ? 0 : both(0x1p126F / lopsided_gain));
}

inline Word gain_of_a(const GemmProblem& problem) {
  return both(is_lopsided(problem) ? lopsided_gain : 1);
}

// Rounds to the nearest code's value under `scale`, ties to the even code, and saturates at
// `limit`. Adding 96 times a value's power of two leaves just one bit of its mantissa; below the
// scale, the scale stands in for that power.
__device__ inline Word round_to_codes(Word values, Word scale, Word limit) {
  const Word power = larger_magnitudes(values & (sign_bits | exponent_bits), scale);
  const Word shifted = multiply_add_pairs(power, both(96), values);
  return smaller_magnitudes(multiply_add_pairs(power, both(-96), shifted), limit);
}

// The largest magnitudes in the low and in the high halves, with arbitrary signs.
__device__ inline Word largest_of(const uint4& values) {
  return larger_magnitudes(larger_magnitudes(values.x, values.y),
                           larger_magnitudes(values.z, values.w));
}

// What `rule` adds to a bfloat16 magnitude before its exponent is taken.
__host__ __device__ constexpr Word bump_for(ScaleRule rule) { return scale_bump(rule, 0x80U); }

}  // namespace MXKernels::detail::cuda
