// Thin wrappers over PTX, named after their instructions. All compile for sm_80 and later.
#pragma once

#include <cstdint>

namespace MXKernels::detail::cuda {

using Word = std::uint32_t;
using SharedAddress = std::uint32_t;

__device__ inline SharedAddress cvta_shared(const void* pointer) {
  return static_cast<SharedAddress>(__cvta_generic_to_shared(pointer));
}

__device__ inline int bit_width(int value) { return 32 - __clz(value); }

__device__ inline int shfl_idx(int lane, int value) { return __shfl_sync(~0U, value, lane); }

// Tells the compiler that all lanes hold one value, which can then live in a uniform register.
__device__ inline int warp_uniform(unsigned value) { return shfl_idx(0, static_cast<int>(value)); }

__device__ inline int warp_inclusive_sum(int value) {
#pragma unroll
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    const int lower = __shfl_up_sync(~0U, value, distance);
    if (threadIdx.x % 32 >= distance) value += lower;
  }
  return value;
}

__device__ inline void spin_for(Word cycles) {
  const auto start = static_cast<Word>(clock());
  while (static_cast<Word>(clock()) - start < cycles) {
  }
}

// Has a value computed here, and not where it is first needed. Before a kernel waits for the one
// before it, that is free.
__device__ inline void materialize(Word& value) { asm volatile("" : "+r"(value)); }

__device__ inline void materialize(uint4& value) {
  asm volatile("" : "+r"(value.x), "+r"(value.y), "+r"(value.z), "+r"(value.w));
}

template <class Pointee>
__device__ inline void materialize(Pointee*& pointer) {
  asm volatile("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
}

// These loads stay where they are written. The compiler may move a plain one down to its first use,
// or above griddepcontrol_wait if it takes the memory for read-only.

// A load that is not `wanted` gives zeros.
__device__ inline uint4 ld_global_v4(const void* from, bool wanted) {
  uint4 value{};
  asm volatile(
      "{ .reg .pred wanted; setp.ne.u32 wanted, %5, 0;"
      "  @wanted ld.global.v4.b32 {%0, %1, %2, %3}, [%4]; }"
      : "+r"(value.x), "+r"(value.y), "+r"(value.z), "+r"(value.w)
      : "l"(from), "r"(Word{wanted})
      : "memory");
  return value;
}

__device__ inline Word ld_global_u32(const void* from) {
  Word value;
  asm volatile("ld.global.u32 %0, [%1];" : "=r"(value) : "l"(from) : "memory");
  return value;
}

__device__ inline Word ld_global_u16(const void* from) {
  Word value;
  asm volatile("ld.global.u16 %0, [%1];" : "=r"(value) : "l"(from) : "memory");
  return value;
}

// Shared memory.

__device__ inline uint4 ld_shared_v4(SharedAddress from) {
  uint4 value;
  asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
               : "r"(from)
               : "memory");
  return value;
}

__device__ inline float2 ld_shared_v2_f32(SharedAddress from) {
  float2 value;
  asm volatile("ld.shared.v2.f32 {%0, %1}, [%2];"
               : "=f"(value.x), "=f"(value.y)
               : "r"(from)
               : "memory");
  return value;
}

__device__ inline Word ld_shared_u8(SharedAddress from) {
  Word value;
  asm volatile("ld.shared.u8 %0, [%1];" : "=r"(value) : "r"(from) : "memory");
  return value;
}

__device__ inline void st_shared_v4(SharedAddress to, const uint4& value) {
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(value.x), "r"(value.y),
               "r"(value.z), "r"(value.w)
               : "memory");
}

__device__ inline void st_shared_b32(SharedAddress to, Word value) {
  asm volatile("st.shared.b32 [%0], %1;" ::"r"(to), "r"(value) : "memory");
}

__device__ inline void st_shared_u8(SharedAddress to, Word value) {
  asm volatile("st.shared.u8 [%0], %1;" ::"r"(to), "r"(value) : "memory");
}

// Counts modulo `period`, and returns the value before.
__device__ inline Word atom_shared_inc(SharedAddress counter, int period) {
  Word before;
  asm volatile("atom.shared.inc.u32 %0, [%1], %2;"
               : "=r"(before)
               : "r"(counter), "r"(period - 1)
               : "memory");
  return before;
}

// One thread's asynchronous copies. One that is not `wanted` reads nothing and writes zeros.

__device__ inline void cp_async_16(SharedAddress to, const void* from, bool wanted) {
  asm volatile(
      "{ .reg .pred skip; setp.eq.u32 skip, %2, 0;"
      "  cp.async.cg.shared.global [%0], [%1], 16, skip; }" ::"r"(to),
      "l"(from), "r"(Word{wanted})
      : "memory");
}

