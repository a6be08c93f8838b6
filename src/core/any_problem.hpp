#pragma once

#include <variant>

#include "MXKernels/records/problem.hpp"

namespace MXKernels::detail {

// The product and the conversions, for tools that run any of them alike.
using AnyProblem =
    std::variant<GemmProblem, QuantizeProblem, DequantizeProblem, RepackProblem, CopyProblem>;

}  // namespace MXKernels::detail
