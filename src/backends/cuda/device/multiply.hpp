// The inner loop of the bf16 kernels: expands weights in registers, and feeds them to wgmma.
#pragma once

#include "weights.hpp"
#include "wgmma.hpp"

namespace MXKernels::detail::cuda {

// Adds one step to the sums. One word of codes is expanded while the tensor cores work on the word
// before, and the last is still in flight on return. `on_previous_done` is called as soon as the
// previous step has finished with its tile.
template <int Tokens, class Stream, class Callback>
__device__ inline void multiply_step(float (&sums)[Tokens / 2], Stream& weights, SharedAddress tile,
                                     const Callback& on_previous_done) {
  const WeightStep step = weights.take();
  const std::uint64_t descriptor = tile_descriptor(tile);
#pragma unroll
  for (int word = 0; word < 4; ++word) {
    Word pairs[2][4];
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const uint4& codes = step.codes[h];
      const Word words[] = {codes.x, codes.y, codes.z, codes.w};
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        pairs[h][i] = Stream::expand(words[word], i, step.factors[h]);
      }
    }
    const int offset = (word / 2) * strip_bytes / 2 + (word % 2) * 64;
    open_wgmma_group();
    wgmma(sums, {pairs[0][0], pairs[1][0], pairs[0][1], pairs[1][1]}, descriptor + offset / 16);
    wgmma(sums, {pairs[0][2], pairs[1][2], pairs[0][3], pairs[1][3]}, descriptor + offset / 16 + 2);
    close_wgmma_group();
    wait_for_wgmma_groups<1>();
    // If this branched a word earlier, ptxas would wait for every wgmma by itself.
    if (word == 1) {
      weights.request();
      on_previous_done();
    }
  }
}

}  // namespace MXKernels::detail::cuda
