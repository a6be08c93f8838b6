// For each execution space that has a vendor's BLAS, KokkosBlas::gemm on the caller's instance.
#pragma once

#include <KokkosBlas3_gemm.hpp>
#include <mutex>
#include <stdexcept>

#include "MXKernels/detail/instance.hpp"
#include "MXKernels/detail/kokkos_versions.hpp"
#include "backends/default_arithmetic.hpp"

namespace MXKernels::detail::blas {

template <class Exec>
struct Vendor {
  static constexpr bool exists = false;
  static bool serves(const Exec& /*exec*/) { return false; }
};

#ifdef KOKKOSKERNELS_ENABLE_TPL_BLAS
// A host's BLAS has threads of its own, and knows no instances.
template <class Exec>
  requires runs_on_host<Exec>
struct Vendor<Exec> {
  static constexpr bool exists = true;
  static bool serves(const Exec& /*exec*/) { return true; }

  template <class... Arguments>
  static void gemm(const Exec& /*exec*/, const Arguments&... arguments) {
    const DefaultArithmetic arithmetic;
    KokkosBlas::gemm(arguments...);
  }
};
#endif

// Kokkos Kernels has one handle, on the default GPU, and sets its stream for each call.
inline std::mutex handle_mutex;

#ifdef KOKKOSKERNELS_ENABLE_TPL_CUBLAS
template <>
struct Vendor<Kokkos::Cuda> {
  static constexpr bool exists = true;
  static bool serves(const Kokkos::Cuda& exec) {
    return exec.cuda_device() == Kokkos::Cuda{}.cuda_device();
  }

  template <class... Arguments>
  static void gemm(const Kokkos::Cuda& exec, const Arguments&... arguments) {
    const std::lock_guard lock(handle_mutex);
    if constexpr (requires { KokkosBlas::gemm(exec, arguments...); }) {
      KokkosBlas::gemm(exec, arguments...);
    } else {
      set_stream(exec.cuda_stream());  // Kokkos Kernels 3.4 takes no instance
      KokkosBlas::gemm(arguments...);
      set_stream(nullptr);
    }
  }

  static void set_stream(cudaStream_t stream) {
    const cublasHandle_t handle = KokkosBlas::Impl::CudaBlasSingleton::singleton().handle;
    if (cublasSetStream(handle, stream) != CUBLAS_STATUS_SUCCESS) {
      throw std::runtime_error("MXKernels: cuBLAS refused the instance's stream");
    }
  }
};
#endif

#ifdef KOKKOSKERNELS_ENABLE_TPL_ROCBLAS
template <>
struct Vendor<HipExecutionSpace> {
  static constexpr bool exists = true;
  static bool serves(const HipExecutionSpace& exec) {
    return exec.hip_device() == HipExecutionSpace{}.hip_device();
  }

  template <class... Arguments>
  static void gemm(const HipExecutionSpace& exec, const Arguments&... arguments) {
    const std::lock_guard lock(handle_mutex);
    KokkosBlas::gemm(exec, arguments...);
  }
};
#endif

}  // namespace MXKernels::detail::blas
