// quantize, dequantize and repack, for accessible layouts, and the copy between dense matrices.
#pragma once

#include "backends/backend.hpp"

namespace MXKernels::detail::x86 {

void convert(const QuantizeProblem& problem, const Context& context);
void convert(const DequantizeProblem& problem, const Context& context);
void convert(const RepackProblem& problem, const Context& context);
void convert(const CopyProblem& problem, const Context& context);

}  // namespace MXKernels::detail::x86
