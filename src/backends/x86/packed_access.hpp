// Reads and writes a quantised matrix by rows or by panels.
#pragma once

#include "patch.hpp"
#include "simd/kernels.hpp"

namespace MXKernels::detail::x86 {

constexpr Range rows_of_panel(Index panel, Index matrix_rows) {
  return {.begin = panel * panel_width, .end = std::min((panel + 1) * panel_width, matrix_rows)};
}

// What follows takes only such a matrix. A layout that is native to a GPU is not one.
template <class Byte>
constexpr bool is_accessible(const Packed<Byte>& matrix) {
  const auto is_known = [](Packing packing) {
    return packing == Packing::row_major || packing == Packing::aiter || packing == Packing::x86;
  };
  return is_known(matrix.elements.packing) && is_known(matrix.scales.packing);
}

void read_blocks(const PackedInput& matrix, Index row, Range blocks, Block* to);
void write_blocks(const PackedOutput& matrix, Index row, Range blocks, const Block* from);

// Gives a few blocks of any layout in the native order.
class PanelReader {
 public:
  static constexpr int most_blocks = 16;

  // The result lasts until the next read. Its rows beyond the matrix hold anything.
  Panel read(const PackedInput& matrix, Index panel, Range blocks);

 private:
  alignas(64) std::uint8_t elements_[most_blocks * panel_block_bytes];
  // Whole tiles of aiter's scales, which may begin before the blocks and end after them.
  alignas(64) std::uint8_t scales_[(most_blocks + scale_tile_blocks) * panel_width];
};

// What a read from that block on will touch.
Lookahead look_ahead(const PackedInput& matrix, Index panel, Index block);

// Leaves the padding alone.
void write_panel(const PackedOutput& matrix, Index panel, Range blocks, const Panel& from);

}  // namespace MXKernels::detail::x86
