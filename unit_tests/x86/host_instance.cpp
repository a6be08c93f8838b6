#include "host_instance.hpp"

#include "backends/instance.hpp"
#include "backends/x86/backend.hpp"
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
          .instance = instance_.get()};
}

}  // namespace MXKernels::test
