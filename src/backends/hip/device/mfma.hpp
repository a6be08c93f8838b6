// The matrix instructions. Each adds a 16x16 product to `accumulators`. The weights are the first
// operand, so lane l holds row l%16 of C and its four columns from 4*(l/16): neighbours in memory.
// They ignore EXEC, so call them only where the whole wave is active.
#pragma once

#include "MXKernels/format/formats.hpp"
#include "wave.hpp"

namespace MXKernels::detail::hip {

// The codes of 32 elements.
template <Format F>
using CodeWords = u32 __attribute__((ext_vector_type(element_format(F).bits)));

// A format as the scaled MFMA's cbsz and blgp fields name it.
MXKERNELS_INLINE constexpr int mfma_code(Format format) {
  switch (format) {
    case Format::mxfp8:
      return 0;
    case Format::mxfp8_e5m2:
      return 1;
    case Format::mxfp6:
      return 2;
    case Format::mxfp6_e3m2:
      return 3;
    case Format::mxfp4:
      return 4;
    case Format::mxint8:
      break;
  }
  __builtin_unreachable();
}

// Lane l gives the scale of block l/16 of row l%16 of each operand, in bytes BByte and AByte of the
// words. It gives that block's codes too, unless they have 8 bits: it then gives the 16 codes from
// 16*(l/16), and the 16 that lie 64 further on.
template <Format B, Format A, int BByte, int AByte>
MXKERNELS_DEVICE f32x4 mfma_scale([[maybe_unused]] CodeWords<B> b, [[maybe_unused]] u32 b_scales,
                                  [[maybe_unused]] CodeWords<A> a, [[maybe_unused]] u32 a_scales,
                                  [[maybe_unused]] f32x4 accumulators) {
#if defined(__gfx950__)
  using Operand = int __attribute__((ext_vector_type(8)));
  constexpr int cbsz = mfma_code(B);
  constexpr int blgp = mfma_code(A);
  Operand wide_b = {};
  Operand wide_a = {};
  unrolled<element_format(B).bits>([&](auto i) { wide_b[i()] = static_cast<int>(b[i()]); });
  unrolled<element_format(A).bits>([&](auto i) { wide_a[i()] = static_cast<int>(a[i()]); });
  return __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(wide_b, wide_a, accumulators, cbsz, blgp,
                                                          BByte, b_scales, AByte, a_scales);
#else
  __builtin_trap();
#endif
}

// A lane gives eight bfloat16 values of each operand.
MXKERNELS_DEVICE f32x4 mfma_bf16([[maybe_unused]] u32x4 b, [[maybe_unused]] u32x4 a,
                                 [[maybe_unused]] f32x4 accumulators) {
#if defined(__gfx950__)
  using Operand = __bf16 __attribute__((ext_vector_type(8)));
  return __builtin_amdgcn_mfma_f32_16x16x32_bf16(bit_cast<Operand>(b), bit_cast<Operand>(a),
                                                 accumulators, 0, 0, 0);
#elif defined(__gfx942__) || defined(__gfx90a__)
  using Operand = short __attribute__((ext_vector_type(4)));
  const auto half = [](u32x2 words) { return bit_cast<Operand>(words); };
  accumulators =
      __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(half(b.lo), half(a.lo), accumulators, 0, 0, 0);
  return __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(half(b.hi), half(a.hi), accumulators, 0, 0, 0);
#else
  __builtin_trap();
#endif
}

// A lane gives one value of each operand. These keep subnormals on every GPU.
MXKERNELS_DEVICE f32x4 mfma_real([[maybe_unused]] float b, [[maybe_unused]] float a,
                                 [[maybe_unused]] f32x4 accumulators) {
#if defined(__gfx950__) || defined(__gfx942__) || defined(__gfx90a__)
  return __builtin_amdgcn_mfma_f32_16x16x4f32(b, a, accumulators, 0, 0, 0);
#else
  __builtin_trap();
#endif
}
// This one alone leaves lane l every fourth column, from l/16.
MXKERNELS_DEVICE f64x4 mfma_real([[maybe_unused]] double b, [[maybe_unused]] double a,
                                 [[maybe_unused]] f64x4 accumulators) {
#if defined(__gfx950__) || defined(__gfx942__) || defined(__gfx90a__)
  return __builtin_amdgcn_mfma_f64_16x16x4f64(b, a, accumulators, 0, 0, 0);
#else
  __builtin_trap();
#endif
}

}  // namespace MXKernels::detail::hip
