// The variants of the large kernel. A row here is compiled, planned, listed and tested.
#pragma once

#include <array>

#include "MXKernels/format/formats.hpp"
#include "tile_shapes.hpp"

namespace MXKernels::detail::hip {

inline constexpr int large_waves = 4;  // side by side, one on each SIMD
inline constexpr int large_steps = 2;  // in a stage, which is what a word of scales spans
inline constexpr int large_depth = 3;  // stages in the ring
inline constexpr int large_stage_blocks = large_steps * step_blocks;

// The large kernel reads A's scales by the word too, so its tiles start on a tile of scales.
inline constexpr int large_row_alignment = scale_tile_rows;

// `rows` is a multiple of 32, and `cols` is 128 or 256. With 6 bits, `rows` is a multiple of 64.
constexpr TileVariant large_variant(int rows, int cols, Format a = Format::mxfp4,
                                    Format b = Format::mxfp4) {
  return {.mfma = Mfma::scaled,
          .a = OperandKind::prequantized,
          .scale_loads = ScaleLoads::words,
          .shape = {.rows = rows,
                    .cols = cols,
                    .waves_n = large_waves,
                    .steps = large_steps,
                    .depth = large_depth},
          .a_format = a,
          .b_format = b};
}

inline constexpr std::array large_variants{
    large_variant(96, 128),
    large_variant(128, 128),
    large_variant(192, 128),
    large_variant(192, 256),
    large_variant(256, 256),

    // Each other pair has the largest tile whose ring fits in LDS and the registers.
    large_variant(256, 256, Format::mxfp6),
    large_variant(192, 256, Format::mxfp6, Format::mxfp6),
    large_variant(192, 256, Format::mxfp8),
    large_variant(192, 256, Format::mxfp8_e5m2),
    large_variant(192, 128, Format::mxfp8, Format::mxfp8),
};

// The ring needs `large_depth` stages. A is loaded in pieces of 16 bytes, and a row
// of 6-bit codes may end in the middle of one.
constexpr bool large_kernel_takes(const TileVariant& kernel, Index blocks) {
  return ceil_div(blocks, large_stage_blocks) >= large_depth &&
         blocks * bytes_per_block(kernel.a_format) % piece_bytes == 0;
}

}  // namespace MXKernels::detail::hip
