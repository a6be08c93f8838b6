#include "footprint.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace MXKernels::detail {
namespace {

Index address_of(const Footprint& bytes) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(bytes.data));
}

// The first place along the axis at which a stretch of `length` bytes ends beyond `offset`.
Index first_reaching(Footprint::Axis axis, Index length, Index offset) {
  if (offset < length) return 0;
  return axis.count == 1 ? 1 : (offset - length) / axis.step + 1;
}

// Whether any of the bytes lies in [begin, end), counted from the first of them.
bool touches(const Footprint& bytes, Index begin, Index end) {
  const auto& [data, run_bytes, inner, outer] = bytes;
  const Index line_bytes = (inner.count - 1) * inner.step + run_bytes;
  for (Index i = first_reaching(outer, line_bytes, begin); i < outer.count && i * outer.step < end;
       ++i) {
    const Index j = first_reaching(inner, run_bytes, begin - i * outer.step);
    if (j < inner.count && i * outer.step + j * inner.step < end) return true;
  }
  return false;
}

}  // namespace

Footprint grid_footprint(const void* data, Index item_bytes, Footprint::Axis rows,
                         Footprint::Axis cols) {
  if (rows.count == 0 || cols.count == 0) return {};
  if (rows.step < cols.step) std::swap(rows, cols);
  Footprint bytes{.data = data, .run_bytes = item_bytes, .inner = cols, .outer = rows};
  for (Footprint::Axis* axis : {&bytes.inner, &bytes.outer}) {
    // An axis that leaves no gaps only makes the run longer.
    if (axis->count == 1 || axis->step <= bytes.run_bytes) {
      bytes.run_bytes += (axis->count - 1) * axis->step;
      *axis = {};
    }
  }
  return bytes;
}

bool overlap(const Footprint& a, const Footprint& b) {
  if (a.run_bytes == 0 || b.run_bytes == 0) return false;
  const Index distance = address_of(a) - address_of(b);
  if (distance >= b.span() || -distance >= a.span()) return false;

  const bool a_has_fewer = a.outer.count * a.inner.count <= b.outer.count * b.inner.count;
  const Footprint& few = a_has_fewer ? a : b;
  const Footprint& many = a_has_fewer ? b : a;
  const Index origin = a_has_fewer ? distance : -distance;
  for (Index i = 0; i < few.outer.count; ++i) {
    for (Index j = 0; j < few.inner.count; ++j) {
      const Index begin = origin + i * few.outer.step + j * few.inner.step;
      if (touches(many, begin, begin + few.run_bytes)) return true;
    }
  }
  return false;
}

bool overlaps_itself(const DenseOutput& matrix) {
  const auto& [data, type, rows, cols, row_stride, col_stride] = matrix;
  if (rows == 0 || cols == 0) return false;
  if (row_stride == 0 && col_stride == 0) return rows > 1 || cols > 1;
  // The fewest rows down and columns back that return to the same address.
  const Index divisor = std::gcd(row_stride, col_stride);
  return col_stride / divisor < rows && row_stride / divisor < cols;
}

}  // namespace MXKernels::detail
