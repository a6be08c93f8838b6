// Chooses a product's plan: a pure function of the problem, the device and the workspace's size.
#pragma once

#include <string_view>
#include <vector>

#include "call_plan.hpp"

namespace MXKernels::detail {

// The plans with a tuned kernel that fit the platform's scratch, the best first.
std::vector<CallPlan> rank_tuned_plans(const GemmProblem& problem, const Platform& platform);

// The first of those, or else `portable`; or the plan of the forced name. It allocates only to
// throw std::invalid_argument, in the name of `call`, if that plan cannot run.
CallPlan choose_plan(const char* call, const GemmProblem& problem, const Platform& platform,
                     std::string_view forced);

// Throws as choose_plan does if the plan, forced by this name, outgrows the platform's scratch.
void require_workspace(const char* call, std::string_view name, const CallPlan& plan,
                       const Platform& platform);

// All that can run the problem, the chosen one first.
std::vector<KernelInfo> list_plans(const char* call, const GemmProblem& problem,
                                   const Platform& platform, std::string_view forced);

}  // namespace MXKernels::detail
