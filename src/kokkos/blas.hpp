// The kernel `blas`. The vendor's library may allocate and wait, so it runs only where it is named.
#pragma once

#include <optional>

#include "core/call_plan.hpp"

namespace MXKernels::detail {

// With whatever passes it needs, since each problem has one such plan.
inline constexpr const char* blas_name = "blas";

// Nothing if the platform's instance has no vendor's BLAS, or that cannot take the problem.
std::optional<CallPlan> plan_blas(const GemmProblem& problem, const Platform& platform);

// The same plan. It throws std::invalid_argument, in the name of `call`, if that cannot run.
CallPlan choose_blas(const char* call, const GemmProblem& problem, const Platform& platform);

}  // namespace MXKernels::detail
