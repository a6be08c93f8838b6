#include "kokkos_runtime.hpp"

#ifdef MXKERNELS_HAS_KOKKOS_KERNELS
#include <KokkosBlas3_gemm.hpp>
#include <Kokkos_Core.hpp>

namespace MXKernels::test {
namespace {

using Floats = Kokkos::View<float**, Kokkos::LayoutLeft>;

Floats upload(const Table& table) {
  const Floats view("operand", table.rows, table.cols);
  const auto host = Kokkos::create_mirror_view(view);
  for (Index row = 0; row < table.rows; ++row) {
    for (Index col = 0; col < table.cols; ++col) {
      host(row, col) = static_cast<float>(table(row, col));
    }
  }
  Kokkos::deep_copy(view, host);
  return view;
}

}  // namespace

std::optional<Table> kokkos_blas_product(const Table& a, const Table& b) {
  if (!start_kokkos()) return std::nullopt;
  const Floats c("c", a.rows, b.rows);
  KokkosBlas::gemm("N", "T", 1.0F, upload(a), upload(b), 0.0F, c);
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, c);
  return Table(a.rows, b.rows, [&](Index row, Index col) { return host(row, col); });
}

}  // namespace MXKernels::test
#else
namespace MXKernels::test {

std::optional<Table> kokkos_blas_product(const Table& /*a*/, const Table& /*b*/) {
  return std::nullopt;
}

}  // namespace MXKernels::test
#endif
