#include "MXKernels/detail/instance.hpp"
#include "backend.hpp"
#include "device_gemm.hpp"
#include "passes.hpp"
#include "tables.hpp"

namespace MXKernels::detail::portable {
namespace {

template <class Problem>
struct WorkItem {
  Problem problem;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const { run(problem, item); }
};

// Where the default space is a host's, nothing is instantiated, and the tables are never used.
template <class Exec>
struct DeviceLauncher {
  template <class Real>
  static void multiply([[maybe_unused]] const GemmProblem& problem,
                       [[maybe_unused]] const Context& context) {
    if constexpr (!runs_on_host<Exec>) {
      multiply_on_device<Real>(std::get<Exec>(context.instance->space), problem);
    }
  }

  template <class Problem>
  static void pass([[maybe_unused]] const Problem& problem,
                   [[maybe_unused]] const Context& context) {
    if constexpr (!runs_on_host<Exec>) {
      // Kokkos 3.4 counts a launch's threads in 32 bits, and hangs beyond that.
      constexpr Index launch_items = Index{1} << 30;
      // The hint keeps the functor out of constant memory, which Kokkos would fence to reuse.
      using Policy = Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>,
                                         Kokkos::Experimental::WorkItemProperty::HintLightWeight_t>;
      const Index items = count(problem);
      for (Index first = 0; first < items; first += launch_items) {
        const Policy policy(std::get<Exec>(context.instance->space), first,
                            smaller(first + launch_items, items));
        Kokkos::parallel_for("MXKernels::item", policy, WorkItem<Problem>{problem});
      }
    }
  }
};

}  // namespace

const Backend& device_backend() {
  return Tables<DeviceLauncher<Kokkos::DefaultExecutionSpace>>::backend;
}

}  // namespace MXKernels::detail::portable
