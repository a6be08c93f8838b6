// MXFP4 in bfloat16 arithmetic, two values to an instruction. Hopper has no FP4 conversions.
#pragma once

#include "MXKernels/format/codec.hpp"
#include "MXKernels/format/native_hopper.hpp"
#include "MXKernels/records/problem.hpp"
#include "backends/cuda/access.hpp"
#include "ptx.hpp"

namespace MXKernels::detail::cuda {

// A bfloat16 constant in both halves of a word.
__host__ __device__ constexpr Word both(float value) { return bfloat16(value).bits * 0x10001U; }

// A scale byte's power of two in both halves. Byte 0 is flushed to zero, and byte 255 is Inf.
__device__ inline Word power_of(Word scale) { return scale * 0x00800080; }

__device__ inline Word scale_factor(Word scale) {
  const Word power = power_of(scale);
  return fma_bf16x2(power, 0, power);  // turns byte 255 from Inf into NaN
}

// Like HopperLayout::pair_in, for codes i and i + 4 of a word in the standard order. One
// multiplication lays two copies of each nibble, at bits 6 and 12.
__device__ inline Word standard_pair_in(Word codes, int i) {
  const int at = 4 * (i % 2);
  const Word nibbles = (codes >> (8 * (i / 2))) & (0x000F000FU << at);
  return (nibbles * (0x1040U >> at)) & HopperLayout::pair_bits;
}

// The exact values of such a pair. The two factors together could overflow.
__device__ inline Word scaled_pair(Word pair, Word factor) {
  return mul_bf16x2(mul_bf16x2(pair, both(0x1p126F)), factor);
}

// Saves one of those multiplications. The weights come out too small by this factor, and A is made
// too large by it. That is exact while the scale bytes of both lie within 127 +- 60, so it is not
// for a weight-only A, which may hold any values.
inline constexpr float lopsided_gain = 0x1p64F;

// The one factor of a block's pairs, or NaN if it overflows. A block of zeros may have any scale,
// so it gets the plain one: finite, or for byte 255 an Inf, which makes NaN of the zeros.
__device__ inline Word lopsided_factor(Word scale, const uint4& stored) {
  constexpr Word stored_signs = HopperLayout::shuffle({{0x88888888}}).words[0];
  constexpr Word nans = 0x7FC07FC0;
  const bool is_zero = ((stored.x | stored.y | stored.z | stored.w) & ~stored_signs) == 0;
  const Word raise = is_zero ? 0 : both(0x1p126F / lopsided_gain) - both(1);
  return __viaddmin_u16x2(power_of(scale), raise, nans);
}

inline Word gain_of_a(const GemmProblem& problem) {
  return both(is_lopsided(problem) ? lopsided_gain : 1);
}

// Rounds to the nearest code's value, ties to the even code, but does not saturate. Taking 64 times
// a value from it leaves just one bit of its mantissa. Below `knee`, which is 1.5 times the scale,
// the codes are evenly spaced, and the knee stands in for the value.
__device__ inline Word round_to_codes(Word values, Word knee) {
  const Word floored = max_xorsign_abs_bf16x2(values, knee);
  return fma_bf16x2(floored, both(64), fma_bf16x2(floored, both(-64), values));
}

// The largest magnitude of a block, in both halves.
__device__ inline Word largest_of(const uint4 (&pieces)[4]) {
  const auto of_four = [](const uint4& words) {
    return max_xorsign_abs_bf16x2(max_xorsign_abs_bf16x2(words.x, words.y),
                                  max_xorsign_abs_bf16x2(words.z, words.w));
  };
  const Word of_halves =
      of_four({of_four(pieces[0]), of_four(pieces[1]), of_four(pieces[2]), of_four(pieces[3])});
  return max_xorsign_abs_bf16x2(of_halves, __byte_perm(of_halves, 0, 0x1032)) & magnitude_bits;
}

// What `rule` adds to a bfloat16 magnitude before its exponent is taken.
__host__ __device__ constexpr Word bump_for(ScaleRule rule) { return scale_bump(rule, 0x80U); }

}  // namespace MXKernels::detail::cuda
