#include "platform.hpp"

#include <string_view>

#include "MXKernels/detail/calls.hpp"
#include "MXKernels/detail/kokkos_versions.hpp"
#include "backends/cuda/backend.hpp"
#include "backends/hip/backend.hpp"
#include "backends/portable/backend.hpp"
#include "host_threads.hpp"

namespace MXKernels::detail {
namespace {

Platform untuned_device(int processors) {
  Platform platform{
      .context = {}, .tuned = &no_tuned_kernels, .portable = &portable::device_backend()};
  platform.context.device = {.architecture = Architecture::other_device, .processors = processors};
  return platform;
}

template <class Exec>
Platform describe(const Exec& exec) {
  const auto processors = static_cast<int>(exec.concurrency());
  Platform platform = runs_on_host<Exec> ? host_platform() : untuned_device(processors);
  platform.context.device.processors = processors;
  platform.context.run_tasks = run_tasks;
  return platform;
}

#ifdef KOKKOS_ENABLE_CUDA
Platform describe(const Kokkos::Cuda& exec) {
  const cudaDeviceProp& properties = exec.cuda_device_prop();
  Platform platform = untuned_device(properties.multiProcessorCount);
  if (properties.major >= 8) {
    const bool is_hopper = properties.major == 9 && properties.minor == 0;
    platform.context.device.architecture = is_hopper ? Architecture::hopper : Architecture::ampere;
    platform.tuned = &cuda::backend();
  }
  platform.context.stream = exec.cuda_stream();
  platform.context.device_id = exec.cuda_device();
  return platform;
}
#endif

#ifdef KOKKOS_ENABLE_HIP
// The runtime's name is like "gfx950:sramecc+:xnack-".
Architecture amd_architecture(std::string_view name) {
  const std::string_view processor = name.substr(0, name.find(':'));
  if (processor == "gfx950") return Architecture::gfx950;
  if (processor == "gfx942") return Architecture::gfx942;
  if (processor == "gfx90a") return Architecture::gfx90a;
  return Architecture::other_device;
}

Platform describe(const HipExecutionSpace& exec) {
  const hipDeviceProp_t& properties = HipExecutionSpace::hip_device_prop();
  Platform platform = untuned_device(properties.multiProcessorCount);
  static const Architecture architecture = hip::has_tuned_code(exec.hip_device())
                                               ? amd_architecture(properties.gcnArchName)
                                               : Architecture::other_device;
  if (architecture != Architecture::other_device) {
    platform.context.device.architecture = architecture;
    platform.tuned = &hip::backend();
  }
  platform.context.stream = exec.hip_stream();
  platform.context.device_id = exec.hip_device();
  return platform;
}
#endif

}  // namespace

Platform platform_of(const Instance& instance) {
  Platform platform = std::visit([](const auto& exec) { return describe(exec); }, instance.space);
  platform.context.instance = &instance;
  return platform;
}

bool same_instance(const Instance& a, const Instance& b) {
  if (a.space.index() != b.space.index()) return false;
  const Context first = platform_of(a).context;
  const Context second = platform_of(b).context;
  // Two GPU instances may wrap one stream, and in Kokkos 3.4 nothing else tells them apart.
  if (first.stream != nullptr || second.stream != nullptr) {
    return first.stream == second.stream && first.device_id == second.device_id;
  }
  return std::visit(
      [&]<class Exec>(const Exec& exec) { return compare_equal(exec, std::get<Exec>(b.space)); },
      a.space);
}

Packing native_packing(const Instance& instance) { return platform_of(instance).tuned->native; }

}  // namespace MXKernels::detail
