// Chooses a tiling by a model of its time: plain host code, and a pure function.
#pragma once

#include <cstdint>
#include <optional>

#include "backends/backend.hpp"
#include "tiling.hpp"

namespace MXKernels::detail::cuda {

enum class Method : std::uint8_t { fused, staged };

struct Plan {
  Tiling tiling;
  Estimate estimate;  // the cost is in cycles
};

// Nothing if the method cannot run the problem.
std::optional<Plan> plan_gemm(Method method, const GemmProblem& problem, const Device& device);

// `tiling` with as many stages as are useful and fit, or nothing if too few do.
std::optional<Tiling> with_stages(Method method, Tiling tiling, Index k);

}  // namespace MXKernels::detail::cuda
