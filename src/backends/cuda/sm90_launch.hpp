// The launchers, which nvcc compiles. Nothing here needs CUDA's headers.
#pragma once

#include "backends/backend.hpp"
#include "sm90_batch.hpp"
#include "sm90_tiling.hpp"

namespace MXKernels::detail::cuda {

// There is a launcher for each Method. The workspace must hold workspace_bytes.
void launch_fused_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context);
void launch_staged_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context);
void launch_int8_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context);

inline void launch_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context) {
  switch (tiling.method) {
    case Method::fused:
      return launch_fused_gemm(problem, tiling, context);
    case Method::staged:
      return launch_staged_gemm(problem, tiling, context);
    case Method::int8:
      return launch_int8_gemm(problem, tiling, context);
  }
}

// A batch of A in the workspace.
struct Staged {
  std::byte* tiles = nullptr;
  std::byte* int8_tiles = nullptr;  // null, like the units, unless the method is int8
  float* units = nullptr;
  int rows = 0;  // from one step to the next
};

Staged launch_staging(const GemmProblem& problem, const Tiling& tiling, const Batch& batch,
                      const Context& context);

void launch_quantize(const QuantizeProblem& problem, const Context& context);

}  // namespace MXKernels::detail::cuda
