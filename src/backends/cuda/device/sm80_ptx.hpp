// Thin wrappers over the PTX that only the mma.sync kernels use, named after their instructions.
#pragma once

#include "ptx.hpp"

namespace MXKernels::detail::cuda::sm80 {

// In this form, ptxas folds it into the operand of an instruction on pairs.
__device__ inline Word in_both_halves(Word pair, int half) {
  std::uint16_t halves[2];
  asm("mov.b32 {%0, %1}, %2;" : "=h"(halves[0]), "=h"(halves[1]) : "r"(pair));
  asm("mov.b32 %0, {%1, %1};" : "=r"(pair) : "h"(halves[half]));
  return pair;
}

__device__ inline Word cvt_f16x2(float low, float high) {
  Word result;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(result) : "f"(high), "f"(low));
  return result;
}

// `pointer`, advanced by `count` strides of so many bytes.
template <class Pointee>
__device__ inline Pointee* mad_wide(Word stride, Word count, Pointee* pointer) {
  asm("mad.wide.u32 %0, %1, %2, %0;" : "+l"(pointer) : "r"(stride), "r"(count));
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

// A load that is not `wanted` gives zero.
__device__ inline Word ld_global_u8(const void* from, bool wanted) {
  Word value = 0;
  asm volatile("{ .reg .pred wanted; setp.ne.u32 wanted, %2, 0; @wanted ld.global.u8 %0, [%1]; }"
               : "+r"(value)
               : "l"(from), "r"(Word{wanted})
               : "memory");
  return value;
}

__device__ inline Word ld_shared_b32(SharedAddress from) {
  Word value;
  asm volatile("ld.shared.b32 %0, [%1];" : "=r"(value) : "r"(from) : "memory");
  return value;
}

__device__ inline void cp_async_8(SharedAddress to, const void* from, bool wanted) {
  asm volatile(
      "{ .reg .pred skip; setp.eq.u32 skip, %2, 0;"
      "  cp.async.ca.shared.global [%0], [%1], 8, skip; }" ::"r"(to),
      "l"(from), "r"(Word{wanted})
      : "memory");
}

// Word i of lanes 4g to 4g + 3 comes from the 16 bytes that lane 8i + g points to.
__device__ inline uint4 ldmatrix_x4(SharedAddress from) {
  uint4 words;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "r"(from)
               : "memory");
  return words;
}

// The same, with each 8 x 8 matrix transposed.
__device__ inline uint4 ldmatrix_x4_trans(SharedAddress from) {
  uint4 words;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "r"(from)
               : "memory");
  return words;
}

// Transposes the 8 x 8 matrix of which lane 4g + t holds elements 2t and 2t + 1 of row g.
__device__ inline Word movmatrix_trans(Word pair) {
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pair));
  return pair;
}

__device__ inline void mma_m16n8k16(float (&c)[4], const uint4& a, const uint2& b) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
      "  {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}

// Before sm_90, which does this at twice their rate, it is four instructions.
__device__ inline void mma_m16n8k8(double (&c)[4], const double (&a)[4], const double (&b)[2]) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64"
      "  {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(c[i % 2 * 2]), "+d"(c[i % 2 * 2 + 1])
                 : "d"(a[i]), "d"(b[i / 2]));
  }
#endif
}

}  // namespace MXKernels::detail::cuda::sm80
