// Thin named wrappers over the PTX that the kernels use, wgmma apart.
#pragma once

#include <cstdint>

namespace MXKernels::detail::cuda {

using Word = std::uint32_t;
using SharedAddress = std::uint32_t;

__device__ inline SharedAddress shared_address(const void* pointer) {
  return static_cast<SharedAddress>(__cvta_generic_to_shared(pointer));
}

__device__ inline int bit_width(int value) { return 32 - __clz(value); }

__device__ inline int from_lane(int lane, int value) { return __shfl_sync(~0U, value, lane); }

// Tells the compiler that all lanes hold one value, which can then live in a uniform register.
__device__ inline int warp_uniform(unsigned value) { return from_lane(0, static_cast<int>(value)); }

// Of this lane's value and those of all lower lanes.
__device__ inline int sum_through_lane(int value) {
#pragma unroll
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    const int lower = __shfl_up_sync(~0U, value, distance);
    if (threadIdx.x % 32 >= distance) value += lower;
  }
  return value;
}

__device__ inline void idle_for(Word cycles) {
  const auto start = static_cast<Word>(clock());
  while (static_cast<Word>(clock()) - start < cycles) {
  }
}

// Has a value computed here, and not where it is first needed. Before the wait below, that is free.
__device__ inline void settle(Word& value) { asm volatile("" : "+r"(value)); }

__device__ inline void settle(uint4& value) {
  asm volatile("" : "+r"(value.x), "+r"(value.y), "+r"(value.z), "+r"(value.w));
}

template <class Pointee>
__device__ inline void settle(Pointee*& pointer) {
  asm volatile("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
}

// Programmatic dependent launch. A kernel may start while earlier ones still run, and must touch
// no global memory that they use until it has waited for them.

// The loop never repeats. Without it, ptxas moves the wait above the arithmetic that precedes it.
__device__ inline void wait_for_earlier_kernels() {
  asm volatile(
      "{ .reg .pred never; .reg .b32 bytes;"
      "  mov.b32 bytes, %dynamic_smem_size; setp.eq.u32 never, bytes, 1;"
      "  again: griddepcontrol.wait; @never bra again; }" ::
          : "memory");
}

__device__ inline void let_next_kernel_start() {
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
}

// These loads stay where they are written. The compiler may move a plain one down to its first use,
// or above the wait if it takes the memory for read-only.

// Zeros if it is not `wanted`.
__device__ inline uint4 load_global(const void* from, bool wanted) {
  uint4 value{};
  asm volatile(
      "{ .reg .pred wanted; setp.ne.u32 wanted, %5, 0;"
      "  @wanted ld.global.v4.b32 {%0, %1, %2, %3}, [%4]; }"
      : "+r"(value.x), "+r"(value.y), "+r"(value.z), "+r"(value.w)
      : "l"(from), "r"(Word{wanted})
      : "memory");
  return value;
}

__device__ inline std::uint64_t load_global_eight(const void* from, bool wanted) {
  std::uint64_t value = 0;
  asm volatile("{ .reg .pred wanted; setp.ne.u32 wanted, %2, 0; @wanted ld.global.b64 %0, [%1]; }"
               : "+l"(value)
               : "l"(from), "r"(Word{wanted})
               : "memory");
  return value;
}

__device__ inline Word load_global_word(const void* from) {
  Word value;
  asm volatile("ld.global.u32 %0, [%1];" : "=r"(value) : "l"(from) : "memory");
  return value;
}

__device__ inline Word load_global_half(const void* from) {
  Word value;
  asm volatile("ld.global.u16 %0, [%1];" : "=r"(value) : "l"(from) : "memory");
  return value;
}

// The address and the size are multiples of 16.
__device__ inline void prefetch_to_l2(const void* from, int bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes) : "memory");
}

// Shared memory.

__device__ inline uint4 load_shared(SharedAddress from) {
  uint4 value;
  asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
               : "r"(from)
               : "memory");
  return value;
}

__device__ inline float2 load_shared_floats(SharedAddress from) {
  float2 value;
  asm volatile("ld.shared.v2.f32 {%0, %1}, [%2];"
               : "=f"(value.x), "=f"(value.y)
               : "r"(from)
               : "memory");
  return value;
}

__device__ inline Word load_shared_byte(SharedAddress from) {
  Word value;
  asm volatile("ld.shared.u8 %0, [%1];" : "=r"(value) : "r"(from) : "memory");
  return value;
}

__device__ inline void store_shared(SharedAddress to, const uint4& value) {
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(value.x), "r"(value.y),
               "r"(value.z), "r"(value.w)
               : "memory");
}

// Word i of lanes 4g to 4g + 3 goes to the 16 bytes that lane 8i + g points to.
__device__ inline void store_matrices(SharedAddress to, const uint4& words) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(to),
               "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
               : "memory");
}

__device__ inline void store_shared_word(SharedAddress to, Word value) {
  asm volatile("st.shared.b32 [%0], %1;" ::"r"(to), "r"(value) : "memory");
}

__device__ inline void store_shared_byte(SharedAddress to, Word value) {
  asm volatile("st.shared.u8 [%0], %1;" ::"r"(to), "r"(value) : "memory");
}

