// The vendor's product of plain matrices, through Kokkos Kernels.
#pragma once

#include <limits>

#include "backends/backend.hpp"

namespace MXKernels::detail::blas {

// C[m, n] = A[m, k] * B[n, k]^T, added to C if it accumulates. All hold floats, or all doubles.
struct DenseProduct {
  DenseInput a;
  DenseInput b;
  DenseOutput c;
  bool accumulates = false;
};

template <class Void>
constexpr Dense<Void> transposed(const Dense<Void>& matrix) {
  return {matrix.data, matrix.type, matrix.cols, matrix.rows, matrix.col_stride, matrix.row_stride};
}

// Whether BLAS, which counts in int, can describe the matrix as it is.
template <class Void>
constexpr bool is_column_major(const Dense<Void>& matrix) {
  constexpr Index limit = std::numeric_limits<int>::max();
  return (matrix.row_stride == 1 || matrix.rows == 1) && matrix.rows <= limit &&
         matrix.cols <= limit &&
         (matrix.cols == 1 || (matrix.rows <= matrix.col_stride && matrix.col_stride <= limit));
}

template <class Void>
constexpr bool is_operand(const Dense<Void>& matrix) {
  return is_column_major(matrix) || is_column_major(transposed(matrix));
}

// Whether the library was built with a Kokkos Kernels that has a vendor's BLAS for the instance.
bool is_available(const Instance& instance);

// No extent is 0, and `is_operand` holds for each matrix. On a GPU, B is column-major: Kokkos
// Kernels then never takes its own path for small results, which sums with atomics.
void multiply(const DenseProduct& product, const Instance& instance);

}  // namespace MXKernels::detail::blas
