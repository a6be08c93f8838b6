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

// A layout's formulas count pieces of 16 bytes, which are mxfp4's blocks.
MXKERNELS_INLINE Extents element_extents(Packing packing, Index rows, Index cols,
                                         Format format = Format::mxfp4) {
  const Index bytes = blocks_in(cols) * bytes_per_block(format);
  if (packing == Packing::row_major) return {.rows = rows, .bytes_per_row = bytes};
  return with_layout(
      packing, [&](auto layout) { return layout.element_extents(rows, bytes / block_bytes); });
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

// Of byte j of a block.
template <Format F, class Layout>
MXKERNELS_INLINE constexpr Index byte_offset(Index pitch, Index row, Index block, int j) {
  constexpr int bytes = bytes_per_block(F);
  if constexpr (bytes % block_bytes == 0) {
    return Layout::element_offset(pitch, row, block * (bytes / block_bytes) + j / block_bytes,
                                  j % block_bytes);
  } else {
    return row * pitch + block * bytes + j;
  }
}

// As with_layout, but compiled only for the layouts that can hold the format's elements.
#if defined(__NVCC__)
#pragma nv_exec_check_disable
#endif
template <Format F, class Function>
MXKERNELS_INLINE auto with_element_layout(Packing packing, const Function& function) {
  if constexpr (F == Format::mxfp4) {
    return with_layout(packing, function);
  } else {
    return packing == Packing::aiter ? function(AiterLayout{}) : function(RowMajorLayout{});
  }
}

// F is the matrix's format.
template <Format F = Format::mxfp4>
MXKERNELS_INLINE BlockOf<F> load_block(const PackedInput& matrix, Index row, Index block) {
  const auto& elements = matrix.elements;
  const auto codes = with_element_layout<F>(elements.packing, [&]<class Layout>(Layout) {
    decltype(BlockOf<F>::codes) stored{};
    for (int j = 0; j < bytes_per_block(F); ++j) {
      stored.put_byte(j, elements.data[byte_offset<F, Layout>(elements.pitch, row, block, j)]);
    }
    return Layout::unshuffle(stored);
  });
  return {.codes = codes, .scale = scale_at(matrix.scales, row, block)};
}

template <Format F = Format::mxfp4>
MXKERNELS_INLINE void store_block(const PackedOutput& matrix, Index row, Index block,
                                  const BlockOf<F>& value) {
  const auto& elements = matrix.elements;
  with_element_layout<F>(elements.packing, [&]<class Layout>(Layout) {
    const auto stored = Layout::shuffle(value.codes);
    for (int j = 0; j < bytes_per_block(F); ++j) {
      elements.data[byte_offset<F, Layout>(elements.pitch, row, block, j)] = stored.byte(j);
    }
  });
  scale_at(matrix.scales, row, block) = value.scale;
}

MXKERNELS_INLINE UnpackedBlock load_unpacked(const PackedInput& matrix, Index row, Index block) {
  return with_format(matrix.format, [&]<Format F>(FormatConstant<F>) {
    return with_code_width<8>(load_block<F>(matrix, row, block));
  });
}

MXKERNELS_INLINE void store_unpacked(const PackedOutput& matrix, Index row, Index block,
                                     const UnpackedBlock& value) {
  with_format(matrix.format, [&]<Format F>(FormatConstant<F>) {
    store_block<F>(matrix, row, block, with_code_width<element_format(F).bits>(value));
  });
}

}  // namespace MXKernels::detail
