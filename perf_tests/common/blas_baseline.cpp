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

void time_blas(benchmark::State& state, const Workload& workload, bool b_is_k_contiguous) {
  const RowMajor<float> a = workload.values_of_a();
  const RowMajor<float> c("C", workload.c.extent(0), workload.c.extent(1));
  const Floats b("B", b_is_k_contiguous ? workload.b.cols() : workload.b.rows(),
                 b_is_k_contiguous ? workload.b.rows() : workload.b.cols());
  if (b_is_k_contiguous) {
    dequantize(Exec{}, workload.b, RowMajor<float>(b.data(), b.extent(1), b.extent(0)));
  } else {
    dequantize(Exec{}, workload.b, b);
  }
  const auto multiply = [&] {  // C^T = B * A^T
    KokkosBlas::gemm(b_is_k_contiguous ? "T" : "N", "N", 1.0F, b, transposed(a), 0.0F,
                     transposed(c));
    Kokkos::fence();
  };
  Kokkos::fence();
  multiply();
  while (state.KeepRunning()) multiply();
}

}  // namespace

void add_blas_baseline(Summary& summary, const std::string& shape_name, const Workload& workload) {
  const Shape shape{workload.quantized_a.rows(), workload.b.rows(), workload.b.cols()};
  for (const bool b_is_k_contiguous : {true, false}) {
    summary.add({.shape = shape_name,
                 .kernel = "KokkosBlas::gemm",
                 .is_baseline = true,
                 .setting = b_is_k_contiguous ? "k_contiguous" : "n_contiguous",
                 .flop = shape.flop()},
                [=](benchmark::State& state) { time_blas(state, workload, b_is_k_contiguous); });
  }
}

}  // namespace MXKernels::perf
#else
namespace MXKernels::perf {

void add_blas_baseline(Summary& /*summary*/, const std::string& /*shape_name*/,
                       const Workload& /*workload*/) {}

}  // namespace MXKernels::perf
#endif
