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

// The words of one row, from `block` on. In an accessible layout its words are evenly spaced.
template <class Byte>
RowWords<Byte> words_of(const Plane<Byte>& elements, Index row, Index block) {
  return with_layout(elements.packing, [&](auto layout) {
    return RowWords<Byte>{
        .first = elements.data + layout.element_offset(elements.pitch, row, block, 0),
        .word_step = layout.element_offset(elements.pitch, 0, 0, word_bytes),
        .block_step = layout.element_offset(elements.pitch, 0, 1, 0)};
  });
}

// These copy between one row's scales and contiguous bytes.
void read_row_scales(const Plane<const std::uint8_t>& scales, Index row, Interval blocks,
                     std::uint8_t* to);
void write_row_scales(const Plane<std::uint8_t>& scales, Index row, Interval blocks,
                      const std::uint8_t* from);

// Gives a few blocks of any layout in the native order.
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
