// Runs plans on the HIP runtime.
#include "backend.hpp"

#include <hip/hip_runtime_api.h>

#include "backends/gpu_runtime.hpp"
#include "entry_points.hpp"
#include "tables.hpp"
#include "target_probe.hpp"

namespace MXKernels::detail::hip {
namespace {

using Runtime = GpuRuntime<&hipGetDevice, &hipSetDevice, &hipGetLastError, &hipGetErrorString>;

const void* entry_point(const Launch& launch) {
  switch (launch.function) {
    case Function::tile_gemm:
      return tile_gemm_entry(launch.variant);
    case Function::large_gemm:
      return large_gemm_entry(launch.variant);
    case Function::general_gemm:
      return general_gemm_entry(launch.variant);
    case Function::sum_partials:
      return sum_partials_entry();
    case Function::sum_double_partials:
      return sum_double_partials_entry();
    case Function::convert:
      break;
  }
  return convert_entry(launch.variant);
}

void run(std::span<const Launch> launches, const Context& context) {
  const Runtime::DeviceScope scope(context.device_id);
  for (const Launch& launch : launches) {
    const auto [x, y, z] = launch.workgroups;
    auto parameters = launch.parameters();
    Runtime::check(hipLaunchKernel(entry_point(launch), dim3(x, y, z), dim3(launch.threads),
                                   parameters.data(), 0, static_cast<hipStream_t>(context.stream)),
                   "launch a kernel");
  }
}

}  // namespace

bool has_tuned_code(int device_id) {
  const Runtime::DeviceScope scope(device_id);
  hipFuncAttributes attributes{};
  Runtime::check(hipFuncGetAttributes(&attributes, target_probe_entry()),
                 "load code for this GPU (was Kokkos built for another?)");
  return attributes.maxThreadsPerBlock == probe_threads_in_tuned_code;
}

const Backend& backend() { return Tables<&run>::backend(); }

}  // namespace MXKernels::detail::hip
