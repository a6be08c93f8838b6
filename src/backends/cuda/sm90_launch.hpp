// The launchers, which nvcc compiles. Nothing here needs CUDA's headers.
#pragma once

#include <stdexcept>
#include <string>

#include "backends/backend.hpp"
#include "sm90_batch.hpp"
#include "sm90_tiling.hpp"

namespace MXKernels::detail::cuda {

// There is a launcher for each Method. The workspace must hold workspace_bytes.
void launch_fused_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context);
void launch_staged_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context);
void launch_fp8_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context);

// What they throw, before they have written C, on a part of a GPU that is too small for a cluster.
struct ClusterRefused : std::runtime_error {
  explicit ClusterRefused(int size)
      : std::runtime_error(
            "MXKernels: this GPU, or this partition of it, cannot run a cluster of " +
            std::to_string(size) +
            " thread blocks; give a workspace, and force the kernel "
            "\"hopper_bf16_staged_gemm\", which can do without") {}
};

// Calls the tiling's launcher, with smaller clusters for as long as they are refused and A fits.
void launch_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context);

// A batch of A in the workspace.
struct Staged {
  std::byte* tiles = nullptr;
  bfloat16* units = nullptr;  // of the rows of FP8 tiles; or null
  int rows = 0;               // from one step to the next
};

Staged launch_staging(const GemmProblem& problem, const Tiling& tiling, const Batch& batch,
                      const Context& context);

void launch_quantize(const QuantizeProblem& problem, const Context& context);

}  // namespace MXKernels::detail::cuda
