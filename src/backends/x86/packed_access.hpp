// Reads and writes a quantised matrix by rows or by panels.
#pragma once

#include "MXKernels/format/packed_blocks.hpp"
#include "patch.hpp"
#include "simd/kernels.hpp"

namespace MXKernels::detail::x86 {

constexpr Interval rows_of_panel(Index panel, Index matrix_rows) {
  return {.begin = panel * panel_width, .end = std::min((panel + 1) * panel_width, matrix_rows)};
}

// The functions below take only accessible matrices. A layout that is native to a GPU is not one.
template <class Byte>
constexpr bool is_accessible(const Packed<Byte>& matrix) {
  const auto is_known = [](Packing packing) {
    return packing == Packing::row_major || packing == Packing::aiter || packing == Packing::x86;
  };
  return is_known(matrix.elements.packing) && is_known(matrix.scales.packing);
}

// The codes of one row, from `block` on. In an accessible layout their parts are evenly spaced.
template <class Byte>
RowCodes<Byte> codes_of(const Plane<Byte>& elements, Index row, Index block,
                        Format format = Format::mxfp4) {
  const Index bytes = bytes_per_block(format);
  if (elements.packing == Packing::row_major) {
    return {elements.data + row * elements.pitch + block * bytes, part_bytes(format), bytes,
            format};
  }
  return with_layout(elements.packing, [&](auto layout) {
    // A layout's formula counts pieces of the size of MXFP4's blocks.
    const auto offset = [&](Index r, Index byte) {
      return layout.element_offset(elements.pitch, r, byte / block_bytes, byte % block_bytes);
    };
    return RowCodes<Byte>{.first = elements.data + offset(row, block * bytes),
                          .part_step = offset(0, part_bytes(format)),
                          .block_step = offset(0, bytes),
                          .format = format};
  });
}

// These copy between one row's scales and contiguous bytes.
void read_row_scales(const Plane<const std::uint8_t>& scales, Index row, Interval blocks,
                     std::uint8_t* to);
void write_row_scales(const Plane<std::uint8_t>& scales, Index row, Interval blocks,
                      const std::uint8_t* from);

// Gives a few blocks of MXFP4 in any layout in the native order.
class PanelReader {
 public:
  static constexpr int max_blocks = 16;

  // The result lasts until the next read. Its rows beyond the matrix have scale byte 0.
  Panel read(const PackedInput& matrix, Index panel, Interval blocks);

 private:
  alignas(64) std::uint8_t elements_[max_blocks * panel_block_bytes];
  // Whole tiles of aiter's scales, which may begin before the blocks and end after them.
  alignas(64) std::uint8_t scales_[(max_blocks + scale_tile_blocks) * panel_width];
};

// The bytes that a read from that block on will touch.
Prefetch prefetch_from(const PackedInput& matrix, Index panel, Index block);

// Writes a few blocks of a panel, and leaves the matrix's padding alone.
void write_panel(const PackedOutput& matrix, Index panel, Interval blocks, const Panel& from);

}  // namespace MXKernels::detail::x86
