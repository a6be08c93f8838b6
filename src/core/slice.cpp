// Where a slice lies in its matrix's Views, and whether the layout can be cut there.
#include "MXKernels/format/packed_blocks.hpp"
#include "MXKernels/records/matrix_shape.hpp"
#include "errors.hpp"

namespace MXKernels::detail {
namespace {

constexpr const char* call = "MXKernels::slice";

// The same for every native layout, now and later, so that a program runs on any backend.
constexpr Index native_rows = 32;
static_assert(native_rows % X86Layout::panel_rows == 0 &&
              native_rows % HopperLayout::tile_rows == 0);

Index row_alignment(const MatrixShape& shape) {
  if (shape.layout.elements == ElementLayout::native ||
      shape.layout.scales == ScaleLayout::native) {
    return native_rows;
  }
  // One row is padded to a whole tile.
  return larger(element_extents(shape.element_packing, 1, 1).rows,
                scale_extents(shape.scale_packing, 1, 1).rows);
}

// An end must be aligned too: a write to the slice's padding would land on its neighbour.
void check_range(const char* name, Interval range, Index size, Index alignment, const char* why) {
  const auto refuse = [&](const auto&... demand) {
    reject(call, name, " [", range.begin, ", ", range.end, ") must ", demand...);
  };
  if (range.begin < 0 || range.end < range.begin || range.end > size) {
    refuse("run forwards inside the matrix's [0, ", size, ")");
  }
  const auto is_edge = [&](Index at) { return at % alignment == 0 || at == size; };
  if (!is_edge(range.begin) || !is_edge(range.end)) {
    refuse("begin and end at multiples of ", alignment, ", or at the matrix's end, ", size, ": ",
           why);
  }
}

}  // namespace

Slice slice_of(const MatrixShape& shape, Interval rows, Interval cols) {
  check_range("rows", rows, shape.rows, row_alignment(shape),
              "its layout keeps that many rows together");
  check_range("cols", cols, shape.cols, block_size, "a block shares one scale");
  if (shape.layout != Layout{} && cols.size() != shape.cols) {
    reject(call, "cols [", cols.begin, ", ", cols.end, ") must be all ", shape.cols,
           " in an aiter or native layout; slice a row_major matrix at multiples of ", block_size,
           ", then pack or repack the slice");
  }
  MatrixShape part = shape;
  part.rows = rows.size();
  part.cols = cols.size();
  const auto subrange = [&](Extents extents, Index first_byte) {
    return Subrange{.rows = {.begin = rows.begin, .end = rows.begin + extents.rows},
                    .bytes = {.begin = first_byte, .end = first_byte + extents.bytes_per_row}};
  };
  const Index first_block = cols.begin / block_size;
  return {
      .shape = part,
      .elements = subrange(allocated_elements(part), first_block * bytes_per_block(shape.format)),
      .scales = subrange(scale_extents(part.scale_packing, part.rows, part.cols), first_block)};
}

}  // namespace MXKernels::detail
