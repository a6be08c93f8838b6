#pragma once

#include "MXKernels_Matrix.hpp"
#include "dispatch/matrix_records.hpp"

namespace MXKernels {

/// Part of a Matrix or a ConstMatrix, sharing its memory. A range is {begin, end}, a pair or
/// Kokkos::ALL. Throws, naming the alignment needed, if the layout cannot be cut there.
template <class Quantized>
[[nodiscard]] auto slice(const Quantized& matrix, detail::SliceRange rows,
                         detail::SliceRange cols = Kokkos::ALL) {
  return detail::MatrixAccess::slice(matrix, rows, cols);
}

}  // namespace MXKernels
