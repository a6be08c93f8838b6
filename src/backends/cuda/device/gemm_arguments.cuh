// What the fused and the staged GEMM kernels have in common, on the host and on the device.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "multiply.cuh"
#include "runtime.cuh"
#include "schedule.cuh"
#include "store.cuh"

namespace MXKernels::detail::cuda {

struct GemmArguments {
  GemmArguments(const GemmProblem& problem, const Tiling& chosen)
      : tiling(chosen),
        schedule(chosen, problem.m(), problem.n(), problem.k()),
        weights(problem.b),
        output(problem) {}

  // Over half of the shared memory, or thread blocks that start early would pile up on the
  // multiprocessors that fall idle first.
  LaunchShape launch_shape() const {
    return {.grid = dim3(schedule.tiles(), tiling.splits),
            .block = dim3(warpgroup_threads, tiling.slabs, tiling.teams),
            .cluster_height = tiling.splits,
            .shared_bytes = larger(tiling.shared_bytes(), most_shared_bytes / 2 + 1024)};
  }

  template <int Tokens, class Reader>
  __device__ auto weight_stream(const Share& share, SharedAddress shared) const {
    constexpr int slots = weight_slots(Tokens);
    const int warp = (share.team * tiling.slabs + share.slab) * 4 + share.warp;
    return WeightStream<Reader, slots>(
        weights, share.first_row + share.warp * 16, share.first_step, share.steps,
        shared + tiling.weights_offset() + warp * slots * weight_slot_bytes);
  }

  Tiling tiling;
  Schedule schedule;
  Weights weights;
  Output output;
};

// The swizzle needs this alignment.
__device__ inline SharedAddress dynamic_shared_memory() {
  extern __shared__ __align__(1024) std::byte memory[];
  return shared_address(memory);
}

template <int Tokens, class Reader>
struct Variant {};

// Calls `function` with the Variant that is compiled for this width of tile and layout of B.
template <std::size_t Width = 0, class Function>
void with_variant(int tokens, const PackedInput& b, const Function& function) {
  if constexpr (Width < tile_widths.size()) {
    if (tokens != tile_widths[Width]) return with_variant<Width + 1>(tokens, b, function);
    if (is_native(b)) return function(Variant<tile_widths[Width], NativeReader>{});
    function(Variant<tile_widths[Width], StandardReader>{});
  }
}

}  // namespace MXKernels::detail::cuda
