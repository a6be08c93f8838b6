#include "platform.hpp"

#include <map>
#include <mutex>
#include <string_view>

#include "MXKernels/detail/calls.hpp"
#include "MXKernels/detail/kokkos_versions.hpp"
#include "backends/cuda/backend.hpp"
#include "backends/gpu_runtime.hpp"
#include "backends/hip/backend.hpp"
#include "backends/portable/backend.hpp"
#include "host_threads.hpp"

namespace MXKernels::detail {
namespace {

[[maybe_unused]] Platform device_platform(const Device& device, const Backend& tuned) {
  const bool is_tuned = device.architecture != Architecture::other_device;
  return {.context = {.device = device, .scratch = {}},
          .tuned = is_tuned ? &tuned : &no_tuned_kernels,
          .portable = &portable::device_backend()};
}

template <class Exec>
Platform describe(const Exec& exec) {
  const auto threads = static_cast<int>(exec.concurrency());
  if constexpr (runs_on_host<Exec>) {
    Platform platform = host_platform();
    platform.context.device.processors = threads;
    platform.context.run_tasks = run_tasks;
    return platform;
  } else {
    // Kokkos counts no processors, and a GPU's each hold about 2048 threads.
    return device_platform(
        {.architecture = Architecture::other_device, .processors = larger(threads / 2048, 1)},
        no_tuned_kernels);
  }
}

#ifdef KOKKOS_ENABLE_CUDA
Device query_gpu(int id) {
  using Runtime = GpuRuntime<cudaGetDevice, cudaSetDevice, cudaGetLastError, cudaGetErrorString>;
  const auto attribute = [&](cudaDeviceAttr name) {
    int value = 0;
    Runtime::check(cudaDeviceGetAttribute(&value, name, id), "describe the instance's GPU");
    return value;
  };
  const int capability = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                         attribute(cudaDevAttrComputeCapabilityMinor);
  Device device{.architecture = Architecture::other_device,
                .processors = attribute(cudaDevAttrMultiProcessorCount)};
  if (capability >= 80) {
    device.architecture = capability == 90 ? Architecture::hopper : Architecture::ampere;
  }
  return device;
}

Platform describe(const Kokkos::Cuda& exec) {
  Platform platform = device_platform(describe_gpu(exec.cuda_device()), cuda::backend());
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

Device query_gpu(int id) {
  using Runtime = GpuRuntime<hipGetDevice, hipSetDevice, hipGetLastError, hipGetErrorString>;
  hipDeviceProp_t properties{};
  Runtime::check(hipGetDeviceProperties(&properties, id), "describe the instance's GPU");
  return {.architecture = hip::has_tuned_code(id) ? amd_architecture(properties.gcnArchName)
                                                  : Architecture::other_device,
          .processors = properties.multiProcessorCount};
}

Platform describe(const HipExecutionSpace& exec) {
  Platform platform = device_platform(describe_gpu(exec.hip_device()), hip::backend());
  platform.context.stream = exec.hip_stream();
  platform.context.device_id = exec.hip_device();
  return platform;
}
#endif

}  // namespace

#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
// Kokkos's own properties will not do: they are the default GPU's, whichever an instance uses.
Device describe_gpu(int id) {
  static std::mutex mutex;
  static std::map<int, Device> known;
  const std::lock_guard lock(mutex);
  const auto found = known.find(id);
  return found != known.end() ? found->second : known.emplace(id, query_gpu(id)).first->second;
}
#endif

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
