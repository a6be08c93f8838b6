// The variants of the large kernel. A row here is compiled, planned, listed and tested.
#pragma once

#include <array>

#include "tile_shapes.hpp"

namespace MXKernels::detail::hip {

inline constexpr int large_waves = 4;  // side by side, one on each SIMD
inline constexpr int large_steps = 2;  // in a stage, which is what a word of scales spans
inline constexpr int large_depth = 3;  // stages in the ring, and the fewest that K may have
inline constexpr int large_stage_blocks = large_steps * step_blocks;

// The large kernel reads A's scales by the word too, so its tiles start on a tile of scales.
inline constexpr int large_row_alignment = scale_tile_rows;

// `rows` is a multiple of 32, and `cols` is 128 or 256.
constexpr TileVariant large_variant(int rows, int cols) {
  return {.mfma = Mfma::scaled,
          .a = OperandKind::prequantized,
          .scale_loads = ScaleLoads::words,
          .shape = {.rows = rows,
                    .cols = cols,
                    .waves_n = large_waves,
                    .steps = large_steps,
                    .depth = large_depth}};
}

inline constexpr std::array large_variants{
    large_variant(256, 256), large_variant(192, 256), large_variant(192, 128),
    large_variant(128, 128), large_variant(96, 128),
};

}  // namespace MXKernels::detail::hip
