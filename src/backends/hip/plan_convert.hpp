// Conversions as steps of a plan: on their own, or ahead of a GEMM.
#pragma once

#include "plan.hpp"

namespace MXKernels::detail::hip {

// Each returns false, and adds nothing, if its kernel cannot take the operands.
bool add_quantize(Plan& plan, const QuantizeProblem& problem, const Device& device);

enum class Planes : std::uint8_t { both, scales };
bool add_repack(Plan& plan, const RepackProblem& problem, Planes planes, const Device& device);

}  // namespace MXKernels::detail::hip
