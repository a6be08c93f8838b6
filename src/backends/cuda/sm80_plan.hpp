// Chooses a tiling of the mma.sync kernels by a model of its time: plain host code, and a pure
// function.
#pragma once

#include <optional>

#include "backends/backend.hpp"
#include "sm80_tiling.hpp"

namespace MXKernels::detail::cuda::sm80 {

struct Plan {
  Tiling tiling;
  Estimate estimate;  // the cost is in the cycles of sm90_cost.hpp
};

// Nothing if the method cannot run the problem.
std::optional<Plan> plan_gemm(Method method, const GemmProblem& problem, const Device& device);

bool is_supported(Method method, const GemmProblem& problem);

// Whether a tiling can be launched, for a problem that is supported.
bool fits(const Job& job, const Tiling& tiling, const Device& device);

}  // namespace MXKernels::detail::cuda::sm80
