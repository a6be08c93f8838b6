// Launches a kernel directly on CUDA's or HIP's runtime. Kokkos's launch is not fit to capture in a
// graph: its first may copy to the device and wait, and 3.4 reuses the memory of HIP's arguments.
#pragma once

#include <Kokkos_Core.hpp>

#include "backends/backend.hpp"
#include "backends/gpu_runtime.hpp"

#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
#define MXKERNELS_LAUNCHES_DIRECTLY

namespace MXKernels::detail::portable {

template <class... Arguments>
void launch_kernel(void (*kernel)(Arguments...), Index blocks, int threads, const Context& context,
                   std::type_identity_t<Arguments>... arguments) {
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
  const Runtime::DeviceScope scope(context.device_id);
  void* addresses[] = {&arguments...};
  Runtime::check(launch(reinterpret_cast<const void*>(kernel), dim3(blocks), dim3(threads),
                        addresses, 0, static_cast<Stream>(context.stream)),
                 "launch a portable kernel");
}

}  // namespace MXKernels::detail::portable
#endif
