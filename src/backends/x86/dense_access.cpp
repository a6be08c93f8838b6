#include "dense_access.hpp"

#include <emmintrin.h>

#include <cstring>

namespace MXKernels::detail::x86 {
namespace {

// Transposes a square of one SSE2 vector a side, which every x86-64 processor has. Each round of
// interleaving rotates the bits of a value's index by one. Steps are in bytes.
template <int Size>
void transpose_square(const std::byte* from, Index from_step, std::byte* to, Index to_step) {
  constexpr int side = sizeof(__m128i) / Size;
  __m128i lines[side];
  for (int i = 0; i < side; ++i) std::memcpy(&lines[i], from + i * from_step, sizeof(__m128i));
  for (int round = 1; round < side; round *= 2) {
    __m128i mixed[side];
    for (int i = 0; i < side / 2; ++i) {
      const __m128i a = lines[i];
      const __m128i b = lines[i + side / 2];
      if constexpr (Size == 2) {
        mixed[2 * i] = _mm_unpacklo_epi16(a, b);
        mixed[2 * i + 1] = _mm_unpackhi_epi16(a, b);
      } else if constexpr (Size == 4) {
        mixed[2 * i] = _mm_unpacklo_epi32(a, b);
        mixed[2 * i + 1] = _mm_unpackhi_epi32(a, b);
      } else {
        mixed[2 * i] = _mm_unpacklo_epi64(a, b);
        mixed[2 * i + 1] = _mm_unpackhi_epi64(a, b);
      }
    }
    for (int i = 0; i < side; ++i) lines[i] = mixed[i];
  }
  for (int i = 0; i < side; ++i) std::memcpy(to + i * to_step, &lines[i], sizeof(__m128i));
}

// Copies column by column, which is along memory in a LayoutLeft matrix.
template <int Size>
void copy_values(DenseInput from, DenseOutput to, Index rows, Index cols) {
  constexpr int side = sizeof(__m128i) / Size;
  const auto source = [&](Index row, Index col) {
    return static_cast<const std::byte*>(from.data) + from.offset(row, col) * Size;
  };
  const auto target = [&](Index row, Index col) {
    return static_cast<std::byte*>(to.data) + to.offset(row, col) * Size;
  };
  const bool from_left = from.row_stride == 1 && to.col_stride == 1;
  const bool to_left = from.col_stride == 1 && to.row_stride == 1;
  if ((from_left || to_left) && rows % side == 0 && cols % side == 0) {
    const Index from_step = (from_left ? from.col_stride : from.row_stride) * Size;
    const Index to_step = (from_left ? to.row_stride : to.col_stride) * Size;
    for (Index col = 0; col < cols; col += side) {
      for (Index row = 0; row < rows; row += side) {
        transpose_square<Size>(source(row, col), from_step, target(row, col), to_step);
      }
    }
    return;
  }
  for (Index col = 0; col < cols; ++col) {
    for (Index row = 0; row < rows; ++row) std::memcpy(target(row, col), source(row, col), Size);
  }
}

void copy_values(const DenseInput& from, const DenseOutput& to, Index rows, Index cols) {
  with_scalar_type(from.type,
                   [&]<class T>(Tag<T>) { copy_values<sizeof(T)>(from, to, rows, cols); });
}

}  // namespace

void BlockBuffer::fill(const DenseInput& part, Index first) {
  if (part.cols < block_size) std::memset(bytes_, 0, part.rows * block_size * size_of(part.type));
  copy_values(part, place_of(part, first), part.rows, part.cols);
}

void BlockBuffer::drain(const DenseOutput& part, Index first) {
  copy_values(as_dense<const void>(place_of(part, first)), part, part.rows, part.cols);
}

}  // namespace MXKernels::detail::x86
