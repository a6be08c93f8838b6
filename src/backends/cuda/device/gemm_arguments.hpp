// What the fused and the staged GEMM kernels have in common, on the host and on the device.
#pragma once

#include <cstddef>

#include "multiply.hpp"
#include "runtime.hpp"
#include "schedule.hpp"
#include "store.hpp"

namespace MXKernels::detail::cuda {

struct GemmArguments {
  GemmArguments(const GemmProblem& problem, const Tiling& tiling)
      : schedule(tiling, problem.m(), problem.n(), problem.k()),
        weights(problem.b),
        output(problem) {}

  template <int Tokens, class Reader>
  __device__ auto weight_stream(const Share& share) const {
    constexpr int slots = weight_slots(Tokens);
    const int warp = share.warpgroup * 4 + share.warp;
    const SharedAddress ring =
        share.shared + schedule.weights_offset + warp * slots * weight_slot_bytes;
    return WeightStream<Reader, slots>(weights, share.first_row, share.first_step, share.steps,
                                       ring);
  }

  Schedule schedule;
  Weights weights;
  Output output;
};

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
