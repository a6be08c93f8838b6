// The inner loop: expands weights in registers, and feeds them to wgmma.
#pragma once

#include "sm90_weights.hpp"
#include "sm90_wgmma.hpp"
#include "sm90_wgmma_int8.hpp"

namespace MXKernels::detail::cuda {

// How a word of codes of a lane's two rows becomes register operands, and which part of the tile
// each of them meets. Int8Operands is the other kind.
template <class Reader>
struct Bf16Operands {
  static constexpr int per_word = 2;
  static constexpr int strip_stride = strip_bytes;

  __device__ static int tile_offset(int index) {
    return index / 4 * strip_bytes / 2 + index % 4 * 32;
  }

  __device__ Word factor(const WeightStep& step, int h) const {
    return Reader::factor(step.scales[h], step.codes[h]);
  }

  __device__ static uint4 expand(const Word (&codes)[2], const Word (&factors)[2], int i) {
    const auto pair = [&](int h, int j) { return Reader::expand(codes[h], 2 * i + j, factors[h]); };
    return {pair(0, 0), pair(1, 0), pair(0, 1), pair(1, 1)};
  }
};

__device__ inline Word word_of(const uint4& codes, int word) {
  const Word words[] = {codes.x, codes.y, codes.z, codes.w};
  return words[word];
}

// Adds `steps` steps to the accumulators. `take_tile(step)` gives a step's tile of A, and
// `release_previous(step)` is called once in each step, when the one before is done with its tile.
//
// Words are expanded while the tensor cores work on the group of words before. wgmma takes many of
// the register file's cycles, so on a narrow tile every other instruction here adds to the time.
template <class Accumulator, int Count, class Operands, class Stream, class Take, class Release>
__device__ inline void mainloop(Accumulator (&accumulators)[Count], const Operands& kind,
                                Stream& weights, int steps, const Take& take_tile,
                                const Release& release_previous) {
  // One word's instructions on a narrow tile are too short to hide the expansion of the next.
  // From 64 accumulators on, the registers do not hold two words as bf16 operands.
  constexpr int group_words = Operands::per_word == 1 || Count < 64 ? 2 : 1;
  constexpr int group_size = group_words * Operands::per_word;
  WeightStep held;
  Word factors[2];
  const auto take_weights = [&] {
    held = weights.take();
    factors[0] = kind.factor(held, 0);
    factors[1] = kind.factor(held, 1);
  };
  wait_for_accumulators(accumulators);
  take_weights();
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    const std::uint64_t descriptor = tile_descriptor(take_tile(step), Operands::strip_stride);
#pragma unroll
    for (int group = 0; group < 4 / group_words; ++group) {
      uint4 operands[group_size];
#pragma unroll
      for (int i = 0; i < group_size; ++i) {
        const int word = group * group_words + i / Operands::per_word;
        operands[i] = Operands::expand({word_of(held.codes[0], word), word_of(held.codes[1], word)},
                                       factors, i % Operands::per_word);
        materialize(operands[i]);
      }
      if (group == 4 / group_words - 1) take_weights();
      wgmma_fence();
#pragma unroll
      for (int i = 0; i < group_size; ++i) {
        wgmma(accumulators, operands[i],
              descriptor + Operands::tile_offset(group * group_size + i) / 16);
      }
      wgmma_commit_group();
      if (group == 0) weights.request();
      // The first group's wait has seen the previous step out. If this branched before the second
      // group is closed, ptxas would wait for every wgmma by itself.
      if (group == 1) release_previous(step);
      wgmma_wait_group<1>();
    }
  }
  wait_for_accumulators(accumulators);
}

}  // namespace MXKernels::detail::cuda
