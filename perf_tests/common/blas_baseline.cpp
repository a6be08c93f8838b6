#include "blas_baseline.hpp"

#ifdef MXKERNELS_HAS_KOKKOS_KERNELS
#include <KokkosBlas3_gemm.hpp>

namespace MXKernels::perf {
namespace {

using Floats = Kokkos::View<float**, Kokkos::LayoutLeft>;

// The same memory, as the column-major transpose that BLAS libraries take.
Floats transposed(const RowMajor<float>& values) {
  return Floats(values.data(), values.extent(1), values.extent(0));
}

struct BlasProduct {
  BlasProduct(const Workload& workload, bool k_contiguous)
      : b_is_k_contiguous(k_contiguous),
        a(workload.values_of_a()),
        b("B", workload.shape().n, workload.shape().k),
        c("C", workload.c.extent(0), workload.c.extent(1)) {
    if (b_is_k_contiguous) {
      std::visit([&](const auto& from) { dequantize(Exec{}, from, b); }, workload.b);
    } else {
      std::visit([&](const auto& from) { dequantize(Exec{}, from, b_by_columns()); }, workload.b);
    }
    Kokkos::fence();
  }

  Floats b_by_columns() const { return Floats(b.data(), b.extent(0), b.extent(1)); }

  // C^T = B * A^T
  void operator()() const {
    KokkosBlas::gemm(b_is_k_contiguous ? "T" : "N", "N", 1.0F,
                     b_is_k_contiguous ? transposed(b) : b_by_columns(), transposed(a), 0.0F,
                     transposed(c));
    Kokkos::fence();
  }

  bool b_is_k_contiguous;
  RowMajor<float> a;
  RowMajor<float> b;
  RowMajor<float> c;
};

}  // namespace

void add_blas_baseline(Summary& summary, const std::string& shape_name, const Workload& workload) {
  constexpr const char* name = "KokkosBlas::gemm";
  const Shape shape = workload.shape();
  for (const bool b_is_k_contiguous : {true, false}) {
    const BlasProduct multiply(workload, b_is_k_contiguous);
    multiply();
    convert(multiply.c, workload.c);
    workload.check_result(name);
    summary.add({.shape = shape_name,
                 .kernel = name,
                 .is_baseline = true,
                 .setting = b_is_k_contiguous ? "k_contiguous" : "n_contiguous",
                 .flop = shape.flop()},
                [=](benchmark::State& state) {
                  while (state.KeepRunning()) multiply();
                });
  }
}

}  // namespace MXKernels::perf
#else
namespace MXKernels::perf {

void add_blas_baseline(Summary& /*summary*/, const std::string& /*shape_name*/,
                       const Workload& /*workload*/) {}

}  // namespace MXKernels::perf
#endif
