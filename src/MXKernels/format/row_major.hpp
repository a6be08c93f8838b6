// The row-major layout, and the model for the others. A layout says how large its two Views are,
// and where a block's bytes lie in them; `pitch` is a View's row stride. Each byte belongs to one
// block, so that blocks can be written in parallel. A layout may reorder the bits inside a block:
// `shuffle` does so on the way to memory, and `unshuffle` undoes it.
#pragma once

#include "MXKernels/format/block.hpp"
#include "MXKernels/format/extents.hpp"

namespace MXKernels::detail {

struct RowMajorLayout : Unshuffled {
  MXKERNELS_INLINE static constexpr Extents element_extents(Index rows, Index blocks) {
    return {.rows = rows, .bytes_per_row = blocks * block_bytes};
  }
  MXKERNELS_INLINE static constexpr Extents scale_extents(Index rows, Index blocks) {
    return {.rows = rows, .bytes_per_row = blocks};
  }
  MXKERNELS_INLINE static constexpr Index element_offset(Index pitch, Index row, Index block,
                                                         int byte) {
    return row * pitch + block * block_bytes + byte;
  }
  MXKERNELS_INLINE static constexpr Index scale_offset(Index pitch, Index row, Index block) {
    return row * pitch + block;
  }
};

}  // namespace MXKernels::detail
