// A team as a thread block of CUDA or HIP.
#pragma once

#include "launch.hpp"
#include "team.hpp"

namespace MXKernels::detail::portable {

struct ThreadBlock {
  template <class T>
  using Private = InRegisters<T>;

  template <class Step>
  MXKERNELS_INLINE void together([[maybe_unused]] const Step& step) const {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    step(static_cast<int>(threadIdx.x % team_size));
    __syncthreads();
#endif
  }
};

template <class Work>
__global__ void __launch_bounds__(team_size, Work::min_resident_teams)
    run_in_blocks(const Work work) {
  __shared__ typename Work::Scratch scratch;
  work.run(ThreadBlock{}, static_cast<int>(blockIdx.x), scratch);
}

template <class Work>
void launch_teams(const Work& work, const Context& context) {
  launch_kernel(run_in_blocks<Work>, work.teams(), team_size, context, work);
}

}  // namespace MXKernels::detail::portable
