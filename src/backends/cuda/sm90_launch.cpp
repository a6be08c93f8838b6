#include "sm90_launch.hpp"

#include "sm90_plan.hpp"

namespace MXKernels::detail::cuda {

// A partition's limit belongs to the stream's context, so only a launch can find it.
void launch_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context) {
  try {
    switch (tiling.method) {
      case Method::fused:
        return launch_fused_gemm(problem, tiling, context);
      case Method::staged:
        return launch_staged_gemm(problem, tiling, context);
      case Method::fp8:
        return launch_fp8_gemm(problem, tiling, context);
    }
  } catch (const ClusterRefused&) {
    Tiling halved = tiling;
    halved.cluster_size /= 2;
    const std::optional<Tiling> smaller = with_stages(halved, Job(tiling.method, problem));
    if (!smaller) throw;
    launch_gemm(problem, *smaller, context);
  }
}

}  // namespace MXKernels::detail::cuda
