// The inner loop: expands weights in registers, and feeds them to wgmma.
#pragma once

#include "sm90_weights.hpp"
#include "sm90_wgmma.hpp"

namespace MXKernels::detail::cuda {

__device__ inline Word word_of(const uint4& codes, int word) {
  const Word words[] = {codes.x, codes.y, codes.z, codes.w};
  return words[word];
}

// How the codes of a lane's two rows become register operands, and which part of the tile each of
// them meets. Fp8Product is the other kind.
template <class WeightReader>
struct Bf16Operands {
  using Reader = WeightReader;
  using Factor = Word;
  static constexpr MmaType type = MmaType::bf16;
  static constexpr int per_word = 2;
  static constexpr int row_bytes = tile_bytes(1);

  __device__ static int tile_offset(int index) {
    return index / 4 * strip_bytes / 2 + index % 4 * 32;
  }

  __device__ void begin(const WeightStep& /*first*/) {}

  __device__ Factor factor(const WeightStep& step, int h) const {
    return Reader::factor(step.scales[h], step.codes[h]);
  }

  // The operands of the words from `first_word` on.
  template <int Count>
  __device__ static void expand(const WeightStep& step, const Factor (&factors)[2], int first_word,
                                uint4 (&operands)[Count]) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const auto pair = [&](int h, int j) {
        return Reader::expand(word_of(step.codes[h], first_word + i / 2), i % 2 * 2 + j,
                              factors[h]);
      };
      operands[i] = {pair(0, 0), pair(1, 0), pair(0, 1), pair(1, 1)};
    }
  }
};

// Adds `steps` steps to the accumulators. `take_tile(step)` gives a step's tile of A, and
// `release_previous(step)` is called once in each step, when the one before is done with its tile.
//
// Words are expanded while the tensor cores work on the group of words before. wgmma takes many of
// the register file's cycles, so on a narrow tile every other instruction here adds to the time.
template <int BlockM, int Count, class Operands, class Stream, class Take, class Release>
__device__ inline void mainloop(float (&accumulators)[Count], Operands& kind, Stream& weights,
                                int steps, const Take& take_tile, const Release& release_previous) {
  // One word's instructions on a narrow tile are too short to hide the expansion of the next.
  // From a block_m of 128 on, the registers do not hold two words as bf16 operands.
  constexpr int group_words = Operands::per_word == 1 || BlockM < 128 ? 2 : 1;
  constexpr int group_size = group_words * Operands::per_word;
  wait_for_accumulators(accumulators);
  WeightStep held = weights.take();
  kind.begin(held);
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    const typename Operands::Factor factors[] = {kind.factor(held, 0), kind.factor(held, 1)};
    const std::uint64_t descriptor =
        tile_descriptor(take_tile(step), strip_rows * Operands::row_bytes);
#pragma unroll
    for (int group = 0; group < 4 / group_words; ++group) {
      uint4 operands[group_size];
      Operands::expand(held, factors, group * group_words, operands);
#pragma unroll
      for (uint4& operand : operands) materialize(operand);
      if (group == 4 / group_words - 1) held = weights.take();
      wgmma_fence();
#pragma unroll
      for (int i = 0; i < group_size; ++i) {
        wgmma<Operands::type>(accumulators, operands[i],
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
