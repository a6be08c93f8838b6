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
