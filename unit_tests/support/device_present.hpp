#pragma once

#include <Kokkos_Core.hpp>

namespace MXKernels::test {

// Whether Kokkos was built for a GPU that this machine lacks; Kokkos::initialize would then throw.
inline bool device_is_missing() {
  [[maybe_unused]] int count = 0;
#if defined(KOKKOS_ENABLE_CUDA)
  return cudaGetDeviceCount(&count) != cudaSuccess || count == 0;
#elif defined(KOKKOS_ENABLE_HIP)
  return hipGetDeviceCount(&count) != hipSuccess || count == 0;
#else
  return false;
#endif
}

}  // namespace MXKernels::test
