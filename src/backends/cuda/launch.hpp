// The launchers, which nvcc compiles. Nothing here needs CUDA's headers.
#pragma once

#include "backends/backend.hpp"
#include "batch.hpp"
#include "tiling.hpp"

namespace MXKernels::detail::cuda {

void launch_fused_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context);

// The workspace must hold staged_bytes.
void launch_staged_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context);

// Writes a batch of A to the workspace, for tiles of this width.
void launch_staging(const GemmProblem& problem, const Batch& batch, int width,
                    const Context& context);

void launch_quantize(const QuantizeProblem& problem, const Context& context);

}  // namespace MXKernels::detail::cuda
