// Launches the product on a device.
#pragma once

#include "launch.hpp"
#include "team_gemm.hpp"

#ifdef MXKERNELS_LAUNCHES_DIRECTLY
#include "thread_block.hpp"
#else
#include "kokkos_gemm.hpp"
#endif

namespace MXKernels::detail::portable {

template <class Real, class Exec>
void multiply_on_device([[maybe_unused]] const Exec& exec, const GemmProblem& problem,
                        const Context& context) {
  const TeamKernel kernel = choose_team_kernel<Real>(problem, context.device.processors);
  with_team_kernel<Real>(kernel, problem.a, [&]<class Kernel>(Tag<Kernel>) {
#ifdef MXKERNELS_LAUNCHES_DIRECTLY
    launch_teams(TeamGemm<Kernel>(problem), context);
#else
    if (!multiply_in_teams<Kernel>(exec, problem)) multiply_in_threads<Real>(exec, problem);
#endif
  });
}

}  // namespace MXKernels::detail::portable
