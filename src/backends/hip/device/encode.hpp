// From bfloat16 to FP4. A piece is eight values, a quarter of a block, and encodes to one word.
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

// scale_for of format/codec.hpp, on bfloat16 bits.
MXKERNELS_DEVICE u32 scale_of(u32 amax, u32 bump) {
  constexpr u32 infinity = 0x7F80;
  const u32 scale = __builtin_elementwise_sub_sat((amax + bump) >> 7, 2U);
  return amax >= infinity ? nan_scale : scale;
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
