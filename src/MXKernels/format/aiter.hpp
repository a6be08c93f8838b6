// aiter's layouts: shuffle_weight with (16, 16) for elements, and e8m0_shuffle for scales.
#pragma once

#include "MXKernels/format/block.hpp"
#include "MXKernels/format/extents.hpp"

namespace MXKernels::detail {

struct AiterLayout : Unshuffled {
  // aiter allocates scales for this multiple of rows, though its formula reaches only that of 32.
  static constexpr Index allocated_scale_rows = 256;

  MXKERNELS_INLINE static constexpr Extents element_extents(Index rows, Index blocks) {
    return {.rows = round_up(rows, 16), .bytes_per_row = round_up(blocks, 2) * block_bytes};
  }
  MXKERNELS_INLINE static constexpr Extents scale_extents(Index rows, Index blocks) {
    return {.rows = round_up(rows, 32), .bytes_per_row = round_up(blocks, 8)};
  }
  // Tiles of 16 rows; in a tile, one block of all 16 rows after another.
  MXKERNELS_INLINE static constexpr Index element_offset(Index pitch, Index row, Index block,
                                                         int byte) {
    return (row / 16) * 16 * pitch + block * 256 + (row % 16) * 16 + byte;
  }
  // Tiles of 32 rows by 8 blocks; a dword holds rows r and r + 16 of blocks g and g + 4.
  MXKERNELS_INLINE static constexpr Index scale_offset(Index pitch, Index row, Index block) {
    return (row / 32) * 32 * pitch + (block / 8) * 256 + (block % 4) * 64 + (row % 16) * 4 +
           (block / 4 % 2) * 2 + row / 16 % 2;
  }
};

}  // namespace MXKernels::detail
