#include "host_threads.hpp"

#include <array>
#include <stdexcept>

#include "MXKernels/detail/instance.hpp"
#include "MXKernels/detail/kokkos_versions.hpp"

namespace MXKernels::detail {
namespace {

constexpr int max_shares = 1024;  // one for each thread

// Whether this thread is already one of the instance's, running a kernel. Kokkos 4 and 5 would then
// wait for a lock that the thread's own kernel holds.
template <class Exec>
bool is_inside_kernel_of(const Exec& /*exec*/) {
  return false;
}

#ifdef KOKKOS_ENABLE_OPENMP
// A partition of the threads is meant to be used inside a parallel region.
bool is_inside_kernel_of(const Kokkos::OpenMP& exec) {
  return omp_in_parallel() != 0 && (omp_get_active_level() >= omp_get_max_active_levels() ||
                                    compare_equal(exec, Kokkos::OpenMP{}));
}
#endif

}  // namespace

void run_tasks(const Context& context, Index count, Context::Task task, const void* state) {
  const auto launch = [&]<class Exec>(const Exec& exec) {
    if constexpr (runs_on_host<Exec>) {
#ifdef KOKKOS_ENABLE_HPX
      exec.fence();  // the one asynchronous host space; tasks may run on our caller's thread
#endif
      if (count <= 1 || context.device.processors == 1 || is_inside_kernel_of(exec)) {
        for (Index i = 0; i < count; ++i) task(state, i);
        return;
      }
      std::array<bool, max_shares> is_done{};
      const Index length = ceil_div(count, smaller(context.device.processors, max_shares));
      const Index shares = ceil_div(count, length);
      const auto run_share = [=, done = is_done.data()](Index share) {
        for (Index i = share * length; i < smaller((share + 1) * length, count); ++i)
          task(state, i);
        done[share] = true;
      };
      Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>> policy(exec, 0, shares);
      policy.set_chunk_size(1);
      // A longer label would not fit a std::string's own buffer, and so would allocate.
      Kokkos::parallel_for("MXKernels::task", policy, run_share);
#ifdef KOKKOS_ENABLE_HPX
      exec.fence();  // and `state` lives on its stack
#endif
      // If OpenMP grants fewer threads than Kokkos 3.4 expects, it drops the others' iterations.
      for (Index share = 0; share < shares; ++share) {
        if (!is_done[share]) run_share(share);
      }
    } else {
      throw std::logic_error("MXKernels: a host kernel was given a device instance");
    }
  };
  std::visit(launch, context.instance->space);
}

}  // namespace MXKernels::detail
