// Launches a kernel on the caller's stream and device, without waiting or allocating.
#pragma once

#include <cuda_runtime.h>

#include "backends/backend.hpp"
#include "backends/cuda/sm90_tiling.hpp"
#include "runtime.hpp"

namespace MXKernels::detail::cuda {

struct LaunchShape {
  dim3 grid;
  dim3 block;
  int cluster_size = 1;
  int shared_bytes = 0;
};

// The kernel may start before earlier ones end, so it must call griddepcontrol_wait.
template <class... Arguments>
void launch(void (*kernel)(Arguments...), const LaunchShape& shape, const Context& context,
            const Arguments&... arguments) {
  const Runtime::DeviceScope scope(context.device_id);
  if (shape.shared_bytes > 48 * 1024) {
    // Always the same value, as other threads may be launching the same kernel.
    Runtime::check(
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, max_shared_bytes),
        "give a Hopper kernel its shared memory");
  }
  cudaLaunchAttribute attributes[2] = {};
  attributes[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attributes[0].val.programmaticStreamSerializationAllowed = 1;
  attributes[1].id = cudaLaunchAttributeClusterDimension;
  attributes[1].val.clusterDim = {1, static_cast<unsigned>(shape.cluster_size), 1};
  const cudaLaunchConfig_t config{.gridDim = shape.grid,
                                  .blockDim = shape.block,
                                  .dynamicSmemBytes = static_cast<std::size_t>(shape.shared_bytes),
                                  .stream = static_cast<cudaStream_t>(context.stream),
                                  .attrs = attributes,
                                  .numAttrs = shape.cluster_size > 1 ? 2U : 1U};
  Runtime::check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a Hopper kernel");
}

}  // namespace MXKernels::detail::cuda
