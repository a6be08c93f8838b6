// Lanes, waves and their synchronisation. Device code needs no header of ROCm's: it rests on the
// compiler's builtins, which only this file, buffer, placement, preload, mfma and the codecs name.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "backends/hip/arguments.hpp"

#if __clang_major__ < 19
#error "The AMD kernels need clang 19 or later, as in ROCm 6.4, for its buffer builtins."
#endif
#if defined(__SPIRV__)
#error "The AMD kernels cannot be compiled to SPIR-V. Name your GPU, as in --offload-arch=gfx950."
#endif
// LLVM's own release 20 is numbered 20.1. ROCm 7's compiler, which came later, calls itself 20.0.
#if defined(__gfx950__) && (__clang_major__ < 20 || (__clang_major__ == 20 && __clang_minor__ > 0))
#error "This clang drops the scaled MFMA's scale selectors. Use ROCm 7, or clang 21 or later."
#endif

#define MXKERNELS_DEVICE __attribute__((device, always_inline)) inline
#define MXKERNELS_SHARED __attribute__((shared))
#define MXKERNELS_KERNEL(threads) \
  __attribute__((global, amdgpu_flat_work_group_size(threads, threads)))

namespace MXKernels::detail::hip {

// Kernels are empty on a processor that they were not written for, and are never launched there.
#if defined(__gfx950__)
inline constexpr bool target_has_fp4 = true;
#else
inline constexpr bool target_has_fp4 = false;
#endif
#if defined(__gfx950__) || defined(__gfx942__) || defined(__gfx90a__)
inline constexpr bool target_is_supported = true;
#else
inline constexpr bool target_is_supported = false;
#endif

using u32 = std::uint32_t;
using u32x2 = u32 __attribute__((ext_vector_type(2)));
using u32x4 = u32 __attribute__((ext_vector_type(4)));
using u16x2 = std::uint16_t __attribute__((ext_vector_type(2)));
using f32x2 = float __attribute__((ext_vector_type(2)));
using f32x4 = float __attribute__((ext_vector_type(4)));
using f64x4 = double __attribute__((ext_vector_type(4)));
using bf16x2 = __bf16 __attribute__((ext_vector_type(2)));
using LdsPointer = __attribute__((address_space(3))) void*;

template <int First, class Body, int... Step>
MXKERNELS_DEVICE void call_with_each(const Body& body,
                                     std::integer_sequence<int, Step...> /*steps*/) {
  [[clang::always_inline]] (body(std::integral_constant<int, First + Step>{}), ...);
}

// Calls body(First) ... body(Count - 1) with constants, as instruction fields and registers need.
// A body must not capture a struct that its function then returns: clang 21 miscompiles that.
template <int Count, int First = 0, class Body>
MXKERNELS_DEVICE void unrolled(const Body& body) {
  if constexpr (First < Count) {
    call_with_each<First>(body, std::make_integer_sequence<int, Count - First>{});
  }
}

MXKERNELS_DEVICE int workgroup_x() { return static_cast<int>(__builtin_amdgcn_workgroup_id_x()); }
MXKERNELS_DEVICE int workgroup_y() { return static_cast<int>(__builtin_amdgcn_workgroup_id_y()); }
MXKERNELS_DEVICE int workgroup_z() { return static_cast<int>(__builtin_amdgcn_workgroup_id_z()); }

MXKERNELS_DEVICE u32 thread() { return __builtin_amdgcn_workitem_id_x(); }
MXKERNELS_DEVICE int lane() { return static_cast<int>(__builtin_amdgcn_workitem_id_x() % 64); }

// The wave's number is in a scalar register, so that what follows from it is scalar too.
MXKERNELS_DEVICE u32 wave() {
  return __builtin_amdgcn_readfirstlane(static_cast<int>(__builtin_amdgcn_workitem_id_x() / 64));
}

// Makes scalar a value that all lanes share but that took vector instructions to compute, as a
// quotient does. The compiler would otherwise keep all that follows from it in vector registers.
MXKERNELS_DEVICE u32 readfirstlane(u32 value) {
  asm("" : "+v"(value));
  return __builtin_amdgcn_readfirstlane(static_cast<int>(value));
}

// A lane's place in a fragment of 16 rows by 4 blocks.
struct Place {
  int row;
  int block;
};

// The place as the MFMA wants it, and as aiter's elements lie.
MXKERNELS_DEVICE Place mfma_place() { return {.row = lane() % 16, .block = lane() / 16}; }

// The place as row-major elements lie.
MXKERNELS_DEVICE Place row_major_place() { return {.row = lane() / 4, .block = lane() % 4}; }

// The largest value among four neighbouring lanes.
MXKERNELS_DEVICE u32 quad_max(u32 value) {
  constexpr int swap_neighbours = 0xB1;
  constexpr int swap_pairs = 0x4E;
  value = larger<u32>(value, __builtin_amdgcn_update_dpp(0U, value, swap_neighbours, 15, 15, true));
  return larger<u32>(value, __builtin_amdgcn_update_dpp(0U, value, swap_pairs, 15, 15, true));
}

// The value of lane l ^ Lanes.
template <int Lanes>
MXKERNELS_DEVICE float from_lane_xor(float value) {
  const auto bits = bit_cast<int>(value);
  if constexpr (Lanes < 4) {
    constexpr int pattern = 0xE4 ^ (0x55 * Lanes);
    return bit_cast<float>(__builtin_amdgcn_update_dpp(0, bits, pattern, 15, 15, true));
  } else {
    return bit_cast<float>(__builtin_amdgcn_ds_bpermute(4 * (lane() ^ Lanes), bits));
  }
}

// The sum over this lane and all before it: within each group of 16, then across the groups.
MXKERNELS_DEVICE u32 running_sum(u32 value) {
  constexpr int shift_right = 0x110;
  constexpr int from_lane_15 = 0x142;
  constexpr int from_lane_31 = 0x143;
  unrolled<4>([&](auto i) {
    value += __builtin_amdgcn_update_dpp(0U, value, shift_right + (1 << i), 15, 15, true);
  });
  value += __builtin_amdgcn_update_dpp(0U, value, from_lane_15, 0b1010, 15, false);
  return value + __builtin_amdgcn_update_dpp(0U, value, from_lane_31, 0b1100, 15, false);
}

MXKERNELS_DEVICE bool any_lane(bool holds) { return __builtin_amdgcn_ballot_w64(holds) != 0; }

// Some lane must be such.
MXKERNELS_DEVICE int first_lane_where(bool holds) {
  return __builtin_ctzll(__builtin_amdgcn_ballot_w64(holds));
}

// All lanes must name the same `from_lane`.
MXKERNELS_DEVICE u32 readlane(u32 value, int from_lane) {
  return __builtin_amdgcn_readlane(static_cast<int>(value), from_lane);
}

// Each lane names its own `from_lane`.
MXKERNELS_DEVICE u32 ds_bpermute(u32 value, int from_lane) {
  return __builtin_amdgcn_ds_bpermute(4 * from_lane, static_cast<int>(value));
}

// With a0..a3 and b0..b3 the groups of 16 lanes, returns a0 b0 a2 b2 and a1 b1 a3 b3.
MXKERNELS_DEVICE u32x2 permlane16_swap([[maybe_unused]] u32 a, [[maybe_unused]] u32 b) {
#if defined(__gfx950__)
  const auto swapped = __builtin_amdgcn_permlane16_swap(a, b, false, false);
  return {swapped[0], swapped[1]};
#else
  __builtin_trap();
#endif
}

// Byte i of the result is the byte of high:low that byte i of `selectors` numbers.
MXKERNELS_DEVICE u32 perm(u32 high, u32 low, u32 selectors) {
  return __builtin_amdgcn_perm(high, low, selectors);
}
MXKERNELS_DEVICE u32 upper_halves(u32 first, u32 second) { return perm(second, first, 0x07060302); }

MXKERNELS_DEVICE f32x2 bf16_pair(u32 bits) {
  return {bit_cast<float>(bits << 16), bit_cast<float>(bits & 0xFFFF0000U)};
}

// The result is NaN if `value` is.
MXKERNELS_DEVICE f32x4 maximum(f32x4 value, f32x4 floor) {
#if defined(__gfx950__)
  return __builtin_elementwise_maximum(value, floor);
#else
  return value < floor ? floor : value;
#endif
}

// Makes the workgroup's LDS writes visible to all its waves. Global loads stay in flight.
MXKERNELS_DEVICE void sync_workgroup() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// Does the same among the lanes of one wave. It binds only the compiler: LDS serves a wave in
// order.
MXKERNELS_DEVICE void sync_wave() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// A barrier for data loaded straight into LDS, which leaves the wave's newest `InFlight` global
// loads pending. The compiler may omit this wait, and a fence would wait for every load.
template <int InFlight>
MXKERNELS_DEVICE void sync_workgroup_leaving() {
  constexpr int ignore_exports = 0x70;
  asm volatile("" ::: "memory");
  __builtin_amdgcn_s_waitcnt((InFlight & 15) | ignore_exports | (InFlight >> 4) << 14);
  __builtin_amdgcn_s_barrier();
  asm volatile("" ::: "memory");
}

// Ends a loop whose loads may not all be used. The compiler would wait for each only when it wants
// the register, and by then the counter holds stores, which would wait for one another.
MXKERNELS_DEVICE void s_waitcnt_vmcnt0() {
  constexpr int only_global = 0x0F70;
  __builtin_amdgcn_s_waitcnt(only_global);
}

// Ends the wave without the builtin or a return: each further way out of a kernel costs flags and
// tests on all of its paths. To the compiler, this is no way out.
MXKERNELS_DEVICE void s_endpgm() { asm volatile("s_endpgm" ::: "memory"); }

}  // namespace MXKernels::detail::hip
