// Chooses a tiling by a model of its time: plain host code, and a pure function.
#pragma once

#include <optional>
#include <vector>

#include "backends/backend.hpp"
#include "sm90_job.hpp"
#include "sm90_tiling.hpp"

namespace MXKernels::detail::cuda {

struct Plan {
  Tiling tiling;
  Estimate estimate;  // the cost is in cycles
};

// Nothing if the method cannot run the problem.
std::optional<Plan> plan_gemm(Method method, const GemmProblem& problem, const Device& device);

// Every tiling that plan_gemm compares.
std::vector<Tiling> candidate_tilings(Method method, const GemmProblem& problem,
                                      const Device& device);

// `tiling` with as many stages as are useful and fit, or nothing if it cannot run the job.
std::optional<Tiling> with_stages(Tiling tiling, const Job& job);

}  // namespace MXKernels::detail::cuda
