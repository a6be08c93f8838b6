// Which operands the kernels can read and write in wide pieces. The others go element by element.
#pragma once

#include <cstdint>

#include "MXKernels/format/block.hpp"
#include "MXKernels/format/dense.hpp"
#include "MXKernels/format/packed.hpp"
#include "MXKernels/records/problem.hpp"

namespace MXKernels::detail::cuda {

inline bool is_aligned(const void* pointer, Index bytes) {
  return reinterpret_cast<std::uintptr_t>(pointer) % bytes == 0;
}

// Whether every run of `count` elements that starts at a multiple of `count` is an aligned vector.
template <class Void>
bool has_vectors_of(int count, const Dense<Void>& matrix) {
  return matrix.col_stride == 1 && (matrix.rows == 1 || matrix.row_stride % count == 0) &&
         is_aligned(matrix.data, count * size_of(matrix.type));
}

inline bool is_whole_bf16_vectors(const DenseInput& matrix) {
  return matrix.type == ScalarType::bf16 && has_vectors_of(8, matrix) && matrix.cols % 8 == 0;
}

// Whether the columns are whole, aligned vectors of 8 elements of two bytes.
template <class Void>
bool has_column_vectors(const Dense<Void>& matrix) {
  return matrix.row_stride == 1 && matrix.rows % 8 == 0 && matrix.col_stride % 8 == 0 &&
         is_aligned(matrix.data, 16);
}

// Whether C is only written, as rows of bfloat16, and a lane's results for a row take one store.
inline bool has_simple_output(const GemmProblem& problem) {
  const DenseOutput& c = problem.c;
  const int width = problem.epilogue.is_gated() ? 1 : 2;
  return c.type == ScalarType::bf16 && has_vectors_of(width, c) && c.cols % width == 0 &&
         c.row_stride < Index{1} << 30 && problem.epilogue.beta == 0;
}

// Whether the epilogue is short enough to be unrolled over all of a lane's accumulators.
inline bool has_simple_epilogue(const GemmProblem& problem) {
  const Activation activation = problem.epilogue.activation;
  return has_simple_output(problem) &&
         (activation == Activation::none || activation == Activation::relu);
}

// The same for rows of floats without an activation, as between the steps of a composed call.
inline bool has_simple_float_epilogue(const GemmProblem& problem) {
  const DenseOutput& c = problem.c;
  return c.type == ScalarType::f32 && has_vectors_of(2, c) && c.cols % 2 == 0 &&
         problem.epilogue.beta == 0 && problem.epilogue.activation == Activation::none;
}

// A gated activation is unrolled too, on a path of its own.
inline bool has_unrolled_epilogue(const GemmProblem& problem) {
  return has_simple_epilogue(problem) || has_simple_float_epilogue(problem) ||
         (has_simple_output(problem) && problem.epilogue.is_gated());
}

inline bool is_native(const PackedInput& matrix) {
  return matrix.elements.packing == Packing::hopper && matrix.scales.packing == Packing::hopper;
}

// Whether the weights take one multiplication to expand, and not two: see lopsided_gain.
inline bool is_lopsided(const GemmProblem& problem) {
  return problem.a.kind != OperandKind::weight_only && is_native(problem.b);
}

// Whether A is quantised in the call, and not just to MXFP4 without a rotation.
inline bool needs_general_quantizer(const Operand& a) {
  return a.kind == OperandKind::quantized && (a.format() != Format::mxfp4 || a.hadamard != 0);
}

inline bool is_standard(Packing packing) {
  return packing == Packing::row_major || packing == Packing::aiter;
}

inline bool is_standard(const PackedInput& matrix) {
  return is_standard(matrix.elements.packing) && is_standard(matrix.scales.packing);
}

inline bool has_aligned_blocks(const PackedInput& matrix) {
  return is_aligned(matrix.elements.data, block_bytes) && matrix.elements.pitch % block_bytes == 0;
}

// Whether the aligned word around each scale lies inside the matrix.
inline bool has_whole_scale_words(const PackedInput& matrix) {
  const Index blocks = blocks_in(matrix.cols);
  const Index pitch = matrix.scales.pitch;
  if (!is_aligned(matrix.scales.data, 4)) return false;
  if (matrix.scales.packing != Packing::row_major) return true;
  return pitch == blocks ? matrix.rows * pitch % 4 == 0 : pitch % 4 == 0 && blocks % 4 == 0;
}

}  // namespace MXKernels::detail::cuda
