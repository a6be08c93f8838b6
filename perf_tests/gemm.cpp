// The main job on the default execution space beside KokkosBlas::gemm, by the wall clock: one call
// and a fence at a time, on the same operands, so with warm caches. On a GPU, also the host's time
// for a call of the first shape.
#include <iostream>

#include "common/blas_baseline.hpp"
#include "common/summary.hpp"
#include "common/workload.hpp"
#include "support/device_present.hpp"

namespace MXKernels::perf {
namespace {

struct Nothing {
  KOKKOS_FUNCTION void operator()(int /*i*/) const {}
};

// What a call costs the calling thread, beside an empty launch. The queue never fills, and the
// fence is not timed.
void add_host_times(Summary& summary, const Workload& workload, const GemmOptions& call) {
  const Exec exec;
  const auto add = [&](const std::string& name, bool is_baseline, const auto& enqueue) {
    const auto body = [=](benchmark::State& state) {
      constexpr int calls = 200;
      while (state.KeepRunning()) {
        const Kokkos::Timer timer;
        for (int i = 0; i < calls; ++i) enqueue();
        state.SetIterationTime(timer.seconds() / calls);
        exec.fence();
      }
    };
    summary
        .add({.shape = workload.shape().name() + " host time",
              .kernel = name,
              .is_baseline = is_baseline},
             body, Summary::Clock::manual)
        ->Iterations(10);
  };
  add("gemm", false, [=] { workload.multiply(exec, call); });
  add("empty parallel_for", true,
      [=] { Kokkos::parallel_for(Kokkos::RangePolicy<Exec>(exec, 0, 1), Nothing{}); });
}

int run(const Options& options) {
  if (test::device_is_missing()) {
    std::cout << "skipped: this machine has no " << Exec::name() << " device\n";
    return skipped_status;
  }
  const Kokkos::ScopeGuard kokkos;
  const Exec exec;
  const Workspace workspace(exec);
  Summary summary;
  int status = 0;
  for (const Shape& shape : options.shapes) {
    const Workload workload(shape, options);
    for (const std::string& kernel : workload.kernels(options.kernel, workspace)) {
      // Where the library would choose this kernel, its choosing is timed too.
      const GemmOptions call{.workspace = workspace,
                             .kernel = options.kernel.empty() ? "" : kernel};
      if (!workload.passes_check(exec, {.workspace = workspace, .kernel = kernel})) {
        status = 1;
        continue;
      }
      summary.add({.shape = shape.name(), .kernel = kernel, .flop = shape.flop()},
                  [=](benchmark::State& state) {
                    while (state.KeepRunning()) {
                      workload.multiply(exec, call);
                      exec.fence();
                    }
                  });
    }
    add_blas_baseline(summary, shape.name(), workload);
    if (!detail::runs_on_host<Exec> && shape == options.shapes.front()) {
      add_host_times(summary, workload, {.workspace = workspace});
    }
  }
  std::cout << "Kokkos::" << Exec::name() << ", concurrency " << exec.concurrency() << '\n';
  summary.run();
  return status;
}

}  // namespace
}  // namespace MXKernels::perf

int main(int argc, char** argv) {
  return MXKernels::perf::run_main(argc, argv, {}, MXKernels::perf::run);
}
