#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>

namespace MXKernels::perf {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
  }
}

inline std::shared_ptr<std::byte> device_bytes(std::size_t count) {
  void* data = nullptr;
  check(cudaMalloc(&data, count));
  return {static_cast<std::byte*>(data), cudaFree};
}

}  // namespace MXKernels::perf
