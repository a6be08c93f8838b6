#include "MXKernels/detail/instance.hpp"
#include "backend.hpp"
#include "device_gemm.hpp"
#include "device_pass.hpp"
#include "tables.hpp"

namespace MXKernels::detail::portable {
namespace {

// Where the default space is a host's, nothing is instantiated, and the tables are never used.
template <class Exec>
struct DeviceLauncher {
  template <class Real>
  static void multiply([[maybe_unused]] const GemmProblem& problem,
                       [[maybe_unused]] const Context& context) {
    if constexpr (!runs_on_host<Exec>) {
      multiply_on_device<Real>(std::get<Exec>(context.instance->space), problem, context);
    }
  }

  template <class Problem>
  static void pass([[maybe_unused]] const Problem& problem,
                   [[maybe_unused]] const Context& context) {
    if constexpr (!runs_on_host<Exec>) {
      run_on_device(std::get<Exec>(context.instance->space), problem, context);
    }
  }
};

}  // namespace

const Backend& device_backend() {
  return Tables<DeviceLauncher<Kokkos::DefaultExecutionSpace>>::backend;
}

}  // namespace MXKernels::detail::portable
