#pragma once

#include "MXKernels/matrix.hpp"

namespace MXKernels {
namespace detail::held {

template <class AnyMatrix>
struct Transposed {
  AnyMatrix matrix;
};

}  // namespace detail::held

/// Marks a Matrix as a B that multiplies from its other side: C[m, k] = A[m, n] * B[n, k]. That is
/// the gradient of the weight-only product, from the same stored weights. Each group is transposed.
template <class Format, class Space, bool IsConst>
[[nodiscard]] KOKKOS_INLINE_FUNCTION auto transposed(
    const detail::held::BasicMatrix<Format, Space, IsConst>& matrix) {
  return detail::held::Transposed<detail::held::BasicMatrix<Format, Space, IsConst>>{matrix};
}

}  // namespace MXKernels
