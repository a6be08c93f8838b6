// The bytes that an operand occupies, exactly: column ranges of one View do not overlap.
#pragma once

#include <cstdint>

#include "MXKernels/format/dense.hpp"
#include "MXKernels/format/packed_blocks.hpp"
#include "MXKernels/records/groups.hpp"

namespace MXKernels::detail {

// Runs of contiguous bytes, on a grid of up to two dimensions.
struct Footprint {
  struct Axis {
    Index count = 1;
    Index step = 0;
  };

  const void* data = nullptr;
  Index run_bytes = 0;  // 0 for an empty operand
  Axis inner;
  Axis outer;

  // From the first byte to the last.
  Index span() const {
    if (run_bytes == 0) return 0;
    return (outer.count - 1) * outer.step + (inner.count - 1) * inner.step + run_bytes;
  }
};

Footprint grid_footprint(const void* data, Index item_bytes, Footprint::Axis rows,
                         Footprint::Axis cols);

template <class Void>
Footprint footprint(const Dense<Void>& matrix) {
  const Index size = size_of(matrix.type);
  return grid_footprint(matrix.data, size, {.count = matrix.rows, .step = matrix.row_stride * size},
                        {.count = matrix.cols, .step = matrix.col_stride * size});
}

template <class Byte>
Footprint footprint(const Plane<Byte>& plane, Extents extents) {
  return grid_footprint(plane.data, 1, {.count = extents.rows, .step = plane.pitch},
                        {.count = extents.bytes_per_row, .step = 1});
}

template <class Byte>
Footprint element_footprint(const Packed<Byte>& matrix) {
  return footprint(matrix.elements, element_extents(matrix.elements.packing, matrix.rows,
                                                    matrix.cols, matrix.format));
}

template <class Byte>
Footprint scale_footprint(const Packed<Byte>& matrix) {
  return footprint(matrix.scales, scale_extents(matrix.scales.packing, matrix.rows, matrix.cols));
}

// Empty for a plain product.
inline Footprint footprint(const Groups& groups) {
  const Index size = groups.is_wide ? 8 : 4;
  return grid_footprint(
      groups.offsets, size, {},
      {.count = groups.count > 0 ? groups.count + 1 : 0, .step = groups.stride * size});
}

bool overlap(const Footprint& a, const Footprint& b);

// Whether two entries of the matrix have one address.
bool overlaps_itself(const DenseOutput& matrix);

}  // namespace MXKernels::detail
