#include "dense_access.hpp"

#include <cstring>

namespace MXKernels::detail::x86 {
namespace {

// Column by column, which is along memory in a LayoutLeft matrix.
template <std::size_t Size>
void copy_values(DenseInput from, DenseOutput to, Index rows, Index cols) {
  const auto* source = static_cast<const std::byte*>(from.data);
  auto* target = static_cast<std::byte*>(to.data);
  for (Index col = 0; col < cols; ++col) {
#pragma GCC unroll 4
    for (Index row = 0; row < rows; ++row) {
      std::memcpy(target + to.offset(row, col) * Size, source + from.offset(row, col) * Size, Size);
    }
  }
}

void copy_values(const DenseInput& from, const DenseOutput& to, Index rows, Index cols) {
  switch (from.type) {
    case ScalarType::bf16:
      return copy_values<sizeof(bfloat16)>(from, to, rows, cols);
    case ScalarType::f32:
      return copy_values<sizeof(float)>(from, to, rows, cols);
    case ScalarType::f64:
      return copy_values<sizeof(double)>(from, to, rows, cols);
  }
}

}  // namespace

void BlockBuffer::fill(const DenseInput& part) {
  if (part.cols < block_size) std::memset(bytes_, 0, part.rows * block_size * size_of(part.type));
  copy_values(part, as_matrix(part.type, part.rows), part.rows, part.cols);
}

void BlockBuffer::drain(const DenseOutput& part) {
  copy_values(as_dense<const void>(as_matrix(part.type, part.rows)), part, part.rows, part.cols);
}

}  // namespace MXKernels::detail::x86
