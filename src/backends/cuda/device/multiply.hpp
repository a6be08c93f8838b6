// The inner loop of the bf16 kernels: expands weights in registers, and feeds them to wgmma.
#pragma once

#include "weights.hpp"
#include "wgmma.hpp"

namespace MXKernels::detail::cuda {

// A word of codes of both rows, as the register operands of two instructions.
template <class Stream>
__device__ inline void expand_word(const WeightStep& step, int word, uint4 (&operands)[2]) {
  const auto pair = [&](int h, int i) {
    const uint4& codes = step.codes[h];
    const Word words[] = {codes.x, codes.y, codes.z, codes.w};
    return Stream::expand(words[word], i, step.factors[h]);
  };
  operands[0] = {pair(0, 0), pair(1, 0), pair(0, 1), pair(1, 1)};
  operands[1] = {pair(0, 2), pair(1, 2), pair(0, 3), pair(1, 3)};
}

// Adds `steps` steps to the sums. `take_tile(step)` gives a step's tile of A, and
// `release_previous(step)` is called once in each step, when the one before is done with its tile.
//
// Words are expanded while the tensor cores work on the group of words before. All other work
// follows the issue of a word, when they have the most to do.
template <int Tokens, class Stream, class Take, class Release>
__device__ inline void multiply(float (&sums)[Tokens / 2], Stream& weights, int steps,
                                const Take& take_tile, const Release& release_previous) {
  // One word's instructions on a narrow tile are too short to hide the expansion of the next.
  constexpr int group_words = Tokens <= 128 ? 2 : 1;
  wait_for_sums(sums);
  WeightStep held = weights.take();
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    const std::uint64_t descriptor = tile_descriptor(take_tile(step));
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      uint4 operands[2];
      expand_word<Stream>(held, word, operands);
      const int offset = word / 2 * strip_bytes / 2 + word % 2 * 64;
      const bool ends_group = (word + 1) % group_words == 0;
      open_wgmma_group();
      wgmma(sums, operands[0], descriptor + offset / 16);
      wgmma(sums, operands[1], descriptor + offset / 16 + 2);
      if (ends_group) close_wgmma_group();
      // The first group's wait has seen the previous step out. If this branched before the second
      // group is closed, ptxas would wait for every wgmma by itself.
      if (word == 2 * group_words - 1) {
        weights.request();
        release_previous(step);
      }
      if (word == 3) held = weights.take();
      if (ends_group) wait_for_wgmma_groups<1>();
    }
  }
  wait_for_sums(sums);
}

}  // namespace MXKernels::detail::cuda
