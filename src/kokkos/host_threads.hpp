#pragma once

#include "backends/backend.hpp"

namespace MXKernels::detail {

// Context::run_tasks, on the threads of the context's instance.
void run_tasks(const Context& context, Index count, Context::Task task, const void* state);

}  // namespace MXKernels::detail
