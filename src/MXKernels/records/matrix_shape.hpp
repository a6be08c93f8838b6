// What a Matrix knows beside its Views, and the checks on it.
#pragma once

#include "MXKernels/format/extents.hpp"
#include "MXKernels/format/options.hpp"
#include "MXKernels/format/packed.hpp"

namespace MXKernels::detail {

struct MatrixShape {
  Index rows = 0;
  Index cols = 0;
  Layout layout = {};
  Format format = Format::mxfp4;
  Packing element_packing = Packing::row_major;
  Packing scale_packing = Packing::row_major;
};

// A caller's View of bytes.
struct ViewShape {
  Index rows;
  Index bytes_per_row;
  Index pitch;
  bool has_data;
};

// These two throw std::invalid_argument for a matrix that cannot be.
MatrixShape shape_to_allocate(Format format, Index rows, Index cols, Layout layout, Packing native);
MatrixShape shape_to_wrap(Format format, Index rows, Index cols, Layout layout,
                          const ViewShape& elements, const ViewShape& scales);

Extents allocated_elements(const MatrixShape& shape);
Extents allocated_scales(const MatrixShape& shape);

// Part of a View of elements or of scales.
struct Subrange {
  Interval rows;
  Interval bytes;
};

struct Slice {
  MatrixShape shape;
  Subrange elements;
  Subrange scales;
};

// Throws std::invalid_argument where the layout cannot be cut.
Slice slice_of(const MatrixShape& shape, Interval rows, Interval cols);

}  // namespace MXKernels::detail
