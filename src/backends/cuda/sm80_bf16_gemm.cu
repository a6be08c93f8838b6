// The mma.sync GEMM on the bfloat16 matrix cores, fused or staged.
#include "device/sm80_bf16_tiles.hpp"
#include "device/sm80_kernel.hpp"
#include "sm80_launch.hpp"

namespace MXKernels::detail::cuda::sm80 {

void launch_bf16_gemm(const Job& job, const Tiling& tiling, const Batch& batch,
                      const Context& context) {
  const Index staged_cols = job.staged_row_bytes() / 2;
  const DenseInput staged{.data = context.scratch.data,
                          .rows = batch.count,
                          .cols = staged_cols,
                          .row_stride = staged_cols};
  const Bf16A a{.matrix = job.stages_a ? staged : rows_of(job.problem.a.dense, batch),
                .load = job.load,
                .parts = job.parts,
                .is_converted = job.converts_a(),
                .quantizer = GeneralQuantizer(job.problem.a, both(1))};
  const Arguments arguments(job, tiling, batch, context);
  if (job.is_native) {
    launch<Method::fused, Bf16Tiles, NativeReader>(a, job.problem, arguments, context);
  } else {
    launch<Method::fused, Bf16Tiles, GeneralReader>(a, job.problem, arguments, context);
  }
}

}  // namespace MXKernels::detail::cuda::sm80
