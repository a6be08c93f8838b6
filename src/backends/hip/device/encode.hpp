// Quantises bfloat16 by pieces. A piece is eight values, a quarter of a block, and one word of FP4.
#pragma once

#include "MXKernels/format/block.hpp"
#include "wave.hpp"

namespace MXKernels::detail::hip {

// Two floats as bfloat16 values that quantise alike: each is made odd where bits are dropped, so
// that it stays on the same side of every tie and of every scale rule's threshold.
MXKERNELS_DEVICE u32 narrow_for_encoding(u32 first, u32 second) {
  const auto dropped = bit_cast<u16x2>(perm(second, first, 0x05040100));
  return upper_halves(first, second) |
         bit_cast<u32>(__builtin_elementwise_min(dropped, u16x2{1, 1}));
}

// As bfloat16 bits, which order magnitudes as integers and put NaN above all.
MXKERNELS_DEVICE u32 max_magnitude(u32x4 piece) {
  u16x2 amax = {};
  for (int i = 0; i < 4; ++i) {
    amax = __builtin_elementwise_max(amax, bit_cast<u16x2>(piece[i] & 0x7FFF7FFFU));
  }
  return larger<u32>(amax.x, amax.y);
}

inline constexpr u32 mxfp4_emax = element_format(Format::mxfp4).emax;

// scale_for of format/codec.hpp, but for the ends of mxint8's range. `amax` is the bits of a float
// or a bfloat16, which has this many bits of mantissa.
template <int MantissaBits>
MXKERNELS_DEVICE u32 scale_of(u32 amax, u32 bump, u32 emax) {
  constexpr u32 infinity = 0xFFU << MantissaBits;
  const u32 scale = __builtin_elementwise_sub_sat((amax + bump) >> MantissaBits, emax);
  return amax >= infinity ? nan_scale : scale;
}

// The scale of the block whose pieces four neighbouring lanes hold.
MXKERNELS_DEVICE u32 piece_scale(u32x4 piece, u32 bump, u32 emax) {
  return scale_of<7>(quad_max(max_magnitude(piece)), bump, emax);
}

// The values that a piece has once it is quantised, in any format. Each of them is a bfloat16.
MXKERNELS_DEVICE u32x4 quantized_values(u32x4 piece, const Quantizer& to) {
  constexpr u32 exponent_bits = 0x7F800000;
  const u32 scale = piece_scale(piece, to.scale_bump, to.emax);
  const auto power = bit_cast<float>(scale << 23);
  const f32x2 factor(__builtin_fmaf(power, 0, power));  // NaN for scale 255, whose power is Inf
  const f32x2 inverse(bit_cast<float>((2 * scale_bias - scale) << 23));
  const auto max = bit_cast<float>(to.max);
  const f32x2 rounder(bit_cast<float>(to.rounder));
  u32x4 values;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    f32x2 pair = bf16_pair(piece[i]) * inverse;
    pair = {__builtin_amdgcn_fmed3f(pair.x, -max, max), __builtin_amdgcn_fmed3f(pair.y, -max, max)};
    // Adding the rounder times a value's binade, and taking it away, drops the bits below an ulp.
    const auto binade = bit_cast<f32x2>(
        __builtin_elementwise_max(bit_cast<u32x2>(pair) & exponent_bits, u32x2(to.min_normal)));
    pair = __builtin_elementwise_fma(binade, rounder, pair);
    const auto bits = bit_cast<u32x2>(__builtin_elementwise_fma(binade, -rounder, pair) * factor);
    values[i] = upper_halves(bits.x, bits.y);
  }
  return values;
}

// Scaled so that FP4's subnormals fall on a float's, a magnitude has its code in bits 22 to 24.
MXKERNELS_DEVICE u32 encode_in_software(u32x4 piece, u32 scale) {
  constexpr u32 six = 7U << 22;
  u32 codes = 0;
#pragma unroll
  for (int j = 0; j < 8; ++j) {
    const u32 value = j % 2 == 0 ? piece[j / 2] << 16 : piece[j / 2] & 0xFFFF0000U;
    const float scaled =
        __builtin_ldexpf(__builtin_fabsf(bit_cast<float>(value)), 1 - static_cast<int>(scale));
    const u32 bits = smaller(bit_cast<u32>(scaled), six);
    codes |= (bits + 0x1FFFFFU + (bits >> 22 & 1U)) >> 22 << (4 * j);
  }
  const u32 even_signs =
      perm(piece[1], piece[0], 0x0C0C0501) | perm(piece[3], piece[2], 0x05010C0C);
  const u32 odd_signs = perm(piece[1], piece[0], 0x0C0C0703) | perm(piece[3], piece[2], 0x07030C0C);
  return codes | (even_signs & 0x80808080U) >> 4 | (odd_signs & 0x80808080U);
}

// Good enough to multiply with. The codes mean nothing beside a NaN scale, and in a block below
// 2^-122 they may be flushed to zero.
MXKERNELS_DEVICE u32 encode(u32x4 piece, u32 scale) {
#if defined(__gfx950__)
  const auto divisor = bit_cast<float>(scale << 23);
  u32 codes = 0;
  unrolled<4>([&](auto i) {
    const u32 pair = piece[i()];
    codes = __builtin_amdgcn_cvt_scalef32_pk_fp4_bf16(codes, bit_cast<bf16x2>(pair), divisor, i());
    // Conversions into one register need a wait state between them. clang omits it after byte 0.
    if constexpr (i() == 0) asm("s_nop 0" : "+v"(codes));
  });
  return codes;
#else
  return encode_in_software(piece, scale);
#endif
}

// The contract's bytes. They rest on nothing that AMD leaves unspecified in the conversion: NaN,
// the scales 0 and 255, or subnormal inputs, which can matter only at scales below 3.
MXKERNELS_DEVICE u32 encode_exactly(u32x4 piece, u32 scale) {
  if (target_has_fp4 && scale < 3) [[unlikely]] {
    return encode_in_software(piece, scale);
  }
  const u32 codes = encode(piece, scale);
  return scale == nan_scale ? 0 : codes;
}

}  // namespace MXKernels::detail::hip
