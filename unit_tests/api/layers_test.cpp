// A bias, groups and interleaved weights, as a caller brings them.
#include "fixture.hpp"

namespace MXKernels::test {
namespace {

template <class Scalar>
using Vector = Kokkos::View<Scalar*, Space>;

template <class Offset>
Vector<Offset> vector_of(const std::vector<Offset>& values) {
  const Vector<Offset> view("vector", values.size());
  Kokkos::deep_copy(view,
                    Kokkos::View<const Offset*, Kokkos::HostSpace>(values.data(), values.size()));
  return view;
}

// Row i of B sums to 32 * factors[i].
Quantized rows_of(const std::vector<double>& factors, Layout layout = {}) {
  return quantized_matrix(
      Table(std::ssize(factors), 32, [&](Index i, Index) { return factors[i]; }), layout);
}

TEST_F(Api, BiasIsAnyRank1View) {
  const auto a = view_of<Right<bfloat16>>(Table(1, 32, 1));
  const Quantized b = rows_of({1, -1, 2});
  const Right<float> c("C", 1, 3);
  const auto expect_sums = [&](const auto& bias) {
    gemm(Exec{}, a, b, c, {.bias = bias, .activation = Activation::relu});
    EXPECT_THAT(read(c).values, testing::ElementsAre(33, 0, 67));
  };
  const Vector<const double> doubles = vector_of<double>({1, 2, 3});
  expect_sums(doubles);
  const auto matrix = view_of<Right<bfloat16>>(Table(3, 5, [](Index i, Index) { return i + 1; }));
  expect_sums(Kokkos::subview(matrix, Kokkos::ALL, 4));
}

TEST_F(Api, OptionsKeepTheirBiasAlive) {
  Vector<float> bias("bias", 3);
  GemmOptions options{.bias = bias};
  EXPECT_EQ(bias.use_count(), 2);
  options.bias = {};
  EXPECT_EQ(bias.use_count(), 1);
}

TEST_F(Api, GemmRefusesAWrongEpilogue) {
  const Exec exec;
  const Right<float> a("A", 3, 32);
  const Quantized b(exec, "B", 6, 32);
  const Right<float> c("C", 3, 6);
  const Right<float> half("C", 3, 3);
  const auto with = [&](const Right<float>& output, const GemmOptions& options) {
    return [=] { gemm(exec, a, b, output, options); };
  };
  EXPECT_THAT(with(c, {.bias = Vector<float>("bias", 5)}), is_refused("bias has 5", "6 rows of B"));
  EXPECT_THAT(with(c, {.bias = Vector<float>()}), is_refused("bias has 0", "leave it unset"));
  EXPECT_THAT(with(c, {.bias = Vector<float>(static_cast<float*>(nullptr), 6)}),
              is_refused("bias", "null"));
  EXPECT_THAT(with(c, {.bias = Kokkos::subview(c, 1, Kokkos::ALL)}), is_refused("overlaps bias"));
  EXPECT_THAT(with(c, {.activation = Activation{99}}), is_refused("activation", "99"));
  EXPECT_THAT(with(c, {.activation = Activation::swiglu}), is_refused("must be 3 x 3", "half"));
  EXPECT_THAT(with(half, {.beta = 1, .activation = Activation::swiglu}),
              is_refused("beta must be 0"));
  EXPECT_THAT([&] { gemm(exec, a, slice(b, {0, 5}), half, {.activation = Activation::swiglu}); },
              is_refused("pairs", "has 5"));
  EXPECT_THAT(with(half, {.activation = Activation::swiglu, .swiglu_limit = -1}),
              is_refused("swiglu_limit must be positive", "-1"));
  EXPECT_THAT(with(c, {.swiglu_limit = 7}), is_refused("swiglu_limit is 7", "no SwiGLU"));
  EXPECT_THAT(with(c, {.accumulation = Accumulation{9}}), is_refused("accumulation", "9"));
  if (!can_access<Exec, Kokkos::HostSpace>) {
    EXPECT_THAT(with(c, {.bias = Kokkos::View<float*, Kokkos::HostSpace>("bias", 6)}),
                is_refused("bias is in the memory space Host", Exec::name()));
  }
}

TEST_F(Api, SwigluLimitReachesTheKernel) {
  const auto a = view_of<Right<bfloat16>>(Table(1, 32, 1));
  const Quantized b = rows_of({.75, -.5});
  const Right<float> c("C", 1, 1);
  gemm(Exec{}, a, b, c, {.activation = Activation::swiglu, .swiglu_limit = 10});
  EXPECT_NEAR(read(c)(0, 0), -99.99546, 1e-4);
}

TEST_F(Api, TransposedMultipliesEachGroupFromItsOtherSide) {
  const Exec exec;
  const Quantized b = rows_of({1, 2, 4, -1}, native);
  const auto a = view_of<Right<float>>(Table(2, 4, 1));
  const auto half = Kokkos::subview(a, Kokkos::ALL, std::pair(0, 2));
  const Right<float> c("C", 2, 32);
  gemm(exec, a, transposed(b), c, {.bias = vector_of(std::vector<float>(32, 1))});
  EXPECT_THAT(read(c).values, testing::Each(7));

  const Vector<int> offsets = vector_of<int>({0, 1, 2});
  std::vector<float> bias(64, 10);
  std::fill_n(bias.begin(), 32, 20);
  grouped_gemm(exec, half, transposed(b), c, offsets, {.bias = vector_of(bias)});
  EXPECT_THAT(read(c).part({0, 1}).values, testing::Each(23));
  EXPECT_THAT(read(c).part({1, 2}).values, testing::Each(13));

  EXPECT_THAT([&] { gemm(exec, half, transposed(b), c); },
              is_refused("A (2 x 2)", "each of the 4 rows of B", "transposed"));
  EXPECT_THAT([&] { gemm(exec, a, transposed(b), Right<float>("C", 2, 4)); },
              is_refused("must be 2 x 32", "the columns of B"));
  EXPECT_THAT([&] { gemm(exec, a, transposed(b), c, {.bias = Vector<float>("bias", 4)}); },
              is_refused("bias has 4", "32 rows of transposed(B)"));
}

TEST_F(Api, GroupedGemmTakesOffsetsOfAnyWidthAndStride) {
  const auto a = quantized<mxfp4>(view_of<Right<float>>(Table(4, 32, 1)));
  const Quantized b = rows_of({1, 2, 4});
  const Right<float> c("C", 4, 1);
  const GemmOptions options{.bias = vector_of<float>({1, 2, 3})};
  const auto expect_groups = [&](const auto& offsets) {
    write(c, Table(4, 1, -1));
    grouped_gemm(Exec{}, a, b, c, offsets, options);
    EXPECT_THAT(read(c).values, testing::ElementsAre(33, 131, 131, -1));
    EXPECT_THAT(grouped_gemm_kernels(Exec{}, a, b, c, offsets, options),
                testing::Contains(testing::Field(&KernelInfo::name, "portable")));
  };
  expect_groups(vector_of<int>({0, 1, 1, 3}));
  expect_groups(vector_of<std::size_t>({0, 1, 1, 3}));
  const Vector<unsigned> pairs = vector_of<unsigned>({9, 0, 9, 1, 9, 1, 9, 3});
  expect_groups(Kokkos::subview(Right<const unsigned>(pairs.data(), 4, 2), Kokkos::ALL, 1));
}

TEST_F(Api, GroupedGemmRefusesWhatDoesNotDivide) {
  const Exec exec;
  const Right<float> a("A", 3, 32);
  const Quantized b(exec, "B", 6, 32);
  const Right<float> c("C", 3, 2);
  const auto with = [&](const Vector<int>& offsets, const GemmOptions& options = {}) {
    return [=] { grouped_gemm(exec, a, b, c, offsets, options); };
  };
  EXPECT_THAT(with(Vector<int>("offsets", 1)), is_refused("grouped_gemm", "has 1", "at least 2"));
  EXPECT_THAT(with(Vector<int>("offsets", 5)), is_refused("B (6 x 32)", "4 groups"));
  EXPECT_THAT(with(Vector<int>("offsets", 3)), is_refused("must be 3 x 3", "one group of B"));
  EXPECT_THAT(with(Vector<int>("offsets", 4), {.bias = Vector<float>("bias", 2)}),
              is_refused("6 rows of B"));
  EXPECT_THAT(with(Vector<int>(static_cast<int*>(nullptr), 4)), is_refused("offsets", "null"));
  EXPECT_THAT(with(Vector<int>(reinterpret_cast<int*>(c.data()), 4)),
              is_refused("overlaps offsets"));

  const Right<float> tall(c.data(), Index{1} << 31, 0);
  EXPECT_THAT([&] { grouped_gemm(exec, tall, Quantized(), tall, Vector<int>("offsets", 2)); },
              is_refused("64-bit", "2147483648 rows"));
}

TEST_F(Api, InterleaveMakesTheBOfASwiglu) {
  const Table gate = normal_table(35, 70, 1);
  const Table up = normal_table(35, 70, 2);
  const Table both(70, 70, [&](Index i, Index j) { return (i % 2 == 0 ? gate : up)(i / 2, j); });
  const Quantized gates = quantized_matrix(gate, aiter);
  const ConstMatrix<mxfp4, Space> ups = quantized_matrix(up);
  for (const Layout layout : {Layout{}, aiter, native}) {
    const Quantized to(Exec{}, "to", 70, 70, layout);
    interleave(Exec{}, gates, ups, to);
    EXPECT_TRUE(same_values(values_of(to), round_trip(both), ScalarType::f32));
  }

  const Quantized to(Exec{}, "to", 70, 70);
  EXPECT_THAT([&] { interleave(Exec{}, gates, slice(ups, {0, 34}), to); },
              is_refused("gate (35 x 70) and up (34 x 70)"));
  EXPECT_THAT([&] { interleave(Exec{}, gates, ups, slice(to, {0, 69})); },
              is_refused("must be 70 x 70"));
  EXPECT_THAT([&] { interleave(Exec{}, gates, slice(to, {35, 70}), to); },
              is_refused("overlaps up"));
}

}  // namespace
}  // namespace MXKernels::test
