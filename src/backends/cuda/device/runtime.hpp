#pragma once

#include <cuda_runtime.h>

#include "backends/gpu_runtime.hpp"

namespace MXKernels::detail::cuda {

using Runtime = GpuRuntime<cudaGetDevice, cudaSetDevice, cudaGetLastError, cudaGetErrorString>;

}  // namespace MXKernels::detail::cuda
