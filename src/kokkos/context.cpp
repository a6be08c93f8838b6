#include "context.hpp"

#include <string_view>

#include "MXKernels/detail/calls.hpp"
#include "MXKernels/detail/kokkos_versions.hpp"
#include "backends/hip/backend.hpp"
#include "core/tuned.hpp"

namespace MXKernels::detail {
namespace {

template <class Exec>
void describe(const Exec& exec, Context& context) {
  context.device = {
      .architecture = runs_on_host<Exec> ? host_architecture() : Architecture::other_device,
      .processors = static_cast<int>(exec.concurrency())};
}

#ifdef KOKKOS_ENABLE_CUDA
void describe(const Kokkos::Cuda& exec, Context& context) {
  const cudaDeviceProp& properties = exec.cuda_device_prop();
  const bool is_hopper = properties.major == 9 && properties.minor == 0;
  context.device = {.architecture = is_hopper ? Architecture::hopper : Architecture::other_device,
                    .processors = properties.multiProcessorCount};
  context.stream = exec.cuda_stream();
  context.device_id = exec.cuda_device();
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

void describe(const HipExecutionSpace& exec, Context& context) {
  const hipDeviceProp_t& properties = HipExecutionSpace::hip_device_prop();
  static const Architecture architecture = hip::has_tuned_code(exec.hip_device())
                                               ? amd_architecture(properties.gcnArchName)
                                               : Architecture::other_device;
  context.device = {.architecture = architecture, .processors = properties.multiProcessorCount};
  context.stream = exec.hip_stream();
  context.device_id = exec.hip_device();
}
#endif

}  // namespace

Context context_of(const Instance& instance) {
  Context context;
  context.instance = &instance;
  std::visit([&](const auto& exec) { describe(exec, context); }, instance.space);
  return context;
}

bool same_instance(const Instance& a, const Instance& b) {
  if (a.space.index() != b.space.index()) return false;
  const Context first = context_of(a);
  const Context second = context_of(b);
  // Two GPU instances may wrap one stream, and in Kokkos 3.4 nothing else tells them apart.
  if (first.stream != nullptr || second.stream != nullptr) {
    return first.stream == second.stream && first.device_id == second.device_id;
  }
  return std::visit(
      [&]<class Exec>(const Exec& exec) { return compare_equal(exec, std::get<Exec>(b.space)); },
      a.space);
}

Packing native_packing(const Instance& instance) {
  return tuned_backend(context_of(instance).device).native;
}

}  // namespace MXKernels::detail
