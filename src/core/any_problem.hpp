#pragma once

#include <variant>

#include "MXKernels/records/problem.hpp"

namespace MXKernels::detail {

// Every problem for which backends have a table of kernels.
using AnyProblem = std::variant<GemmProblem, QuantizeProblem, DequantizeProblem, RepackProblem>;

}  // namespace MXKernels::detail