__device__ inline void cp_async_4(SharedAddress to, const void* from, bool wanted) {
  asm volatile(
      "{ .reg .pred skip; setp.eq.u32 skip, %2, 0;"
      "  cp.async.ca.shared.global [%0], [%1], 4, skip; }" ::"r"(to),
      "l"(from), "r"(Word{wanted})
      : "memory");
}

__device__ inline void cp_async_commit_group() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int Pending>
__device__ inline void cp_async_wait_group() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

__device__ inline float cvt_f32_f16(std::uint16_t bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// The maximum is NaN if either operand is NaN.
__device__ inline float max_f32(float a, float b) {
  float result;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}

__device__ inline float ex2_approx_ftz(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ inline float rcp_approx_ftz(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Arithmetic on two bfloat16 in a word. It rounds to nearest even and keeps subnormals.

inline constexpr Word magnitude_bits = 0x7FFF7FFF;
inline constexpr Word exponent_bits = 0x7F807F80;
inline constexpr Word sign_bits = 0x80008000;

__device__ inline Word fma_bf16x2(Word a, Word b, Word c) {
  Word result;
  asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
  return result;
}

__device__ inline Word mul_bf16x2(Word a, Word b) {
#if __CUDA_ARCH__ >= 900
  Word result;
  asm("mul.rn.bf16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
#else
  return fma_bf16x2(a, b, sign_bits);  // adding -0 changes nothing
#endif
}

// The maximum is NaN if either operand is NaN.
__device__ inline Word max_bf16x2(Word a, Word b) {
  Word result;
  asm("max.NaN.bf16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
}

__device__ inline Word cvt_bf16x2(float low, float high) {
  Word result;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(result) : "f"(high), "f"(low));
  return result;
}

// Unlike __byte_perm, this does not first clear the top bit of each of the selector's nibbles.
__device__ inline Word prmt(Word low, Word high, Word selector) {
  Word result;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selector));
  return result;
}

// The bits of `ones` where the mask has ones, and those of `zeros` elsewhere.
__device__ inline Word lop3_select(Word mask, Word ones, Word zeros) {
  Word result;
  asm("lop3.b32 %0, %1, %2, %3, 0xE2;" : "=r"(result) : "r"(ones), "r"(mask), "r"(zeros));
  return result;
}

__device__ inline Word low_halves(Word a, Word b) { return __byte_perm(a, b, 0x5410); }
__device__ inline Word high_halves(Word a, Word b) { return __byte_perm(a, b, 0x7632); }

__device__ inline float low_half(Word pair) { return __uint_as_float(pair << 16); }
__device__ inline float high_half(Word pair) { return __uint_as_float(pair & 0xFFFF0000); }

// These four give the product of the signs, and NaN if either operand is NaN. Before sm_86, which
// has them as instructions, they take several.

__device__ inline Word max_xorsign_abs_bf16x2(Word a, Word b) {
  Word result;
#if __CUDA_ARCH__ >= 860
  asm("max.NaN.xorsign.abs.bf16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
#else
  asm("max.NaN.bf16x2 %0, %1, %2;"
      : "=r"(result)
      : "r"(a & magnitude_bits), "r"(b & magnitude_bits));
  return result | ((a ^ b) & sign_bits);
#endif
}

__device__ inline Word min_xorsign_abs_bf16x2(Word a, Word b) {
  Word result;
#if __CUDA_ARCH__ >= 860
  asm("min.NaN.xorsign.abs.bf16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
#else
  asm("min.NaN.bf16x2 %0, %1, %2;"
      : "=r"(result)
      : "r"(a & magnitude_bits), "r"(b & magnitude_bits));
  return result | ((a ^ b) & sign_bits);
#endif
}

__device__ inline float max_xorsign_abs_f32(float a, float b) {
  float result;
#if __CUDA_ARCH__ >= 860
  asm("max.NaN.xorsign.abs.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
#else
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(fabsf(a)), "f"(fabsf(b)));
  return copysignf(result, __uint_as_float(__float_as_uint(a) ^ __float_as_uint(b)));
#endif
}

__device__ inline float min_xorsign_abs_f32(float a, float b) {
  float result;
#if __CUDA_ARCH__ >= 860
  asm("min.NaN.xorsign.abs.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
#else
  asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(fabsf(a)), "f"(fabsf(b)));
  return copysignf(result, __uint_as_float(__float_as_uint(a) ^ __float_as_uint(b)));
#endif
}

}  // namespace MXKernels::detail::cuda