// Makes this thread's stores to shared memory visible to wgmma and to bulk copies.
__device__ inline void publish_to_async_proxy() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// One thread's asynchronous copies. One that is not `wanted` reads nothing and writes zeros.

__device__ inline void copy_16_async(SharedAddress to, const void* from, bool wanted) {
  asm volatile(
      "{ .reg .pred skip; setp.eq.u32 skip, %2, 0;"
      "  cp.async.cg.shared.global [%0], [%1], 16, skip; }" ::"r"(to),
      "l"(from), "r"(Word{wanted})
      : "memory");
}

__device__ inline void copy_4_async(SharedAddress to, const void* from, bool wanted) {
  asm volatile(
      "{ .reg .pred skip; setp.eq.u32 skip, %2, 0;"
      "  cp.async.ca.shared.global [%0], [%1], 4, skip; }" ::"r"(to),
      "l"(from), "r"(Word{wanted})
      : "memory");
}

__device__ inline void close_copy_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int Pending>
__device__ inline void wait_for_copy_groups() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// Barriers in shared memory, and the bulk copies that complete on them.

// Each phase takes one arrival.
__device__ inline void init_barrier(SharedAddress barrier) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier) : "memory");
}

// Counts modulo `period`, and returns the value before.
__device__ inline Word count_at(SharedAddress counter, int period) {
  Word before;
  asm volatile("atom.shared.inc.u32 %0, [%1], %2;"
               : "=r"(before)
               : "r"(counter), "r"(period - 1)
               : "memory");
  return before;
}

__device__ inline void wait_at(SharedAddress barrier, Word parity) {
  asm volatile(
      "{ .reg .pred done;"
      "  retry: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
      "  @!done bra retry; }" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

// A whole warp calls this. It counts as one arrival, which takes effect when the bytes have landed.
__device__ inline void copy_bulk(SharedAddress to, const void* from, int bytes,
                                 SharedAddress barrier) {
  asm volatile(
      "{ .reg .pred one; elect.sync _|one, -1;"
      "  @one mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2;"
      "  @one cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
      "    [%0], [%1], %2, [%3]; }" ::"r"(to),
      "l"(from), "r"(bytes), "r"(barrier)
      : "memory");
}

// Clusters.

// The two halves of a meeting of all the cluster's threads. It orders no stores but those that
// set up barriers, so it does not wait for others to drain.

__device__ inline void arrive_in_cluster() {
  asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}

__device__ inline void wait_for_cluster() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// Sets up a barrier whose first phase ends when the cluster has sent it so many bytes.
__device__ inline void expect_from_cluster(SharedAddress barrier, int bytes) {
  asm volatile(
      "{ .reg .pred one; elect.sync _|one, -1;"
      "  @one mbarrier.init.shared::cta.b64 [%0], 1;"
      "  bar.warp.sync -1;"  // or racecheck takes these two for different lanes' accesses
      "  @one mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
      "  fence.mbarrier_init.release.cluster; }" ::"r"(barrier),
      "r"(bytes)
      : "memory");
}

__device__ inline void wait_for_bytes_from_cluster(SharedAddress barrier) {
  asm volatile(
      "{ .reg .pred done;"
      "  retry: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%0], 0;"
      "  @!done bra retry; }" ::"r"(barrier)
      : "memory");
}

// The same place in the shared memory of the cluster's thread block `rank`.
__device__ inline SharedAddress in_block(int rank, SharedAddress address) {
  SharedAddress mapped;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address), "r"(rank));
  return mapped;
}

// Both addresses are from in_block, and in one other thread block.
__device__ inline void send_to_block(SharedAddress to, const uint4& value, SharedAddress barrier) {
  asm volatile(
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32"
      "  [%0], {%1, %2, %3, %4}, [%5];" ::"r"(to),
      "r"(value.x), "r"(value.y), "r"(value.z), "r"(value.w), "r"(barrier)
      : "memory");
}

// Arithmetic on two bfloat16 in a word. It rounds to nearest even and keeps subnormals.

__device__ inline Word multiply_pairs(Word a, Word b) {
  Word result;
  asm("mul.rn.bf16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
}

__device__ inline Word multiply_add_pairs(Word a, Word b, Word c) {
  Word result;
  asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
  return result;
}

// NaN if either operand is NaN.
__device__ inline Word larger_of_pairs(Word a, Word b) {
  Word result;
  asm("max.NaN.bf16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
}

// These two give the product of the signs, and NaN if either operand is NaN.

__device__ inline Word larger_magnitudes(Word a, Word b) {
  Word result;
  asm("max.NaN.xorsign.abs.bf16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
}

__device__ inline Word smaller_magnitudes(Word a, Word b) {
  Word result;
  asm("min.NaN.xorsign.abs.bf16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
}

__device__ inline Word round_to_pair(float low, float high) {
  Word result;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(result) : "f"(high), "f"(low));
  return result;
}

__device__ inline Word low_halves(Word a, Word b) { return __byte_perm(a, b, 0x5410); }
__device__ inline Word high_halves(Word a, Word b) { return __byte_perm(a, b, 0x7632); }

}  // namespace MXKernels::detail::cuda
