// The threads of the caller's host instance, for backends that do not include Kokkos.
#pragma once

#include "backend.hpp"

namespace MXKernels::detail {

// Calls task(0) to task(count - 1), a contiguous share on each thread, and returns when all are
// done. Tasks must not wait for each other: inside a parallel region they run one after another.
template <class Task>
void for_each_task(const Context& context, Index count, const Task& task) {
  const auto run = [](const void* erased, Index i) { (*static_cast<const Task*>(erased))(i); };
  if (context.run_tasks != nullptr) return context.run_tasks(context, count, run, &task);
  for (Index i = 0; i < count; ++i) run(&task, i);
}

}  // namespace MXKernels::detail
