// Shows a dense matrix of any strides to the vector code as whole, contiguous blocks. Strided rows
// and a short last block go through a small buffer.
#pragma once

#include <cstddef>
#include <type_traits>

#include "MXKernels/format/block.hpp"
#include "MXKernels/format/dense.hpp"
#include "patch.hpp"
#include "simd/kernels.hpp"

namespace MXKernels::detail::x86 {

template <class Void>
Dense<Void> part_of(const Dense<Void>& matrix, Interval rows, Interval cols) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  Dense<Void> part = matrix;
  part.data = static_cast<Byte*>(matrix.data) +
              matrix.offset(rows.begin, cols.begin) * size_of(matrix.type);
  part.rows = rows.size();
  part.cols = cols.size();
  return part;
}

// The same matrix, made const if To is.
template <class To, class From>
Dense<To> as_dense(const Dense<From>& matrix) {
  const auto& [data, type, rows, cols, row_stride, col_stride] = matrix;
  return {data, type, rows, cols, row_stride, col_stride};
}

// One block of a few rows. A part of a matrix lies in it from column `first` on.
class BlockBuffer {
 public:
  static constexpr int max_rows = 16;

  DenseOutput as_matrix(ScalarType type, Index rows) {
    return {
        .data = bytes_, .type = type, .rows = rows, .cols = block_size, .row_stride = block_size};
  }
  void fill(const DenseInput& part, Index first);  // with zeros round a short block
  void drain(const DenseOutput& part, Index first);

 private:
  template <class Void>
  DenseOutput place_of(const Dense<Void>& part, Index first) {
    return part_of(as_matrix(part.type, part.rows), {0, part.rows}, {first, first + part.cols});
  }

  alignas(64) std::byte bytes_[sizeof(double) * max_rows * block_size];
};

enum class Access : std::uint8_t { read, write, update };

// Covers `part` with calls of visit(a few of its rows, a BlockBuffer's matrix that stands for
// them).
template <class Void, class Visit>
void for_each_buffered(const Dense<Void>& part, Index first, Access access, const Visit& visit) {
  BlockBuffer buffer;
  for_each_piece({.begin = 0, .end = part.rows}, BlockBuffer::max_rows, [&](Interval rows) {
    const Dense<Void> piece = part_of(part, rows, {.begin = 0, .end = part.cols});
    if (access != Access::write) buffer.fill(as_dense<const void>(piece), first);
    visit(rows, as_dense<Void>(buffer.as_matrix(part.type, rows.size())));
    if constexpr (!std::is_const_v<Void>) buffer.drain(piece, first);
  });
}

// Covers the patch with calls of visit(row, at most max_run_blocks blocks, their values).
template <class Void, class Visit>
void for_each_run(const Dense<Void>& matrix, const Patch& patch, const Visit& visit) {
  const auto part_with = [&](Interval blocks) {
    return part_of(matrix, patch.rows,
                   {blocks.begin * block_size, std::min(blocks.end * block_size, matrix.cols)});
  };
  const auto visit_rows = [&](Index first_row, Interval blocks, const Dense<Void>& values) {
    for (Index i = 0; i < values.rows; ++i) {
      visit(first_row + i, blocks, part_of(values, {i, i + 1}, {}).data);
    }
  };

  const auto [begin, end] = patch.blocks;
  const Index whole_end = matrix.col_stride == 1 ? matrix.cols / block_size : 0;
  const Index direct_end = std::clamp(whole_end, begin, end);
  for_each_piece({.begin = begin, .end = direct_end}, max_run_blocks,
                 [&](Interval blocks) { visit_rows(patch.rows.begin, blocks, part_with(blocks)); });

  constexpr Access access = std::is_const_v<Void> ? Access::read : Access::write;
  for_each_piece({.begin = direct_end, .end = end}, 1, [&](Interval block) {
    for_each_buffered(part_with(block), 0, access, [&](Interval rows, const Dense<Void>& values) {
      visit_rows(patch.rows.begin + rows.begin, block, values);
    });
  });
}

}  // namespace MXKernels::detail::x86
