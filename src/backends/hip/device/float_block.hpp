// A block as 32 floats in one lane, which is how the rotation and the 6-bit conversion need it.
#pragma once

#include "MXKernels/format/codec.hpp"
#include "MXKernels/format/hadamard.hpp"
#include "mfma.hpp"

namespace MXKernels::detail::hip {

inline constexpr int block_pairs = block_size / 2;

struct FloatBlock {
  f32x2 pairs[block_pairs];

  MXKERNELS_DEVICE float operator[](int j) const { return pairs[j / 2][j % 2]; }
};

MXKERNELS_DEVICE FloatBlock from_bf16(const u32x4 (&pieces)[4]) {
  FloatBlock block;
#pragma unroll
  for (int i = 0; i < block_pairs; ++i) block.pairs[i] = bf16_pair(pieces[i / 4][i % 4]);
  return block;
}

// The next block of a row lies `BlockLanes` lanes further on.
template <int BlockLanes, int Distance>
MXKERNELS_DEVICE void butterfly_across_lanes(FloatBlock& block) {
  constexpr int lanes = BlockLanes * Distance;
  // A product with 1 or -1 is exact, so this rounds as the sum or the difference does.
  const f32x2 sign((lane() & lanes) == 0 ? 1.0F : -1.0F);
#pragma unroll
  for (f32x2& pair : block.pairs) {
    const f32x2 other{from_lane_xor<lanes>(pair.x), from_lane_xor<lanes>(pair.y)};
    pair = __builtin_elementwise_fma(pair, sign, other);
  }
}

// rotate() of format/hadamard.hpp, bit for bit. All lanes must be active.
template <int BlockLanes>
MXKERNELS_DEVICE void rotate(FloatBlock& block, int size) {
  if (size == 0) return;
#pragma unroll
  for (f32x2& pair : block.pairs) pair = {pair.x + pair.y, pair.x - pair.y};
  unrolled<4>([&](auto stage) {
    constexpr int distance = 1 << stage;
#pragma unroll
    for (int i = 0; i < block_pairs; ++i) {
      if ((i & distance) != 0) continue;
      const f32x2 first = block.pairs[i];
      const f32x2 second = block.pairs[i + distance];
      block.pairs[i] = first + second;
      block.pairs[i + distance] = first - second;
    }
  });
  if (size > block_size) butterfly_across_lanes<BlockLanes, 1>(block);
  if (size > 2 * block_size) butterfly_across_lanes<BlockLanes, 2>(block);
  const float factor = hadamard_factor(size);
#pragma unroll
  for (f32x2& pair : block.pairs) pair *= factor;
}

// The largest magnitude as bits, which put NaN above all.
MXKERNELS_DEVICE u32 max_magnitude(const FloatBlock& block) {
  constexpr u32 magnitude_bits = 0x7FFFFFFF;
#if defined(__gfx950__)
  float amax = __builtin_fabsf(block[0]);
#pragma unroll
  for (int j = 1; j < block_size; ++j) {
    amax = __builtin_elementwise_maximum(amax, __builtin_fabsf(block[j]));
  }
  return bit_cast<u32>(amax) & magnitude_bits;
#else
  u32 amax = 0;
#pragma unroll
  for (int j = 0; j < block_size; ++j)
    amax = larger(amax, bit_cast<u32>(block[j]) & magnitude_bits);
  return amax;
#endif
}

template <Format F>
inline constexpr bool has_conversion = target_has_fp4 && !element_format(F).is_integer;

// gfx950's conversions, which are good enough to multiply with. The codes mean nothing beside a NaN
// scale, and may be flushed to zero where a value is subnormal or the scale is 0.
template <Format F>
MXKERNELS_DEVICE CodeWords<F> cvt_scalef32([[maybe_unused]] const FloatBlock& block,
                                           [[maybe_unused]] u32 scale) {
  CodeWords<F> codes = {};
#if defined(__gfx950__)
  const auto divisor = bit_cast<float>(scale << 23);
  if constexpr (F == Format::mxfp4) {
    unrolled<block_pairs>([&](auto i) {
      u32 word = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(codes[i / 4], block[2 * i],
                                                          block[2 * i + 1], divisor, i % 4);
      // Conversions into one register need a wait state between them. clang omits it after byte 0.
      if constexpr (i % 4 == 0) asm("s_nop 0" : "+v"(word));
      codes[i / 4] = word;
    });
  } else if constexpr (element_format(F).bits == 8) {
    // These conversions do not saturate.
    constexpr auto max = decode_element<float, F>(element_format(F).max_code, scale_bias);
    const float limit = __builtin_ldexpf(max, static_cast<int>(scale) - scale_bias);
    unrolled<block_pairs>([&](auto i) {
      using Halves = short __attribute__((ext_vector_type(2)));
      const float x = __builtin_amdgcn_fmed3f(block[2 * i], -limit, limit);
      const float y = __builtin_amdgcn_fmed3f(block[2 * i + 1], -limit, limit);
      auto word = bit_cast<Halves>(u32{codes[i / 2]});
      word = F == Format::mxfp8
                 ? __builtin_amdgcn_cvt_scalef32_pk_fp8_f32(word, x, y, divisor, i % 2 == 1)
                 : __builtin_amdgcn_cvt_scalef32_pk_bf8_f32(word, x, y, divisor, i % 2 == 1);
      if constexpr (i % 2 == 0) asm("s_nop 0" : "+v"(word));
      codes[i / 2] = bit_cast<u32>(word);
    });
  } else {
    using Half = float __attribute__((ext_vector_type(block_pairs)));
    Half even;
    Half odd;
    unrolled<block_pairs>([&](auto i) {
      even[i()] = block[2 * i];
      odd[i()] = block[2 * i + 1];
    });
    // With the builtin, LLVM lets the result overlap the sources, which the hardware does not.
    if constexpr (F == Format::mxfp6) {
      asm("v_cvt_scalef32_2xpk16_fp6_f32 %0, %1, %2, %3"
          : "=&v"(codes)
          : "v"(even), "v"(odd), "v"(divisor));
    } else {
      static_assert(F == Format::mxfp6_e3m2);
      asm("v_cvt_scalef32_2xpk16_bf6_f32 %0, %1, %2, %3"
          : "=&v"(codes)
          : "v"(even), "v"(odd), "v"(divisor));
    }
  }
#endif
  return codes;
}

// The contract's bytes. The values are scaled first, so that they rest on nothing that AMD leaves
// unspecified in the conversions: NaN, subnormal inputs, or the scales 0 and 255.
template <Format F>
MXKERNELS_DEVICE CodeWords<F> encode_exactly(FloatBlock block, u32 scale) {
  CodeWords<F> codes;
  if constexpr (has_conversion<F>) {
    const int exponent = scale_bias - static_cast<int>(scale);
#pragma unroll
    for (f32x2& pair : block.pairs) {
      pair = {__builtin_ldexpf(pair.x, exponent), __builtin_ldexpf(pair.y, exponent)};
    }
    codes = cvt_scalef32<F>(block, scale_bias);
  } else {
    CodeStream<element_format(F).bits> stream{};
    unrolled<block_size>([&](auto j) {
      stream.put_code(j,
                      encode_element<float, F>(bit_cast<u32>(block[j]), static_cast<int>(scale)));
    });
    unrolled<element_format(F).bits>([&](auto i) { codes[i()] = stream.words[i]; });
  }
  return scale == nan_scale ? CodeWords<F>{} : codes;
}

}  // namespace MXKernels::detail::hip
