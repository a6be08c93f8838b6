#include "host_instance.hpp"

#include "MXKernels/detail/instance.hpp"
#include "backends/x86/backend.hpp"
#include "kokkos/host_threads.hpp"
#include "support/kokkos_runtime.hpp"

namespace MXKernels::test {

void X86::SetUp() {
  if (x86::detect_architecture() == Architecture::other_host) GTEST_SKIP() << "no AVX2 and FMA";
  if (!start_kokkos()) GTEST_SKIP() << "Kokkos cannot start without its GPU";
  instance_ = std::make_shared<Instance>(Instance{Kokkos::DefaultHostExecutionSpace{}});
}

Context X86::context_with(int threads) const {
  return {.device = {.architecture = x86::detect_architecture(), .processors = threads},
          .scratch = {},
          .instance = instance_.get(),
          .run_tasks = run_tasks};
}

int X86::real_threads() { return Kokkos::DefaultHostExecutionSpace{}.concurrency(); }

int X86::parallel_regions_in(const std::function<void()>& call) {
  namespace tools = Kokkos::Tools::Experimental;
  static int count = 0;
  count = 0;
  tools::set_begin_parallel_for_callback(
      [](const char*, std::uint32_t, std::uint64_t*) { ++count; });
  call();
  tools::set_begin_parallel_for_callback(nullptr);
  return count;
}

}  // namespace MXKernels::test
