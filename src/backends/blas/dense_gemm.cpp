#include "dense_gemm.hpp"

#include <utility>

#include "MXKernels/detail/instance.hpp"

#ifdef MXKERNELS_HAS_KOKKOS_KERNELS
#include <KokkosKernels_config.h>
#endif

// Kokkos Kernels' own product is slower than `portable`, so it is not offered.
#if defined(KOKKOSKERNELS_ENABLE_TPL_BLAS) || defined(KOKKOSKERNELS_ENABLE_TPL_CUBLAS) || \
    defined(KOKKOSKERNELS_ENABLE_TPL_ROCBLAS)
#include <KokkosBlas3_gemm.hpp>

#include "vendors.hpp"

namespace MXKernels::detail::blas {
namespace {

template <class T, class Exec, class Void>
auto column_major_view(const Dense<Void>& matrix) {
  const Kokkos::View<T**, Kokkos::LayoutLeft, typename Exec::device_type, Kokkos::MemoryUnmanaged>
      padded(static_cast<T*>(matrix.data), matrix.cols == 1 ? matrix.rows : matrix.col_stride,
             matrix.cols);
  return Kokkos::subview(padded, std::pair(Index{0}, matrix.rows), Kokkos::ALL);
}

template <class Real, class Exec>
void multiply_as(const Exec& exec, DenseProduct product) {
  auto& [a, b, c, accumulates] = product;
  if (!is_column_major(c)) {  // C^T = B * A^T
    c = transposed(c);
    std::swap(a, b);
  }
  const auto stored = [](const DenseInput& matrix) {
    return column_major_view<const Real, Exec>(is_column_major(matrix) ? matrix
                                                                       : transposed(matrix));
  };
  Vendor<Exec>::gemm(exec, is_column_major(a) ? "N" : "T", is_column_major(b) ? "T" : "N", Real{1},
                     stored(a), stored(b), static_cast<Real>(accumulates ? 1 : 0),
                     column_major_view<Real, Exec>(c));
}

}  // namespace

bool is_available(const Instance& instance) {
  return std::visit([]<class Exec>(const Exec& exec) { return Vendor<Exec>::serves(exec); },
                    instance.space);
}

void multiply(const DenseProduct& product, const Instance& instance) {
  const auto launch = [&]<class Exec>(const Exec& exec) {
    if constexpr (Vendor<Exec>::exists) {
      product.c.type == ScalarType::f64 ? multiply_as<double>(exec, product)
                                        : multiply_as<float>(exec, product);
    }
  };
  std::visit(launch, instance.space);
}

}  // namespace MXKernels::detail::blas
#else
namespace MXKernels::detail::blas {

bool is_available(const Instance& /*instance*/) { return false; }
void multiply(const DenseProduct& /*product*/, const Instance& /*instance*/) {}

}  // namespace MXKernels::detail::blas
#endif
