// The matrix instructions. Each adds a 16x16 product to `accumulators`. The weights are the first
// operand, so lane l holds row l%16 of C and its four columns from 4*(l/16): neighbours in memory.
// They ignore EXEC, so call them only where the whole wave is active.
#pragma once

#include "wave.hpp"

namespace MXKernels::detail::hip {

// A lane gives one block of each operand. BByte and AByte say where in its word each scale is.
template <int BByte, int AByte>
MXKERNELS_DEVICE f32x4 mfma_scale([[maybe_unused]] u32x4 b, [[maybe_unused]] u32 b_scales,
                                  [[maybe_unused]] u32x4 a, [[maybe_unused]] u32 a_scales,
                                  [[maybe_unused]] f32x4 accumulators) {
#if defined(__gfx950__)
  using Operand = int __attribute__((ext_vector_type(8)));
  constexpr int e2m1 = 4;
  const auto widen = [](u32x4 block) {
    return bit_cast<Operand>(__builtin_shufflevector(block, u32x4{}, 0, 1, 2, 3, 4, 5, 6, 7));
  };
  return __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(widen(b), widen(a), accumulators, e2m1,
                                                          e2m1, BByte, b_scales, AByte, a_scales);
#else
  __builtin_trap();
#endif
}

// For a kernel whose accumulators fill the AGPRs. The builtin lets the compiler pick a new register
// for each result, and with none to spare it spills. In assembly the accumulators stay put, but the
// wait states fall to the caller, who must s_nop_for_mfma() wherever the compiler may touch the
// registers. The simulator checks every distance.
template <int BByte, int AByte>
MXKERNELS_DEVICE void mfma_scale_in_agprs([[maybe_unused]] u32x4 b, [[maybe_unused]] u32 b_scales,
                                          [[maybe_unused]] u32x4 a, [[maybe_unused]] u32 a_scales,
                                          [[maybe_unused]] f32x4& accumulators) {
#if defined(__gfx950__)
  asm volatile(
      "v_mfma_scale_f32_16x16x128_f8f6f4 %0, %1, %2, %0, %3, %4 "
      "op_sel:[%5,%6,0] op_sel_hi:[%7,%8,0] cbsz:4 blgp:4"
      : "+a"(accumulators)
      : "v"(b), "v"(a), "v"(b_scales), "v"(a_scales), "n"(BByte % 2), "n"(AByte % 2),
        "n"(BByte / 2), "n"(AByte / 2));
#endif
}

// Eight wait states: enough between an MFMA and any other use of its registers, in either order.
MXKERNELS_DEVICE void s_nop_for_mfma([[maybe_unused]] f32x4 (&accumulators)[4]) {
#if defined(__gfx950__)
  asm volatile("s_nop 7"
               : "+a"(accumulators[0]), "+a"(accumulators[1]), "+a"(accumulators[2]),
                 "+a"(accumulators[3]));
#endif
}

// The one way out of the AGPRs that leaves them as they are and needs no spare register. Writes
// with different tags are never merged.
template <int Tag>
MXKERNELS_DEVICE void ds_write_b128([[maybe_unused]] const f32x4& accumulators,
                                    [[maybe_unused]] f32x4& to) {
#if defined(__gfx950__)
  asm volatile("ds_write_b128 %0, %1 ; %2"
               :
               : "v"((LdsPointer)&to), "a"(accumulators), "n"(Tag)
               : "memory");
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

}  // namespace MXKernels::detail::hip
