// What the GEMM kernels have in common, on the host and on the device.
#pragma once

#include <cstddef>
#include <type_traits>

#include "multiply.hpp"
#include "runtime.hpp"
#include "schedule.hpp"
#include "store.hpp"

namespace MXKernels::detail::cuda {

// What a kernel needs first comes first: each cache line of arguments delays its start.
struct GemmArguments {
  GemmArguments(const GemmProblem& problem, const Tiling& tiling, const Batch& batch)
      : weights(problem.b),
        schedule(tiling, batch, problem.n(), problem.k(),
                 exchanges_halves(tiling, has_simple_epilogue(problem))),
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

  Weights weights;
  Schedule schedule;
  Output output;
};

// Calls `function` with a width of tile as a constant.
template <std::size_t Width = 0, class Function>
void with_width(int tokens, const Function& function) {
  if constexpr (Width < tile_widths.size()) {
    if (tokens != tile_widths[Width]) return with_width<Width + 1>(tokens, function);
    function(std::integral_constant<int, tile_widths[Width]>{});
  }
}

template <int Tokens, class Reader>
struct Variant {};

// Calls `function` with the Variant that is compiled for this width of tile and these operands.
template <class Function>
void with_variant(int tokens, const GemmProblem& problem, const Function& function) {
  with_width(tokens, [&]<int width>(std::integral_constant<int, width>) {
    if (is_lopsided(problem)) return function(Variant<width, NativeReader<true>>{});
    if (is_native(problem.b)) return function(Variant<width, NativeReader<false>>{});
    function(Variant<width, StandardReader>{});
  });
}

}  // namespace MXKernels::detail::cuda
