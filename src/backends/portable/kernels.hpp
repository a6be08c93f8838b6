// Kokkos kernels for every valid problem on every execution space.
#pragma once

#include "backends/backend.hpp"

namespace MXKernels::detail::portable {

void launch(const GemmProblem& problem, const Context& context);
void launch(const QuantizeProblem& problem, const Context& context);
void launch(const DequantizeProblem& problem, const Context& context);
void launch(const RepackProblem& problem, const Context& context);

}  // namespace MXKernels::detail::portable
