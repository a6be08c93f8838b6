// What the fused and the staged GEMM kernels have in common, on the host and on the device.
#pragma once

#include <cstddef>

#include "multiply.hpp"
#include "runtime.hpp"
#include "schedule.hpp"
#include "store.hpp"

namespace MXKernels::detail::cuda {

struct GemmArguments {
  GemmArguments(const GemmProblem& problem, const Tiling& tiling, const Batch& batch)
      : schedule(tiling, batch, problem.n(), problem.k()),
        weights(problem.b),
        output(problem, batch) {}

  template <int Tokens, class Reader>
  __device__ auto weight_stream(const Share& share, const Tile& tile) const {
    constexpr int slots = weight_slots(Tokens);
    const int warp = share.warpgroup * 4 + share.warp;
    const SharedAddress ring =
        share.shared + schedule.weights_offset + warp * slots * weight_slot_bytes;
    return WeightStream<Reader, slots>(weights, schedule.first_row(share, tile), share.first_step,
                                       share.steps, ring);
  }

  Schedule schedule;
  Weights weights;
  Output output;
};

template <int Tokens, class Reader>
struct Variant {};

// Calls `function` with the Variant that is compiled for this width of tile and these operands.
template <std::size_t Width = 0, class Function>
void with_variant(int tokens, const GemmProblem& problem, const Function& function) {
  if constexpr (Width < tile_widths.size()) {
    constexpr int width = tile_widths[Width];
    if (tokens != width) return with_variant<Width + 1>(tokens, problem, function);
    if (is_lopsided(problem)) return function(Variant<width, NativeReader<true>>{});
    if (is_native(problem.b)) return function(Variant<width, NativeReader<false>>{});
    function(Variant<width, StandardReader>{});
  }
}

}  // namespace MXKernels::detail::cuda
