// The weight-only product of doubles, beside dgemm on weights that are dequantised beforehand.
#include <KokkosBlas3_gemm.hpp>

#include "host_timing.hpp"
#include "weight_only_product.hpp"

namespace MXKernels::perf {
namespace {

using Product = WeightOnlyProduct<double, Matrix<mxfp4>>;
using ColumnMajor = Kokkos::View<double**, Kokkos::LayoutLeft, Exec::memory_space>;

// The same memory, as the transpose that BLAS libraries take.
ColumnMajor by_columns(const RowMajor<double>& values) {
  return ColumnMajor(values.data(), values.extent(1), values.extent(0));
}

void add_dgemm(Summary& summary, const Shape& shape, const Product& product, bool k_contiguous) {
  const RowMajor<double> b("B", k_contiguous ? shape.n : shape.k, k_contiguous ? shape.k : shape.n);
  if (k_contiguous) {
    dequantize(Exec{}, product.b, b);
  } else {
    dequantize(Exec{}, product.b, by_columns(b));
  }
  // C^T = B * A^T
  const auto multiply = [=] {
    KokkosBlas::gemm(k_contiguous ? "T" : "N", "N", 1.0, by_columns(b), by_columns(product.a), 0.0,
                     by_columns(product.c));
    Kokkos::fence();
  };
  Kokkos::deep_copy(product.c, 0);
  multiply();
  product.check();
  add_call(summary,
           {.shape = shape.name(),
            .kernel = "KokkosBlas::gemm",
            .is_baseline = true,
            .setting = k_contiguous ? "k_contiguous" : "n_contiguous",
            .flop = shape.flop()},
           multiply);
}

void add_entries(Summary& summary, const Shape& shape, const Options& options) {
  const Workload workload(shape, options);
  Product product(workload.a, workload.mxfp4_b(), shape.n);
  if (!options.kernel.empty()) {
    product.options.kernel = options.kernel;  // a whole name, since `blas` is in no list
    Kokkos::deep_copy(product.c, 0);
    product();
    product.check();
  }
  const auto kernels = gemm_kernels(Exec{}, product.a, product.b, product.c, product.options);
  add_call(summary, {.shape = shape.name(), .kernel = kernels.front().name, .flop = shape.flop()},
           product);
  for (const bool k_contiguous : {true, false}) add_dgemm(summary, shape, product, k_contiguous);
}

}  // namespace
}  // namespace MXKernels::perf

int main(int argc, char** argv) {
  namespace perf = MXKernels::perf;
  const perf::Options defaults{.shapes = {{64, 7168, 2048}, {2048, 2048, 2048}, {262144, 128, 128}},
                               .a = perf::KindOfA::weight_only,
                               .layout = perf::native_layout};
  return perf::run_on_host(argc, argv, defaults, perf::add_entries);
}
