// What a composed call needs for one slab: its rows of each operand, and its part of the workspace.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "MXKernels/format/packed_blocks.hpp"
#include "backends/backend.hpp"

namespace MXKernels::detail {

// Hands out the workspace from its start.
class Arena {
 public:
  explicit Arena(std::byte* workspace) : workspace_(workspace) {}

  std::size_t used() const { return used_; }

  // What a kernel may have of a workspace of this size.
  Scratch rest_of(std::size_t bytes) const {
    return {.data = workspace_ == nullptr ? nullptr : workspace_ + used_, .bytes = bytes - used_};
  }

  template <class T>
  T* take(Index bytes) {
    const std::size_t offset = std::exchange(used_, used_ + round_up(bytes, Scratch::alignment));
    return workspace_ == nullptr ? nullptr : reinterpret_cast<T*>(workspace_ + offset);
  }

  // Rows start on 16 bytes, as the widest loads and stores of tuned kernels need.
  DenseOutput dense(ScalarType type, Index rows, Index cols) {
    const Index stride = round_up(cols, 8);
    return {.data = take<void>(rows * stride * size_of(type)),
            .type = type,
            .rows = rows,
            .cols = cols,
            .row_stride = stride};
  }

  PackedOutput packed(Format format, Packing scales, Index rows, Index cols) {
    return {.elements =
                plane(Packing::row_major, element_extents(Packing::row_major, rows, cols, format)),
            .scales = plane(scales, scale_extents(scales, rows, cols)),
            .rows = rows,
            .cols = cols,
            .format = format};
  }

 private:
  Plane<std::uint8_t> plane(Packing packing, Extents extents) {
    return {.data = take<std::uint8_t>(extents.rows * extents.bytes_per_row),
            .pitch = extents.bytes_per_row,
            .packing = packing};
  }

  std::byte* workspace_;
  std::size_t used_ = 0;
};

// Tests and tools plan for operands that they never allocate.
template <class T>
T* advanced(T* data, Index bytes) {
  if (data == nullptr) return nullptr;
  using Byte = std::conditional_t<std::is_const_v<T>, const std::uint8_t, std::uint8_t>;
  return static_cast<Byte*>(data) + bytes;
}

template <class Void>
Dense<Void> rows_of(Dense<Void> matrix, Interval rows) {
  matrix.data = advanced(matrix.data, matrix.offset(rows.begin, 0) * size_of(matrix.type));
  matrix.rows = rows.size();
  return matrix;
}

inline PackedInput rows_of(PackedInput matrix, Interval rows) {
  for (Plane<const std::uint8_t>* plane : {&matrix.elements, &matrix.scales}) {
    plane->data = advanced(plane->data, rows.begin * plane->pitch);
  }
  matrix.rows = rows.size();
  return matrix;
}

}  // namespace MXKernels::detail
