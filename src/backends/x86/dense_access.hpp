// Shows a dense matrix of any strides to the vector code as whole, contiguous blocks. Strided rows
// and a short last block go through a small buffer.
#pragma once

#include <cstddef>
#include <type_traits>

#include "format/block.hpp"
#include "format/dense.hpp"
#include "patch.hpp"
#include "simd/kernels.hpp"

namespace MXKernels::detail::x86 {

// The part of the patch that lies inside the matrix.
template <class Void>
Dense<Void> part_of(const Dense<Void>& matrix, const Patch& patch) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  const Index first_col = patch.blocks.begin * block_size;
  Dense<Void> part = matrix;
  part.data = static_cast<Byte*>(matrix.data) +
              matrix.offset(patch.rows.begin, first_col) * size_of(matrix.type);
  part.rows = patch.rows.size();
  part.cols = std::min(patch.blocks.end * block_size, matrix.cols) - first_col;
  return part;
}

// The same matrix, made const if To is.
template <class To, class From>
Dense<To> as_dense(const Dense<From>& matrix) {
  const auto& [data, type, rows, cols, row_stride, col_stride] = matrix;
  return {data, type, rows, cols, row_stride, col_stride};
}

// One block of a few rows.
class BlockBuffer {
 public:
  static constexpr int most_rows = 16;

  DenseOutput as_matrix(ScalarType type, Index rows) {
    return {
        .data = bytes_, .type = type, .rows = rows, .cols = block_size, .row_stride = block_size};
  }
  void fill(const DenseInput& part);  // with zeros after a short block
  void drain(const DenseOutput& part);

 private:
  alignas(64) std::byte bytes_[sizeof(double) * most_rows * block_size];
};

enum class Access : std::uint8_t { read, write, update };

// Covers the patch with calls of visit(piece, its values with contiguous rows).
template <class Void, class Visit>
void for_each_contiguous(const Dense<Void>& matrix, const Patch& patch, Access access,
                         const Visit& visit) {
  const auto [begin, end] = patch.blocks;
  const Index whole_end = matrix.col_stride == 1 ? matrix.cols / block_size : 0;
  const Index direct_end = std::clamp(whole_end, begin, end);
  for_each_piece({.begin = begin, .end = direct_end}, longest_run, [&](Range blocks) {
    const Patch piece{.rows = patch.rows, .blocks = blocks};
    visit(piece, part_of(matrix, piece));
  });

  BlockBuffer buffer;
  for_each_piece({.begin = direct_end, .end = end}, 1, [&](Range block) {
    for_each_piece(patch.rows, BlockBuffer::most_rows, [&](Range rows) {
      const Patch piece{.rows = rows, .blocks = block};
      const Dense<Void> part = part_of(matrix, piece);
      if (access != Access::write) buffer.fill(as_dense<const void>(part));
      visit(piece, as_dense<Void>(buffer.as_matrix(matrix.type, rows.size())));
      if constexpr (!std::is_const_v<Void>) buffer.drain(part);
    });
  });
}

// Covers the patch with calls of visit(row, at most longest_run blocks, their values).
template <class Void, class Visit>
void for_each_run(const Dense<Void>& matrix, const Patch& patch, const Visit& visit) {
  constexpr Access access = std::is_const_v<Void> ? Access::read : Access::write;
  for_each_contiguous(matrix, patch, access, [&](const Patch& piece, const Dense<Void>& values) {
    for (Index i = 0; i < values.rows; ++i) {
      const Patch row{.rows = {.begin = i, .end = i + 1}, .blocks = {}};
      visit(piece.rows.begin + i, piece.blocks, part_of(values, row).data);
    }
  });
}

}  // namespace MXKernels::detail::x86
