// Times one call at a time on an AMD GPU, as GPU MODE's MXFP4 contest did: caches flushed, then two
// events round the call. An empty kernel under the same timer is the baseline, since most of each
// figure is that floor.
#include <hip/hip_runtime.h>

#include <iostream>
#include <memory>
#include <stdexcept>

#include "common/summary.hpp"
#include "common/workload.hpp"
#include "support/device_present.hpp"

namespace MXKernels::perf {
namespace {

__global__ void empty_kernel() {}

void check(hipError_t status) {
  if (status != hipSuccess) throw std::runtime_error(hipGetErrorString(status));
}

class ColdTimer {
 public:
  explicit ColdTimer(hipStream_t stream) : stream_(stream) {}

  // The flush is still running while the host enqueues the call, which hides the host's time.
  double seconds(const std::function<void()>& call) const {
    check(hipMemsetAsync(flushed_.data(), 1, flushed_.size(), stream_));
    check(hipEventRecord(start_.get(), stream_));
    call();
    check(hipEventRecord(stop_.get(), stream_));
    check(hipEventSynchronize(stop_.get()));
    float milliseconds = 0;
    check(hipEventElapsedTime(&milliseconds, start_.get(), stop_.get()));
    return milliseconds / 1000.0;
  }

 private:
  using Event = std::shared_ptr<std::remove_pointer_t<hipEvent_t>>;

  static Event make_event() {
    hipEvent_t event = nullptr;
    check(hipEventCreate(&event));
    return {event, [](hipEvent_t done) { static_cast<void>(hipEventDestroy(done)); }};
  }

  // Sixteen times an MI355X's last-level cache.
  static constexpr std::size_t flushed_bytes = std::size_t{4} << 30;

  hipStream_t stream_;
  Kokkos::View<char*> flushed_{Kokkos::view_alloc(Kokkos::WithoutInitializing, "flushed"),
                               flushed_bytes};
  Event start_ = make_event();
  Event stop_ = make_event();
};

int run(const Options& options) {
  if (test::device_is_missing()) {
    std::cout << "skipped: this machine has no AMD GPU\n";
    return skipped_status;
  }
  const Kokkos::ScopeGuard kokkos;
  const Exec exec;
  const Workspace workspace(exec);
  const ColdTimer timer(exec.hip_stream());
  Summary summary;
  int status = 0;
  const auto add = [&](const Entry& entry, const std::function<void()>& call) {
    const auto body = [&timer, call](benchmark::State& state) {
      while (state.KeepRunning()) state.SetIterationTime(timer.seconds(call));
    };
    summary.add(entry, body, Summary::Clock::manual)->Iterations(20);
  };
  const auto launch_empty_kernel = [stream = exec.hip_stream()] {
    check(hipLaunchKernel(reinterpret_cast<const void*>(&empty_kernel), dim3(1), dim3(64), nullptr,
                          0, stream));
  };
  launch_empty_kernel();  // loads its code

  for (const Shape& shape : options.shapes) {
    const Workload workload(shape, options);
    for (const std::string& kernel : workload.kernels(options.kernel, workspace)) {
      const GemmOptions call{.workspace = workspace, .kernel = kernel};
      if (!workload.passes_check(exec, call)) {
        status = 1;
        continue;
      }
      add({.shape = shape.name(), .kernel = kernel, .flop = shape.flop()},
          [=] { workload.multiply(exec, call); });
    }
    add({.shape = shape.name(), .kernel = "empty kernel", .is_baseline = true},
        launch_empty_kernel);
  }
  const hipDeviceProp_t& properties = Exec::hip_device_prop();
  std::cout << properties.name << " (" << properties.gcnArchName << "), "
            << properties.multiProcessorCount << " compute units; cold caches, GPU events\n";
  // For scripts/amd-fit. The architecture's name goes on with its features, after a colon.
  const std::string architecture = properties.gcnArchName;
  benchmark::AddCustomContext("gpu", architecture.substr(0, architecture.find(':')));
  benchmark::AddCustomContext("compute_units", std::to_string(properties.multiProcessorCount));
  summary.run();
  return status;
}

}  // namespace
}  // namespace MXKernels::perf

int main(int argc, char** argv) {
  return MXKernels::perf::run_main(argc, argv, {}, MXKernels::perf::run);
}
