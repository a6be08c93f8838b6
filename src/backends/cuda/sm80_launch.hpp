// The launchers of the mma.sync kernels, which nvcc compiles. Nothing here needs CUDA's headers.
#pragma once

#include "backends/backend.hpp"
#include "sm80_tiling.hpp"

namespace MXKernels::detail::cuda::sm80 {

// Each of these takes one batch.
void launch_staging(const Job& job, const Batch& batch, const Context& context);
void launch_bf16_gemm(const Job& job, const Tiling& tiling, const Batch& batch,
                      const Context& context);
void launch_f64_gemm(const Job& job, const Tiling& tiling, const Batch& batch,
                     const Context& context);
void launch_reduction(const Job& job, int splits, const Batch& batch, const Context& context);

// The workspace must hold the workspace_bytes of the first batch.
inline void launch_gemm(const Job& job, const Tiling& tiling, const Context& context) {
  const auto m = static_cast<int>(job.problem.m());
  for (Batch batch = first_batch(job, tiling.block_m); batch.first < m;
       batch.first += batch.count) {
    batch.count = smaller(batch.count, m - batch.first);
    if (job.stages_a) launch_staging(job, batch, context);
    (job.method == Method::f64 ? launch_f64_gemm : launch_bf16_gemm)(job, tiling, batch, context);
    if (tiling.splits > 1) launch_reduction(job, tiling.splits, batch, context);
  }
}

}  // namespace MXKernels::detail::cuda::sm80
