// The variants of the large kernel. A row here is compiled, planned, listed and tested.
#pragma once

#include <array>

#include "tile_shapes.hpp"

namespace MXKernels::detail::hip {

constexpr TileVariant large_variant(int rows, int cols) {
  return {.mfma = Mfma::fp4,
          .a = OperandKind::prequantized,
          .scale_loads = ScaleLoads::words,
          .shape = {.rows = rows, .cols = cols, .waves_n = 4, .steps = 2, .depth = 3}};
}

inline constexpr std::array large_variants{large_variant(256, 256)};

// The large kernel reads A's scales by the word too, so its tiles start on a tile of scales.
inline constexpr int large_row_alignment = scale_tile_rows;

}  // namespace MXKernels::detail::hip
