#pragma once

#include "backends/backend.hpp"
#include "schedule.hpp"
#include "tile.hpp"

namespace MXKernels::detail::x86 {

// Carries out a schedule. A is staged in the workspace if the schedule asks for one.
template <class ABlock>
void run_schedule(const Schedule& schedule, Multiply<ABlock> multiply, const GemmProblem& problem,
                  const Context& context);

}  // namespace MXKernels::detail::x86
