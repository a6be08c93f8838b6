// The native layout of the Hopper kernels: what each lane of a warp needs, in the order of the
// lanes, with the bits where a rotation and a mask make bfloat16 values of them.
#pragma once

#include <cstdint>

#include "MXKernels/format/block.hpp"
#include "MXKernels/format/extents.hpp"

namespace MXKernels::detail {

// Tiles of 16 rows by 4 blocks follow each other along K. Lane 4g + t owns block t of rows 2g
// and 2g + 1.
struct HopperLayout {
  static constexpr int tile_rows = 16;
  static constexpr int tile_blocks = 4;
  static constexpr int tile_scales = tile_rows * tile_blocks;

  MXKERNELS_INLINE static constexpr Extents element_extents(Index rows, Index blocks) {
    return {.rows = round_up(rows, tile_rows),
            .bytes_per_row = round_up(blocks, tile_blocks) * block_bytes};
  }
  MXKERNELS_INLINE static constexpr Extents scale_extents(Index rows, Index blocks) {
    return {.rows = round_up(rows, tile_rows), .bytes_per_row = round_up(blocks, tile_blocks)};
  }
  // In a tile: every lane's first block, then every lane's second.
  MXKERNELS_INLINE static constexpr Index element_offset(Index pitch, Index row, Index block,
                                                         int byte) {
    const Index place = row % 2 * 32 + lane_of(row, block);
    return row / tile_rows * tile_rows * pitch +
           (block / tile_blocks * tile_scales + place) * block_bytes + byte;
  }
  // In a tile: both scales of one lane after another.
  MXKERNELS_INLINE static constexpr Index scale_offset(Index pitch, Index row, Index block) {
    return row / tile_rows * tile_rows * pitch + block / tile_blocks * tile_scales +
           lane_of(row, block) * 2 + row % 2;
  }

  // A word's eight codes form the pairs (0, 1), (4, 5), (2, 3) and (6, 7). As bfloat16 times
  // 2^-126, each has its sign in bit 15 and the rest in bits 8 to 6. Pairs 0 to 2 are stored so,
  // rotated left by 3i. Pair 3 fills the gaps, bits 4, 3, 1 and 0, in an order that one
  // multiplication undoes.
  static constexpr std::uint32_t pair_bits = 0x81C081C0;

  MXKERNELS_INLINE static constexpr std::uint32_t pair_in(std::uint32_t stored, int i) {
    if (i == 3) return ((stored & 0x001B001BU) * 0x4108U) & pair_bits;
    return rotate_left(stored, 32 - 3 * i) & pair_bits;
  }

  MXKERNELS_INLINE static constexpr Codes shuffle(const Codes& codes) {
    Codes stored{};
    for (int w = 0; w < 4; ++w) {
      const std::uint32_t word = swap_inner_codes(codes.words[w]);
      stored.words[w] = (word >> 9 & 0x00180018U) | (word >> 14 & 0x00030003U);
      for (int i = 0; i < 3; ++i) {
        const std::uint32_t nibbles = word >> (4 * i) & 0x000F000FU;
        stored.words[w] |= rotate_left((nibbles << 12 | nibbles << 6) & pair_bits, 3 * i);
      }
    }
    return stored;
  }

  MXKERNELS_INLINE static constexpr Codes unshuffle(const Codes& stored) {
    Codes codes{};
    for (int w = 0; w < 4; ++w) {
      for (int i = 0; i < 4; ++i) {
        const std::uint32_t pair = pair_in(stored.words[w], i);
        codes.words[w] |= ((pair >> 12 | pair >> 6) & 0x000F000FU) << (4 * i);
      }
      codes.words[w] = swap_inner_codes(codes.words[w]);
    }
    return codes;
  }

 private:
  MXKERNELS_INLINE static constexpr Index lane_of(Index row, Index block) {
    return row % tile_rows / 2 * tile_blocks + block % tile_blocks;
  }
  // Swaps codes 1 and 4, and 3 and 6, which puts pair i in nibble i of both halves.
  MXKERNELS_INLINE static constexpr std::uint32_t swap_inner_codes(std::uint32_t word) {
    return (word & 0xF0F00F0FU) | (word << 12 & 0x0F0F0000U) | (word >> 12 & 0x0000F0F0U);
  }
  MXKERNELS_INLINE static constexpr std::uint32_t rotate_left(std::uint32_t word, int bits) {
    return word << (bits % 32) | word >> ((32 - bits) % 32);
  }
};

}  // namespace MXKernels::detail
