// Reads and writes one block of a quantised matrix in any layout.
#pragma once

#include "MXKernels/format/aiter.hpp"
#include "MXKernels/format/block.hpp"
#include "MXKernels/format/native_hopper.hpp"
#include "MXKernels/format/native_x86.hpp"
#include "MXKernels/format/packed.hpp"
#include "MXKernels/format/row_major.hpp"

namespace MXKernels::detail {

// Calls `function` with an object of the packing's layout type.
#if defined(__NVCC__)
#pragma nv_exec_check_disable  // `function` exists only on the side that calls this
#endif
template <class Function>
MXKERNELS_INLINE auto with_layout(Packing packing, const Function& function) {
  switch (packing) {
    case Packing::aiter:
      return function(AiterLayout{});
    case Packing::x86:
      return function(X86Layout{});
    case Packing::hopper:
      return function(HopperLayout{});
    case Packing::row_major:
      return function(RowMajorLayout{});
  }
  __builtin_unreachable();
}

MXKERNELS_INLINE Extents element_extents(Packing packing, Index rows, Index cols) {
  return with_layout(packing,
                     [&](auto layout) { return layout.element_extents(rows, blocks_in(cols)); });
}

MXKERNELS_INLINE Extents scale_extents(Packing packing, Index rows, Index cols) {
  return with_layout(packing,
                     [&](auto layout) { return layout.scale_extents(rows, blocks_in(cols)); });
}

template <class Byte>
MXKERNELS_INLINE Byte& scale_at(const Plane<Byte>& scales, Index row, Index block) {
  return scales.data[with_layout(
      scales.packing, [&](auto layout) { return layout.scale_offset(scales.pitch, row, block); })];
}

MXKERNELS_INLINE Block load_block(const PackedInput& matrix, Index row, Index block) {
  const auto& elements = matrix.elements;
  const Codes codes = with_layout(elements.packing, [&](auto layout) {
    Codes stored{};
    for (int j = 0; j < block_bytes; ++j) {
      stored.put_byte(j, elements.data[layout.element_offset(elements.pitch, row, block, j)]);
    }
    return layout.unshuffle(stored);
  });
  return {.codes = codes, .scale = scale_at(matrix.scales, row, block)};
}

MXKERNELS_INLINE void store_block(const PackedOutput& matrix, Index row, Index block,
                                  const Block& value) {
  const auto& elements = matrix.elements;
  with_layout(elements.packing, [&](auto layout) {
    const Codes stored = layout.shuffle(value.codes);
    for (int j = 0; j < block_bytes; ++j) {
      elements.data[layout.element_offset(elements.pitch, row, block, j)] = stored.byte(j);
    }
  });
  scale_at(matrix.scales, row, block) = value.scale;
}

}  // namespace MXKernels::detail
