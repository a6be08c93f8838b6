// Runs plans on the HIP runtime.
#include "backend.hpp"

#include <hip/hip_runtime_api.h>

#include <stdexcept>
#include <string>

#include "backends/device_scope.hpp"
#include "entry_points.hpp"
#include "tables.hpp"
#include "target_probe.hpp"

namespace MXKernels::detail::hip {
namespace {

void check(hipError_t status, const char* action) {
  if (status == hipSuccess) return;
  static_cast<void>(hipGetLastError());  // so that the caller's next check does not see it again
  throw std::runtime_error(std::string("MXKernels: could not ") + action + ": " +
                           hipGetErrorString(status));
}

using HipDeviceScope = DeviceScope<&hipGetDevice, &hipSetDevice, &check>;

const void* entry_point(const Launch& launch) {
  switch (launch.function) {
    case Function::tile_gemm:
      return tile_gemm_entry(launch.variant);
    case Function::large_gemm:
      return large_gemm_entry(launch.variant);
    case Function::sum_partials:
      return sum_partials_entry();
    case Function::convert:
      break;
  }
  return convert_entry(launch.variant);
}

void run(std::span<const Launch> launches, const Context& context) {
  const HipDeviceScope scope(context.device_id);
  for (const Launch& launch : launches) {
    const auto [x, y, z] = launch.workgroups;
    auto parameters = launch.parameters();
    check(hipLaunchKernel(entry_point(launch), dim3(x, y, z), dim3(launch.threads),
                          parameters.data(), 0, static_cast<hipStream_t>(context.stream)),
          "launch a kernel");
  }
}

}  // namespace

bool has_tuned_code(int device_id) {
  const HipDeviceScope scope(device_id);
  hipFuncAttributes attributes{};
  check(hipFuncGetAttributes(&attributes, target_probe_entry()),
        "load code for this GPU (was Kokkos built for another?)");
  return attributes.maxThreadsPerBlock == probe_threads_in_tuned_code;
}

const Backend& backend() { return Tables<&run>::backend(); }

}  // namespace MXKernels::detail::hip
