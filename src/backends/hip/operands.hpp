// Operands in the form that the kernels take, or nothing where they cannot take them.
#pragma once

#include <optional>

#include "arguments.hpp"

namespace MXKernels::detail::hip {

// Rows and columns are ints in device code, with room for a tile past the end.
constexpr bool fits_kernels(Index extent) { return extent <= Index{1} << 30; }

// The hardware counts a dimension's threads in 32 bits.
constexpr bool fits_grid_x(Index workgroups, int threads) {
  return workgroups * threads < Index{1} << 32;
}

std::optional<PackedMatrix> as_packed_matrix(const PackedInput& matrix);

// Whether a word holds the scales of four fragments.
bool has_scale_words(const PackedInput& matrix);

// Of bfloat16 or float.
std::optional<DenseRows> as_dense_rows(const DenseInput& matrix);

// For the general kernel: whether it can read the matrix at all, and whether by pieces.
bool has_near_strides(const DenseInput& matrix);
bool has_whole_pieces(const DenseInput& matrix);

CodeFormat as_code_format(Format format);

Output as_output(const DenseOutput& c, const Epilogue& epilogue);

}  // namespace MXKernels::detail::hip
