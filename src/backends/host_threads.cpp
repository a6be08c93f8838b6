#include "host_threads.hpp"

#include <stdexcept>

#include "instance.hpp"

namespace MXKernels::detail {

void run_tasks(const Context& context, Index count, void (*run)(const void*, Index),
               const void* task) {
  if (count == 1) {
    run(task, 0);
    return;
  }
  const auto launch = [&]<class Exec>(const Exec& exec) {
    if constexpr (runs_on_host<Exec>) {
      Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>> policy(exec, 0, count);
      policy.set_chunk_size(1);
      // A longer label would not fit a std::string's own buffer, and so would allocate.
      Kokkos::parallel_for("MXKernels::task", policy, [=](Index i) { run(task, i); });
#ifdef KOKKOS_ENABLE_HPX
      exec.fence();  // the one asynchronous host space; `task` lives on our caller's stack
#endif
    } else {
      throw std::logic_error("MXKernels: a host kernel was given a device instance");
    }
  };
  std::visit(launch, context.instance->space);
}

}  // namespace MXKernels::detail
