// Thin wrappers over the PTX that sm_80 lacks, named after their instructions. wgmma has a file of
// its own.
#pragma once

#include "ptx.hpp"

namespace MXKernels::detail::cuda {

// Programmatic dependent launch. A kernel may start while earlier ones still run, and must touch
// no global memory that they use until it has waited for them.

// The loop never repeats. Without it, ptxas moves the wait above the arithmetic that precedes it.
__device__ inline void griddepcontrol_wait() {
  asm volatile(
      "{ .reg .pred never; .reg .b32 bytes;"
      "  mov.b32 bytes, %dynamic_smem_size; setp.eq.u32 never, bytes, 1;"
      "  again: griddepcontrol.wait; @never bra again; }" ::
          : "memory");
}

__device__ inline void griddepcontrol_launch_dependents() {
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
}

// The address and the size are multiples of 16.
__device__ inline void cp_async_bulk_prefetch_l2(const void* from, int bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes) : "memory");
}

// Word i of lanes 4g to 4g + 3 goes to the 16 bytes that lane 8i + g points to.
__device__ inline void stmatrix_x4(SharedAddress to, const uint4& words) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(to),
               "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
               : "memory");
}

// Makes this thread's stores to shared memory visible to wgmma and to bulk copies.
__device__ inline void fence_proxy_async() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Barriers in shared memory, and the bulk copies that complete on them.

// Each phase takes one arrival.
__device__ inline void mbarrier_init(SharedAddress barrier) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier) : "memory");
}

__device__ inline void mbarrier_wait_parity(SharedAddress barrier, Word parity) {
  asm volatile(
      "{ .reg .pred done;"
      "  retry: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
      "  @!done bra retry; }" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

// A whole warp calls this. It counts as one arrival, which takes effect when the bytes have landed.
__device__ inline void cp_async_bulk(SharedAddress to, const void* from, int bytes,
                                     SharedAddress barrier) {
  asm volatile(
      "{ .reg .pred one; elect.sync _|one, -1;"
      "  @one mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2;"
      "  @one cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
      "    [%0], [%1], %2, [%3]; }" ::"r"(to),
      "l"(from), "r"(bytes), "r"(barrier)
      : "memory");
}

__device__ inline Word cvt_f16x2_f32(float low, float high) {
  Word result;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(result) : "f"(high), "f"(low));
  return result;
}

// Rounds to nearest even. The first value goes to the lowest byte.
__device__ inline Word cvt_e4m3x4(float a, float b, float c, float d) {
  Word result;
  asm("{ .reg .b16 low, high;"
      "  cvt.rn.satfinite.e4m3x2.f32 low, %2, %1;"
      "  cvt.rn.satfinite.e4m3x2.f32 high, %4, %3;"
      "  mov.b32 %0, {low, high}; }"
      : "=r"(result)
      : "f"(a), "f"(b), "f"(c), "f"(d));
  return result;
}

// Clusters.

// The two halves of a meeting of all the cluster's threads. It orders no stores but those that
// set up barriers, so it does not wait for others to drain.

__device__ inline void barrier_cluster_arrive() {
  asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}

__device__ inline void barrier_cluster_wait() {
  asm volatile("barrier.cluster.wait;" ::: "memory");
}

// Sets up a barrier whose first phase ends when the cluster has sent it so many bytes.
__device__ inline void mbarrier_init_expect_tx(SharedAddress barrier, int bytes) {
  asm volatile(
      "{ .reg .pred one; elect.sync _|one, -1;"
      "  @one mbarrier.init.shared::cta.b64 [%0], 1;"
      "  bar.warp.sync -1;"  // or racecheck takes these two for different lanes' accesses
      "  @one mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
      "  fence.mbarrier_init.release.cluster; }" ::"r"(barrier),
      "r"(bytes)
      : "memory");
}

__device__ inline void mbarrier_wait_cluster(SharedAddress barrier) {
  asm volatile(
      "{ .reg .pred done;"
      "  retry: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%0], 0;"
      "  @!done bra retry; }" ::"r"(barrier)
      : "memory");
}

// The same place in the shared memory of the cluster's thread block `rank`.
__device__ inline SharedAddress mapa(int rank, SharedAddress address) {
  SharedAddress mapped;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address), "r"(rank));
  return mapped;
}

// Both addresses are from mapa, and in one other thread block.
__device__ inline void st_async_v4(SharedAddress to, const uint4& value, SharedAddress barrier) {
  asm volatile(
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32"
      "  [%0], {%1, %2, %3, %4}, [%5];" ::"r"(to),
      "r"(value.x), "r"(value.y), "r"(value.z), "r"(value.w), "r"(barrier)
      : "memory");
}

}  // namespace MXKernels::detail::cuda
