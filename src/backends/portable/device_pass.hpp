// Launches a pass's work items on a device.
#pragma once

#include <Kokkos_Core.hpp>

#include "backends/backend.hpp"
#include "backends/gpu_runtime.hpp"
#include "passes.hpp"

namespace MXKernels::detail::portable {

// Kokkos 3.4 counts a launch's threads in 32 bits, and hangs beyond that. HIP counts them so too.
inline constexpr Index max_launch_items = Index{1} << 30;

#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
// A pass stands beside tuned kernels, so it must be fit to capture in a graph. Kokkos's launch is
// not: its first may copy to the device and wait, and 3.4 reuses the memory of HIP's arguments.

template <class Problem>
__global__ void run_items(const Problem problem, Index first, Index end) {
  const Index item = first + Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (item < end) run(problem, item);
}

template <class Exec, class Problem>
void launch_items(const Exec& /*exec*/, Problem problem, Interval items, const Context& context) {
#ifdef KOKKOS_ENABLE_CUDA
  using Runtime = GpuRuntime<cudaGetDevice, cudaSetDevice, cudaGetLastError, cudaGetErrorString>;
  using Stream = cudaStream_t;
  constexpr cudaError_t (*launch)(const void*, dim3, dim3, void**, size_t, Stream) =
      cudaLaunchKernel;
#else
  using Runtime = GpuRuntime<hipGetDevice, hipSetDevice, hipGetLastError, hipGetErrorString>;
  using Stream = hipStream_t;
  constexpr hipError_t (*launch)(const void*, dim3, dim3, void**, size_t, Stream) = hipLaunchKernel;
#endif
  constexpr int threads = 128;
  const Runtime::DeviceScope scope(context.device_id);
  void* arguments[] = {&problem, &items.begin, &items.end};
  Runtime::check(launch(reinterpret_cast<const void*>(&run_items<Problem>),
                        dim3(ceil_div(items.size(), threads)), dim3(threads), arguments, 0,
                        static_cast<Stream>(context.stream)),
                 "launch a portable pass");
}
#else
template <class Exec, class Problem>
void launch_items(const Exec& exec, const Problem& problem, Interval items,
                  const Context& /*context*/) {
  Kokkos::parallel_for(
      "MXKernels::item",
      Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>>(exec, items.begin, items.end),
      KOKKOS_LAMBDA(Index item) { run(problem, item); });
}
#endif

template <class Exec, class Problem>
void run_on_device(const Exec& exec, const Problem& problem, const Context& context) {
  const Index items = count(problem);
  for (Index first = 0; first < items; first += max_launch_items) {
    launch_items(exec, problem, {first, smaller(first + max_launch_items, items)}, context);
  }
}

}  // namespace MXKernels::detail::portable
