// The GEMM in two launches: A is quantised once, into the workspace, and multiplied as bfloat16.
#include "device/sm90_staged.hpp"

namespace MXKernels::detail::cuda {
namespace {

template <class Reader>
struct Bf16Product : Bf16Operands<Reader> {
  __device__ Bf16Product(const Staged& /*staged*/, const Tile& /*tile*/) {}

  // This changes no sum. If the store took the registers of several widths' main loops as they are,
  // ptxas would wait for every wgmma by itself, and report C7511.
  template <int Count>
  __device__ void finish(float (&accumulators)[Count], const auto&... /*rest*/) const {
    if constexpr (width_step(2 * Count) < 2 * Count) {
#pragma unroll
      for (float& sum : accumulators) sum = __fadd_rn(sum, 0);
    }
  }
};

template <int BlockM, class Reader>
__global__ void __launch_bounds__(max_warpgroups(BlockM) * warpgroup_threads, 1)
    hopper_bf16_staged_gemm(const __grid_constant__ GemmArguments arguments,
                            const __grid_constant__ Staged staged) {
  multiply_staged<Method::staged, BlockM, Bf16Product<Reader>>(arguments, staged);
}

}  // namespace

void launch_staged_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context) {
  with_variant(tiling.block_m, problem, [&]<int BlockM, class Reader>(Variant<BlockM, Reader>) {
    launch_staged<hopper_bf16_staged_gemm<BlockM, Reader>>(problem, tiling, context);
  });
}

}  // namespace MXKernels::detail::cuda
