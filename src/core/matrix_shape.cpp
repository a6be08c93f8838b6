#include "MXKernels/records/matrix_shape.hpp"

#include "MXKernels/format/packed_blocks.hpp"
#include "errors.hpp"

namespace MXKernels::detail {
namespace {

constexpr const char* call = "MXKernels::Matrix";

template <class PublicLayout>
Packing packing_of(PublicLayout layout, Packing native) {
  switch (layout) {
    case PublicLayout::row_major:
      return Packing::row_major;
    case PublicLayout::aiter:
      return Packing::aiter;
    case PublicLayout::native:
      return native;
  }
  reject(call, "layout holds the unknown value ", static_cast<int>(layout));
}

void check_size(Index rows, Index cols) {
  if (rows < 0 || cols < 0) {
    reject(call, "rows and cols must not be negative, but are ", rows, " and ", cols);
  }
  // Leaves room for any layout's padding, and for the same matrix in doubles.
  constexpr Index max_elements = Index{1} << 59;
  constexpr Index padding = 1024;
  if (rows > max_elements || cols > max_elements ||
      rows + padding > max_elements / (cols + padding)) {
    reject(call, rows, " rows x ", cols, " cols is too large to address");
  }
}

void check_view(const char* name, const ViewShape& view, Extents needed, Packing packing,
                const MatrixShape& shape) {
  if (needed.rows == 0 || needed.bytes_per_row == 0) return;
  const auto refuse = [&](const auto&... demand) {
    reject(call, name, " is ", view.rows, " x ", view.bytes_per_row, ", but a ", shape.rows, " x ",
           shape.cols, " ", element_format(shape.format).name, " matrix in the ",
           packing == Packing::aiter ? "aiter" : "row_major", " layout needs ", demand...);
  };
  if (view.rows < needed.rows || view.bytes_per_row < needed.bytes_per_row) {
    refuse("at least ", needed.rows, " x ", needed.bytes_per_row);
  }
  if (!view.has_data) reject(call, name, " has a null data pointer");
  if (packing != Packing::aiter) return;
  // The width is part of aiter's formulas, so a wider View would hold other offsets.
  if (view.bytes_per_row != needed.bytes_per_row) {
    refuse("exactly ", needed.bytes_per_row, " columns");
  }
  if (view.pitch != view.bytes_per_row) {
    refuse("a contiguous View, not one with a row stride of ", view.pitch);
  }
}

}  // namespace

MatrixShape shape_to_allocate(Format format, Index rows, Index cols, Layout layout,
                              Packing native) {
  check_size(rows, cols);
  const Packing elements =
      packing_of(layout.elements, can_hold_elements(native, format) ? native : Packing::row_major);
  if (!can_hold_elements(elements, format)) {
    reject(call, "layout.elements is aiter, which ", element_format(format).name,
           " lacks; use row_major or native");
  }
  return {.rows = rows,
          .cols = cols,
          .layout = layout,
          .format = format,
          .element_packing = elements,
          .scale_packing = packing_of(
              layout.scales, can_hold_scales(native, format) ? native : Packing::row_major)};
}

MatrixShape shape_to_wrap(Format format, Index rows, Index cols, Layout layout,
                          const ViewShape& elements, const ViewShape& scales) {
  if (layout.elements == ElementLayout::native || layout.scales == ScaleLayout::native) {
    reject(call, "layout is native, which Views cannot be wrapped as; wrap them as row_major or ",
           "aiter, then call pack");
  }
  const MatrixShape shape = shape_to_allocate(format, rows, cols, layout, Packing::row_major);
  check_view("elements", elements, allocated_elements(shape), shape.element_packing, shape);
  check_view("scales", scales, scale_extents(shape.scale_packing, rows, cols), shape.scale_packing,
             shape);
  return shape;
}

Extents allocated_elements(const MatrixShape& shape) {
  return element_extents(shape.element_packing, shape.rows, shape.cols, shape.format);
}

Extents allocated_scales(const MatrixShape& shape) {
  const bool for_aiter = shape.layout.scales == ScaleLayout::aiter;
  const Index rows = round_up(shape.rows, for_aiter ? AiterLayout::allocated_scale_rows : 1);
  return scale_extents(shape.scale_packing, rows, shape.cols);
}

}  // namespace MXKernels::detail
