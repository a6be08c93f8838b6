// The formats, Quantization and the rotation, through the public templates.
#include "fixture.hpp"

namespace MXKernels::test::formats {
namespace {

constexpr Index m = 5;
constexpr Index n = 64;
constexpr Index k = 256;

static_assert(MXKERNELS_VERSION >= 10000);
static_assert(mxfp6::bytes_per_block == 24 && mxfp6_e3m2::bytes_per_block == 24 &&
              mxfp8::bytes_per_block == 32 && mxfp8_e5m2::bytes_per_block == 32 &&
              mxint8::bytes_per_block == 32);
static_assert(sizeof(mxfp6::element_type) == 1 &&
              std::is_trivially_copyable_v<mxint8::element_type>);

template <class Tag>
Table decoded(const Matrix<Tag, Space>& matrix) {
  const Right<float> values("values", matrix.rows(), matrix.cols());
  Kokkos::fence();
  dequantize(Exec{}, matrix, values);
  return read(values);
}

template <class Tag>
Table expected_of(const Table& values, ScaleRule rule, int size = 0) {
  return dequantize_table(quantize_table(rotated(values, size), rule, format_of<Tag>));
}

bool same(const Table& a, const Table& b) { return same_values(a, b, ScalarType::f64); }

template <class Tag>
void expect_a_whole_life() {
  SCOPED_TRACE(element_format(format_of<Tag>).name);
  const Exec exec;
  const Table weights = wide_table(n, k, 3, 1);
  const auto view = view_of<Right<float>>(weights);
  const Table expected = expected_of<Tag>(weights, ScaleRule::ratio_ceil);
  const Matrix<Tag, Space> plain(exec, "plain", n, k);
  quantize(exec, view, plain);
  EXPECT_EQ(plain.elements().extent(1), k / 32 * Tag::bytes_per_block);
  EXPECT_TRUE(same(decoded(plain), expected));

  const Table corner(20, 64, [&](Index row, Index col) { return expected(3 + row, 96 + col); });
  EXPECT_TRUE(same(decoded(slice(plain, {3, 23}, {96, 160})), corner));
  const Matrix<Tag, Space> packed = pack(exec, plain);
  EXPECT_TRUE(same(decoded(slice(packed, {32, 64})), expected.part({32, 64})));

  const Matrix<Tag, Space> copy(exec, "copy", n, k, native);
  deep_copy(copy, create_mirror_and_copy(Kokkos::HostSpace{}, packed));
  const Matrix<Tag, Space> wrapped(plain.elements(), plain.scales(), n, k);
  const Matrix<Tag, Space> both(exec, "both", 2 * n, k);
  interleave(exec, wrapped, copy, both);
  EXPECT_TRUE(same(decoded(both),
                   Table(2 * n, k, [&](Index row, Index col) { return expected(row / 2, col); })));

  const Table values = normal_table(m, k, 2);
  const auto a = view_of<Right<bfloat16>>(values);
  const Right<float> c("C", m, n);
  const GemmOptions options{.workspace = Workspace(exec)};
  gemm(exec, quantized<Tag>(a), packed, c, options);
  EXPECT_TRUE(keeps_contract(read(c), ScalarType::f32,
                             multiply(expected_of<Tag>(values, ScaleRule::ratio_ceil), expected)));
}

TEST_F(Api, EveryFormatIsSlicedPackedCopiedAndMultiplied) {
  expect_a_whole_life<mxfp6>();
  expect_a_whole_life<mxfp6_e3m2>();
  expect_a_whole_life<mxfp8>();
  expect_a_whole_life<mxfp8_e5m2>();
  expect_a_whole_life<mxint8>();
}

TEST_F(Api, SixBitCodesAreALittleEndianStream) {
  Table values(1, 32);
  values.values = {7.5, .125, -1, 2.25};  // 0x1F, 0x01, 0x28 and 0x11
  values.values.resize(32);
  const Matrix<mxfp6, Space> matrix(Exec{}, "matrix", 1, 32);
  const auto view = view_of<Right<float>>(values);
  quantize(Exec{}, view, matrix);
  const auto bytes = create_mirror_and_copy(Kokkos::HostSpace{}, matrix).elements();
  EXPECT_THAT((std::array{bytes(0, 0).bits, bytes(0, 1).bits, bytes(0, 2).bits, bytes(0, 3).bits}),
              testing::ElementsAre(0x5F, 0x80, 0x46, 0));
}

TEST_F(Api, AnUnsetRuleDependsOnTheFormat) {
  const Exec exec;
  const Table values = normal_table(n, k, 1);
  const auto view = view_of<Right<float>>(values);
  const Matrix<mxfp8, Space> eight(exec, "eight", n, k);
  const Quantized four(exec, "four", n, k);
  quantize(exec, view, eight, {});
  quantize(exec, view, four, {});
  EXPECT_TRUE(same(decoded(eight), expected_of<mxfp8>(values, ScaleRule::ratio_ceil)));
  EXPECT_TRUE(same(decoded(four), expected_of<mxfp4>(values, ScaleRule::even)));
  quantize(exec, view, eight, ScaleRule::even);
  EXPECT_TRUE(same(decoded(eight), expected_of<mxfp8>(values, ScaleRule::even)));
  quantize(exec, view, eight, {.rule = ScaleRule::floor, .hadamard = 64});
  EXPECT_TRUE(same(decoded(eight), expected_of<mxfp8>(values, ScaleRule::floor, 64)));
}

TEST_F(Api, RotatingBothOperandsLeavesTheProduct) {
  const Exec exec;
  const Table values = normal_table(m, k, 1);
  const Table weights = normal_table(n, k, 2);
  const auto a = view_of<Right<bfloat16>>(values);
  const auto view = view_of<Right<float>>(weights);
  const Matrix<mxint8, Space> b(exec, "B", n, k);
  const Right<float> turned("turned", m, k);
  const Right<float> c("C", m, n);
  // mxint8 is off by under 1% of a product's size, which is 16. A wrong rotation is off by all.
  Product plain = multiply(values, weights);
  plain.tolerance = Table(m, n, 1);
  for (const int size : {32, 64, 128}) {
    quantize(exec, view, b, {.hadamard = size});
    gemm(exec, quantized<mxint8>(a, {.hadamard = size}), b, c);
    EXPECT_TRUE(keeps_contract(read(c), ScalarType::f32, plain));
    hadamard(exec, a, turned, size);
    gemm(exec, turned, b, c);
    EXPECT_TRUE(same(read(turned), rotated(values, size)));
    EXPECT_TRUE(keeps_contract(read(c), ScalarType::f32, plain));
  }
}

TEST_F(Api, RefusesALayoutOrARotationThatCannotBe) {
  const Exec exec;
  EXPECT_THAT([&] { (Matrix<mxfp6, Space>(exec, "W", n, k, aiter)); },
              is_refused("aiter", "mxfp6"));
  const Matrix<mxfp8, Space> narrow(exec, "narrow", n, k / 2);
  EXPECT_THAT([&] { (Matrix<mxfp8, Space>(narrow.elements(), narrow.scales(), n, k)); },
              is_refused("mxfp8", "at least 64 x 256"));

  const Right<float> a("A", m, 96);
  const Right<float> other("other", m, 96);
  const Quantized b(exec, "B", m, 96);
  const Right<float> c("C", m, m);
  EXPECT_THAT([&] { quantize(exec, a, b, {.hadamard = 16}); },
              is_refused("0, 32, 64 or 128", "16"));
  EXPECT_THAT([&] { hadamard(exec, a, other, 64); }, is_refused("64 must divide", "5 x 96"));
  EXPECT_THAT([&] { hadamard(exec, a, a, 32); }, is_refused("overlaps"));
  EXPECT_THAT([&] { gemm(exec, quantized<mxfp4>(a, {.hadamard = 128}), b, c); },
              is_refused("128 must divide", "A (5 x 96)"));
}

}  // namespace
}  // namespace MXKernels::test::formats
