#pragma once

#include "MXKernels/detail/matrix_records.hpp"
#include "MXKernels/matrix.hpp"

namespace MXKernels {

/// Part of a Matrix or a ConstMatrix, sharing its memory. A range is {begin, end}, a pair or
/// Kokkos::ALL. Throws, naming the alignment needed, if the layout cannot be cut there.
template <class Quantized>
[[nodiscard]] auto slice(const Quantized& matrix, detail::SliceRange rows,
                         detail::SliceRange cols = Kokkos::ALL) {
  return detail::MatrixAccess::slice(matrix, rows, cols);
}

}  // namespace MXKernels
