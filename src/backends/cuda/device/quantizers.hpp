// Quantises a block of A and at once dequantises it, so that it can be multiplied as bfloat16,
// which holds every value of every format. A lane has a whole block, as four pieces of 8 bfloat16.
#pragma once

#include "MXKernels/records/problem.hpp"
#include "dense_reader.hpp"
#include "e2m1.hpp"
#include "hadamard.hpp"
#include "rounding.hpp"

namespace MXKernels::detail::cuda {

template <class Function>
__device__ inline void for_each_pair(uint4 (&pieces)[4], const Function& function) {
#pragma unroll
  for (uint4& piece : pieces)
    piece = {function(piece.x), function(piece.y), function(piece.z), function(piece.w)};
}

// For MXFP4 without a rotation. It also serves a weight-only A, which it leaves alone.
class Fp4Quantizer {
 public:
  Fp4Quantizer(const Operand& a, Word gain)
      : bump_(bump_for(a.rule) * 0x10001U), gain_(gain), is_on_(a.kind == OperandKind::quantized) {}

  __device__ void apply(uint4 (&pieces)[4]) const {
    if (!is_on_) return;
    const Word knee = knee_for(largest_of(pieces));

    // Only the floor rule lets a value reach 7 times the scale, which would round to 8.
    if (bump_ == bump_for(ScaleRule::floor)) {
      const Word limit = mul_bf16x2(knee, both(4));
      for_each_pair(pieces, [&](Word pair) { return min_xorsign_abs_bf16x2(pair, limit); });
    }
    for_each_pair(pieces, [&](Word pair) { return mul_bf16x2(round_to_codes(pair, knee), gain_); });
  }

  __device__ void apply(const float (&values)[block_size], uint4 (&pieces)[4]) const {
    narrow(values, pieces);
    apply(pieces);
  }

 private:
  // The knee is NaN if the block is not finite, or so large that rounding would overflow.
  __device__ Word knee_for(Word largest) const {
    const Word four_scales = max_bf16x2((largest + bump_) & exponent_bits, both(0x1p-125F));
    return fma_bf16x2(mul_bf16x2(largest, both(64)), 0, mul_bf16x2(four_scales, both(0.375F)));
  }

  Word bump_;
  Word gain_;
  bool is_on_;
};

// For any format, with or without a rotation.
class GeneralQuantizer {
 public:
  GeneralQuantizer(const Operand& a, Word gain) : rotation_(a.hadamard), gain_(gain) {
    const Format format = a.format();
    const ElementFormat element = element_format(format);
    const float top = largest_value(format) / power_of_two(element.emax);
    bump_ = scale_bump(a.rule, Ieee<float>::unit, format);
    pair_bump_ = scale_bump(a.rule, 0x80U, format) * 0x10001U;
    to_knee_ = both(power_of_two(element.emin - element.emax));
    top_ = both(top);
    shifter_ = both(power_of_two(7 - element.mantissa_bits));
    // The rule leaves a largest magnitude below this many times its binade undoubled.
    const float undoubled = 2 - static_cast<float>(bump_) / Ieee<float>::unit;
    saturates_ = undoubled > top + power_of_two(-element.mantissa_bits - 1);
  }

  __device__ void apply(uint4 (&pieces)[4]) const {
    if (!rotation_.is_on()) return apply_to_pairs(pieces);
    float values[block_size];
    widen(pieces, values);
    apply(values, pieces);
  }

  // All lanes of the warp call this, with neighbouring blocks of a row in each four.
  __device__ void apply(float (&values)[block_size], uint4 (&pieces)[4]) const {
    if (rotation_.is_on()) rotation_.apply(values);
    const float largest = largest_magnitude(values);
    const float binade =
        __uint_as_float((__float_as_uint(largest) + bump_) & Ieee<float>::infinity);
    // The knee is NaN if the block is not finite.
    const float knee = fmaf(largest, 0, 1.5F * fmaxf(binade * high_half(to_knee_), 0x1p-126F));
    if (saturates_) {
      const float limit = binade * high_half(top_);
#pragma unroll
      for (float& value : values) value = min_xorsign_abs_f32(value, limit);
    }
    const float shifter = 0x1p16F * high_half(shifter_);
#pragma unroll
    for (int w = 0; w < 4; ++w) {
      const auto bits = [&](int j) {
        return __float_as_uint(round_to_element(values[8 * w + j], knee, shifter));
      };
      const auto pair = [&](int j) { return mul_bf16x2(high_halves(bits(j), bits(j + 1)), gain_); };
      pieces[w] = {pair(0), pair(2), pair(4), pair(6)};
    }
  }

  // Does not rotate. Adding `shifter_` times a value's binade pushes out the bits that an element
  // lacks. Below the knee, the smallest normal element, the knee stands in for the binade.
  __device__ void apply_to_pairs(uint4 (&pieces)[4]) const {
    const Word largest = largest_of(pieces);
    const Word binade = (largest + pair_bump_) & exponent_bits;
    // The knee is NaN if the block is not finite, or so large that rounding would overflow.
    const Word knee = fma_bf16x2(mul_bf16x2(largest, both(64)), 0,
                                 max_bf16x2(mul_bf16x2(binade, to_knee_), both(0x1p-126F)));
    if (saturates_) {
      const Word limit = mul_bf16x2(binade, top_);
      for_each_pair(pieces, [&](Word pair) { return min_xorsign_abs_bf16x2(pair, limit); });
    }
    for_each_pair(pieces, [&](Word pair) {
      const Word power = max_xorsign_abs_bf16x2(pair, knee) & (sign_bits | exponent_bits);
      return mul_bf16x2(fma_bf16x2(power, shifter_ ^ sign_bits, fma_bf16x2(power, shifter_, pair)),
                        gain_);
    });
  }

 private:
  Hadamard rotation_;
  Word bump_;  // of the scale rule, for a float
  // These are pairs of bfloat16. A block's binade is its scale times 2^emax.
  Word pair_bump_;
  Word to_knee_;  // from the binade
  Word top_;      // the largest element, over the binade
  Word shifter_;
  Word gain_;
  bool saturates_;
};

}  // namespace MXKernels::detail::cuda
