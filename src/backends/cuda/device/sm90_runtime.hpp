// Launches a kernel on the caller's stream and device, without waiting or allocating.
#pragma once

#include <cuda_runtime.h>

#include <atomic>
#include <cstdint>

#include "backends/backend.hpp"
#include "backends/cuda/sm90_launch.hpp"
#include "runtime.hpp"

namespace MXKernels::detail::cuda {

struct LaunchShape {
  dim3 grid;
  dim3 block;
  int cluster_size = 1;
  int shared_bytes = 0;
};

// Lets a kernel have all of the current GPU's shared memory. The runtime hears of it once for each
// of the first 64 GPUs.
template <auto kernel>
void allow_shared_memory(int device_id) {
  static std::atomic<std::uint64_t> allowed_devices = 0;
  const std::uint64_t device = device_id < 64 ? std::uint64_t{1} << device_id : 0;
  if ((allowed_devices.load() & device) != 0) return;
  Runtime::check(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, max_shared_bytes),
      "give a Hopper kernel its shared memory");
  allowed_devices |= device;
}

// The kernel may start before earlier ones end, so it must call griddepcontrol_wait.
template <auto kernel, class... Arguments>
void launch(const LaunchShape& shape, const Context& context, const Arguments&... arguments) {
  const Runtime::DeviceScope scope(context.device_id);
  if (shape.shared_bytes > 48 * 1024) allow_shared_memory<kernel>(context.device_id);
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
  const cudaError_t status = cudaLaunchKernelEx(&config, kernel, arguments...);
  if (shape.cluster_size > 1 &&
      (status == cudaErrorInvalidClusterSize || status == cudaErrorLaunchOutOfResources)) {
    static_cast<void>(cudaGetLastError());
    throw ClusterRefused(shape.cluster_size);
  }
  Runtime::check(status, "launch a Hopper kernel");
}

}  // namespace MXKernels::detail::cuda
