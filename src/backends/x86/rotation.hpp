// Shows a dense matrix to the vector code after its Hadamard rotation, if it has one.
#pragma once

#include <optional>

#include "MXKernels/format/hadamard.hpp"
#include "backends/default_arithmetic.hpp"
#include "dense_access.hpp"

namespace MXKernels::detail::x86 {

// The blocks that one rotation mixes, or 1 without any.
constexpr Index blocks_per_rotation(int hadamard) { return std::max(hadamard / block_size, 1); }

// What a thread must hold while it rotates. It is too dear to take for each row.
inline std::optional<DefaultArithmetic> arithmetic_for(int hadamard) {
  if (hadamard == 0) return std::nullopt;
  return std::optional<DefaultArithmetic>(std::in_place);
}

// Covers the patch with calls of visit(row, at most max_run_blocks blocks, a type, their values).
// A patch that begins or ends inside a rotation reads all of that rotation. The caller holds
// arithmetic_for(hadamard).
template <class Visit>
void for_each_rotated_run(const DenseInput& matrix, int hadamard, const Patch& patch,
                          const Visit& visit) {
  if (hadamard == 0) {
    for_each_run(matrix, patch, [&](Index row, Interval blocks, const void* values) {
      visit(row, blocks, matrix.type, values);
    });
    return;
  }
  alignas(64) FloatBlock floats[max_run_blocks];
  const auto rotate = [&](Interval rows, Interval blocks) {
    const auto place = [&](Index row, Index block) {
      return floats + (row - rows.begin) * blocks.size() + (block - blocks.begin);
    };
    for_each_run(matrix, {rows, blocks}, [&](Index row, Interval part, const void* values) {
      widen_blocks(matrix.type, values, part.size(), place(row, part.begin), 1);
    });
    rotate_blocks(hadamard, floats, rows.size() * blocks.size());
    const Interval wanted = overlap(blocks, patch.blocks);
    for (Index row = rows.begin; row < rows.end; ++row)
      visit(row, wanted, ScalarType::f32, place(row, wanted.begin));
  };

  const Index step = blocks_per_rotation(hadamard);
  const Index rows_at_once = matrix.col_stride == 1 ? 1 : BlockBuffer::max_rows;
  static_assert(max_run_blocks / BlockBuffer::max_rows % blocks_per_rotation(max_hadamard) == 0);
  for_each_piece({patch.blocks.begin / step * step, round_up(patch.blocks.end, step)},
                 max_run_blocks / rows_at_once, [&](Interval blocks) {
                   for_each_piece(patch.rows, rows_at_once,
                                  [&](Interval rows) { rotate(rows, blocks); });
                 });
}

}  // namespace MXKernels::detail::x86
