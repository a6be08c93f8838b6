// The mma.sync GEMM for a weight-only A of doubles.
#include "device/sm80_f64_tiles.hpp"
#include "device/sm80_kernel.hpp"
#include "sm80_launch.hpp"

namespace MXKernels::detail::cuda::sm80 {

void launch_f64_gemm(const Job& job, const Tiling& tiling, const Batch& batch,
                     const Context& context) {
  launch<Method::f64, F64Tiles, GeneralReader>(rows_of(job.problem.a.dense, batch), job.problem,
                                               Arguments(job, tiling, batch, context), context);
}

}  // namespace MXKernels::detail::cuda::sm80
