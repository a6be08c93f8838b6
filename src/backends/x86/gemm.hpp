#pragma once

#include "backends/backend.hpp"
#include "plan.hpp"
#include "tile.hpp"

namespace MXKernels::detail::x86 {

// Carries out a plan. A is staged in the workspace if the plan asks for one.
template <class ABlock>
void run_plan(const Plan& plan, Multiply<ABlock> multiply, const GemmProblem& problem,
              const Context& context);

}  // namespace MXKernels::detail::x86
