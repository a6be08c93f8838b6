// gemm on each kind of View, and the list of its kernels.
#include "fixture.hpp"

namespace MXKernels::test::views {
namespace {

constexpr Index m = 9;
constexpr Index n = 40;
constexpr Index k = 200;

template <class A, class C>
void expect_every_kernel(const A& a, const Table& a_values, const C& c) {
  const Exec exec;
  const Workspace workspace(exec, 1 << 22);
  const Table weights = normal_table(n, k, 2);
  const ConstMatrix<mxfp4, Space> b = quantized_matrix(weights, native);
  const Table before = rounded(scalar_type_of<typename C::value_type>(), normal_table(m, n, 3));
  const Product expected = multiply(a_values, round_trip(weights));

  for (const KernelInfo& kernel : gemm_kernels(exec, a, b, c, {.workspace = workspace})) {
    write(c, before);
    gemm(exec, a, b, c, {.alpha = 2, .beta = -1, .workspace = workspace, .kernel = kernel.name});
    EXPECT_TRUE(keeps_contract(read(c), scalar_type_of<typename C::value_type>(), expected,
                               {.alpha = 2, .beta = -1}, before))
        << kernel.name;
  }
}

template <class A, class C>
void expect_every_kind_of_a(const A& a, const C& c) {
  const Table values = rounded(scalar_type_of<typename A::value_type>(), normal_table(m, k, 1));
  write(a, values);
  const typename A::const_type input = a;
  expect_every_kernel(input, values, c);
  expect_every_kernel(quantized<mxfp4>(input, ScaleRule::ceil), round_trip(values, ScaleRule::ceil),
                      c);

  const Quantized matrix(Exec{}, "A", m, k);
  quantize(Exec{}, input, matrix, ScaleRule::floor);
  expect_every_kernel(matrix, round_trip(values, ScaleRule::floor), c);
  dequantize(Exec{}, matrix, a);
  EXPECT_TRUE(same_values(read(a), round_trip(values, ScaleRule::floor), ScalarType::f64));
}

TEST_F(Api, GemmTakesBfloat16Views) {
  expect_every_kind_of_a(Right<bfloat16>("A", m, k), Right<bfloat16>("C", m, n));
}

TEST_F(Api, GemmTakesFloat16Views) {
  expect_every_kind_of_a(Right<float16>("A", m, k), Right<float16>("C", m, n));
}

TEST_F(Api, GemmTakesKokkosHalf) {
  using Kokkos::Experimental::half_t;
  expect_every_kind_of_a(Right<half_t>("A", m, k), Right<half_t>("C", m, n));
}

TEST_F(Api, GemmTakesLayoutLeftAndSubviews) {
  const Kokkos::View<float**, Kokkos::LayoutLeft, Space> a("A", m + 4, k);
  const Kokkos::View<double***, Kokkos::LayoutRight, Space> c("C", m, n + 1, 2);
  expect_every_kind_of_a(Kokkos::subview(a, std::pair<Index, Index>(1, m + 1), Kokkos::ALL),
                         Kokkos::subview(c, Kokkos::ALL, std::pair<Index, Index>(1, n + 1), 1));
}

TEST_F(Api, GemmTakesAAndCAsColumnsOfOneView) {
  const Right<float> both("both", m, k + n);
  expect_every_kind_of_a(Kokkos::subview(both, Kokkos::ALL, std::pair<Index, Index>(0, k)),
                         Kokkos::subview(both, Kokkos::ALL, std::pair<Index, Index>(k, k + n)));
}

#if KOKKOS_VERSION >= 30600
TEST_F(Api, GemmTakesKokkosBhalf) {
  using Kokkos::Experimental::bhalf_t;
  expect_every_kind_of_a(Right<bhalf_t>("A", m, k), Right<bhalf_t>("C", m, n));
}
#endif

TEST_F(Api, GemmKernelsListsTheChoiceFirstAndTheFallbacksLast) {
  const Exec exec;
  const Workspace workspace(exec);
  const auto a = quantized<mxfp4>(Right<bfloat16>("A", m, k));
  const Quantized b(exec, "B", n, k, aiter);
  const Right<bfloat16> c("C", m, n);

  const auto kernels = gemm_kernels(exec, a, b, c, {.workspace = workspace});
  ASSERT_GE(kernels.size(), runs_on_host<Exec> ? 2U : 1U);
  EXPECT_EQ(kernels.back().name, runs_on_host<Exec> ? "reference" : "portable");
  EXPECT_EQ(kernels[kernels.size() - (runs_on_host<Exec> ? 2 : 1)].name, "portable");

  for (const auto& [name, bytes] : kernels) {
    const auto forced = gemm_kernels(exec, a, b, c, {.workspace = workspace, .kernel = name});
    EXPECT_EQ(forced.front().name, name);
    EXPECT_EQ(forced.size(), kernels.size());

    gemm(exec, a, b, c, {.workspace = Workspace(exec, bytes), .kernel = name});
    exec.fence();
    const auto no_rows = quantized<mxfp4>(Right<bfloat16>("A", 0, k));
    const Right<bfloat16> empty("C", 0, n);
    EXPECT_NO_THROW(gemm(exec, no_rows, b, empty, {.kernel = name}));
    EXPECT_EQ(gemm_kernels(exec, no_rows, b, empty, {.kernel = name}).front().name, name);

    if (bytes == 0) continue;
    const GemmOptions too_small{.workspace = Workspace(exec, bytes - 1), .kernel = name};
    EXPECT_THAT([&] { gemm(exec, a, b, c, too_small); },
                is_refused(name, "needs a workspace of " + std::to_string(bytes)));
  }
  for (const KernelInfo& kernel : gemm_kernels(exec, a, b, c))
    EXPECT_EQ(kernel.workspace_bytes, 0U);
}

TEST_F(Api, GemmSeesAChangedInPlaceWithOrWithoutAWorkspace) {
  const Exec exec;
  const Table weights = normal_table(n, k, 2);
  const Quantized b = quantized_matrix(weights, aiter);
  const Right<bfloat16> a("A", m, k);
  const Right<float> c("C", m, n);
  for (const Workspace& workspace : {Workspace(exec), Workspace(exec, 100), Workspace()}) {
    for (const std::uint32_t seed : {5, 6}) {
      const Table values = normal_table(m, k, seed);
      write(a, values);
      gemm(exec, quantized<mxfp4>(a), b, c, {.workspace = workspace});
      EXPECT_TRUE(keeps_contract(read(c), ScalarType::f32,
                                 multiply(round_trip(values), round_trip(weights))));
    }
  }
}

TEST_F(Api, PortableOnAGpuKeepsTheTilesOfOneTeamApart) {
  if (std::is_same_v<Space, Kokkos::HostSpace>) GTEST_SKIP() << "only a GPU has teams";
  constexpr Index rows = Index{40000} * 32;  // more tiles than teams
  constexpr Index cols = 5;
  const auto value_at = [](Index row, Index /*col*/) { return static_cast<double>(1 + row % 7); };
  const Right<float> c("C", rows, cols);
  gemm(Exec{}, view_of<Right<float>>(Table(rows, 1, value_at)),
       quantized_matrix(Table(cols, 1, 1.0)), c, {.kernel = "portable"});
  EXPECT_TRUE(same_values(read(c), Table(rows, cols, value_at), ScalarType::f32));
}

}  // namespace
}  // namespace MXKernels::test::views
