// What the GEMM kernels have in common, on the host and on the device.
#pragma once

#include <cstddef>
#include <type_traits>

#include "sm90_mainloop.hpp"
#include "sm90_runtime.hpp"
#include "sm90_schedule.hpp"
#include "sm90_store.hpp"

namespace MXKernels::detail::cuda {

// What a kernel needs first comes first: each cache line of arguments delays its start.
struct GemmArguments {
  GemmArguments(const GemmProblem& problem, const Tiling& tiling, const Batch& batch)
      : weights(problem.b),
        schedule(tiling, batch, problem.n(), problem.k()),
        output(problem, batch) {}

  template <Method method, int BlockM, class Reader>
  __device__ auto weight_stream(const WarpWork& work, const Tile& tile) const {
    constexpr int slots = weight_slots(method, BlockM);
    const int warp = work.warpgroup * 4 + work.warp;
    const SharedAddress ring =
        work.shared + schedule.weights_offset + warp * slots * weight_slot_bytes;
    return WeightStream<Reader, slots>(weights, schedule.first_b_row(work, tile), work.first_step,
                                       work.steps, ring);
  }

  // All threads of the cluster call this before the main loop, which hides its latencies.
  template <int BlockM>
  __device__ Bias prepare_store(const WarpWork& work, const Tile& tile) const {
    Bias bias;
    bias.request(output, schedule, work, tile);
    Reduction<BlockM>(schedule, work).prepare();
    return bias;
  }

  Weights weights;
  Schedule schedule;
  Output output;
};

// Calls `function` with block_m as a constant.
template <std::size_t Choice = 0, class Function>
void with_block_m(int block_m, const Function& function) {
  if constexpr (Choice < block_m_choices.size()) {
    if (block_m != block_m_choices[Choice]) return with_block_m<Choice + 1>(block_m, function);
    function(std::integral_constant<int, block_m_choices[Choice]>{});
  }
}

template <int BlockM, class Reader>
struct Variant {};

// Calls `function` with the Variant that is compiled for this block_m and these operands.
template <class Function>
void with_variant(int block_m, const GemmProblem& problem, const Function& function) {
  with_block_m(block_m, [&]<int BlockM>(std::integral_constant<int, BlockM>) {
    if (is_lopsided(problem)) return function(Variant<BlockM, NativeReader<true>>{});
    if (is_native(problem.b)) return function(Variant<BlockM, NativeReader<false>>{});
    function(Variant<BlockM, StandardReader>{});
  });
}

}  // namespace MXKernels::detail::cuda
