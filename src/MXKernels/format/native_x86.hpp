// The native layout of the x86 kernels: panels of 32 rows, each one stream of whole blocks.
//
//   elements of a block   word 0 of rows 0..31 | word 1 of rows 0..31 | word 2 ... | word 3 ...
//   scales of a block     rows 0..31
//
// A word is 8 elements, so a plain vector load gives each 32-bit lane a row of its own.
#pragma once

#include "MXKernels/format/block.hpp"
#include "MXKernels/format/extents.hpp"

namespace MXKernels::detail {

struct X86Layout : Unshuffled {
  static constexpr int panel_rows = 32;

  MXKERNELS_INLINE static constexpr Extents element_extents(Index rows, Index blocks) {
    return {.rows = round_up(rows, panel_rows), .bytes_per_row = blocks * block_bytes};
  }
  MXKERNELS_INLINE static constexpr Extents scale_extents(Index rows, Index blocks) {
    return {.rows = round_up(rows, panel_rows), .bytes_per_row = blocks};
  }
  MXKERNELS_INLINE static constexpr Index element_offset(Index pitch, Index row, Index block,
                                                         int byte) {
    return (row / panel_rows * pitch + block * block_bytes + byte / 4 * 4) * panel_rows +
           row % panel_rows * 4 + byte % 4;
  }
  MXKERNELS_INLINE static constexpr Index scale_offset(Index pitch, Index row, Index block) {
    return (row / panel_rows * pitch + block) * panel_rows + row % panel_rows;
  }
};

}  // namespace MXKernels::detail
