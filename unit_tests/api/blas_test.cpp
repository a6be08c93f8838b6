// The kernel `blas`, by name. The contract suite checks its values on every form of problem.
#include "gpu_stream.hpp"

#ifdef MXKERNELS_HAS_KOKKOS_KERNELS
#include <KokkosKernels_config.h>
#endif

namespace MXKernels::test::blas {
namespace {

#if defined(KOKKOSKERNELS_ENABLE_TPL_CUBLAS) || defined(KOKKOSKERNELS_ENABLE_TPL_ROCBLAS) || \
    (defined(KOKKOSKERNELS_ENABLE_TPL_BLAS) && !defined(MXKERNELS_GPU))
TEST_F(Api, BlasIsListedOnlyWhereItIsNamed) {
  const Exec exec;
  const Right<double> a("A", 3, 64);
  const Quantized b(exec, "B", 5, 64);
  const Right<double> c("C", 3, 5);
  GemmOptions options{.workspace = Workspace(exec)};
  const std::vector<KernelInfo> others = gemm_kernels(exec, a, b, c, options);
  for (const KernelInfo& kernel : others) EXPECT_EQ(kernel.name.find("blas"), std::string::npos);

  options.kernel = "blas";
  const std::vector<KernelInfo> all = gemm_kernels(exec, a, b, c, options);
  EXPECT_EQ(all.front().name, "blas");
  EXPECT_EQ(all.size(), others.size() + 1);

  const std::size_t bytes = all.front().workspace_bytes;
  options.workspace = Workspace(exec, bytes - 1);
  EXPECT_THAT([&] { gemm(exec, a, b, c, options); },
              is_refused("blas", "needs a workspace of " + std::to_string(bytes)));
  const Kokkos::View<int*, Space> offsets("offsets", 2);
  EXPECT_THAT([&] { grouped_gemm(exec, a, b, c, offsets, options); }, is_refused("no groups"));
}

TEST_F(Api, BlasTakesWeightsLargerThanItsWorkspaceOnTheCallersInstance) {
#ifdef MXKERNELS_GPU
  GpuStream stream;
  const Exec exec = stream.instance();
#else
  const Exec exec;
#endif
  constexpr Index m = 2;
  constexpr Index n = 1061;
  constexpr Index k = 4099;
  const Quantized b = quantized_matrix(normal_table(n, k, 2), native);
  const Table weights = values_of(b);
  const GemmOptions options{.workspace = Workspace(exec, n * k * sizeof(double) * 3 / 4),
                            .kernel = "blas"};

  const Table values = normal_table(m, k, 1);
  const Kokkos::View<double**, Kokkos::LayoutLeft, Space> c("C", m, n);
  const auto a = view_of<Right<double>>(values);
  gemm(exec, a, b, c, options);
#ifdef MXKERNELS_GPU
  // Work on any other stream would break the capture, or be missing from it.
  stream.capture([&] { gemm(exec, a, b, c, options); });
  write(c, Table(m, n, 0));
  stream.replay();
#endif
  EXPECT_TRUE(keeps_contract(read(c), ScalarType::f64, multiply(values, weights)));

  const Table gradient = normal_table(m, n, 3);
  const auto back = view_of<Right<double>>(values);
  gemm(exec, view_of<Right<double>>(gradient), transposed(b), back, options);
  const Table by_columns(k, n, [&](Index row, Index col) { return weights(col, row); });
  EXPECT_TRUE(keeps_contract(read(back), ScalarType::f64, multiply(gradient, by_columns)));
}
#else
TEST_F(Api, BlasIsRefusedWithoutAVendorsLibrary) {
  const Exec exec;
  const Right<double> a("A", 3, 64);
  const Quantized b(exec, "B", 5, 64);
  const Right<double> c("C", 3, 5);
  const GemmOptions options{.workspace = Workspace(exec), .kernel = "blas"};
  EXPECT_THAT([&] { gemm(exec, a, b, c, options); }, is_refused("MXKernels_ENABLE_BLAS"));
}
#endif

}  // namespace
}  // namespace MXKernels::test::blas
