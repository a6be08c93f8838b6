// What a host without a tuned backend gets: `portable`, beside KokkosBlas::gemm without a BLAS
// library. Both are built with the same flags.
#include <KokkosBlas3_gemm.hpp>

#include "host_timing.hpp"

namespace MXKernels::perf {
namespace {

// Kokkos Kernels calls a BLAS library only when all three Views have one layout.
using ColumnMajor = Kokkos::View<float**, Kokkos::LayoutLeft, Exec::memory_space>;

void add_own_blas(Summary& summary, const Shape& shape, const Workload& workload) {
  constexpr const char* name = "KokkosBlas::gemm, no BLAS";
  const RowMajor<float> a = workload.values_of_a();
  const RowMajor<float> b = workload.values_of_b();
  const RowMajor<float> b_transposed("B transposed", shape.k, shape.n);
  dequantize(Exec{}, workload.mxfp4_b(), ColumnMajor(b_transposed.data(), shape.n, shape.k));
  const ColumnMajor c("C", shape.m, shape.n);

  for (const bool k_contiguous : {true, false}) {
    const auto multiply = [=] {
      KokkosBlas::gemm("N", k_contiguous ? "T" : "N", 1.0F, a, k_contiguous ? b : b_transposed,
                       0.0F, c);
      Kokkos::fence();
    };
    Kokkos::deep_copy(c, 0);
    multiply();
    for (std::int64_t i = 0; i < shape.m; ++i) {
      for (std::int64_t j = 0; j < shape.n; ++j) workload.c(i, j) = bfloat16(c(i, j));
    }
    workload.check_result(name);
    add_call(summary,
             {.shape = shape.name(),
              .kernel = name,
              .is_baseline = true,
              .setting = k_contiguous ? "k_contiguous" : "n_contiguous",
              .flop = shape.flop()},
             multiply);
  }
}

void add_entries(Summary& summary, const Shape& shape, const Options& options) {
  const GemmOptions call{.kernel = "portable"};
  const Workload workload(shape, options);
  workload.check(Exec{}, call);
  add_call(summary, {.shape = shape.name(), .kernel = call.kernel, .flop = shape.flop()},
           [=] { workload.multiply(Exec{}, call); });
  add_own_blas(summary, shape, workload);
}

}  // namespace
}  // namespace MXKernels::perf

int main(int argc, char** argv) {
  namespace perf = MXKernels::perf;
  // pack gives row_major where there is no tuned backend.
  const perf::Options defaults{.shapes = {{4, 2880, 512}, {32, 2880, 512}, {256, 1024, 512}},
                               .layout = {}};
  return perf::run_on_host(argc, argv, defaults, perf::add_entries);
}
