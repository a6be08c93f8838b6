// gemm is right at every size: tails, padding, splits, empty extents and large offsets.
#include <cmath>
#include <set>

#include "fixture.hpp"
#include "support/kokkos_runtime.hpp"

namespace MXKernels::test {
namespace {

GemmCase ones(Index m, Index n, Index k) {
  return {.a = Table(m, k, 1), .b = quantize_table(Table(n, k, 1))};
}

TEST_P(Contract, KTails) {
  for (const Index k : {288, 2880, 30, 784}) {
    GemmCase test = ones(33, 17, k);
    test.a = Table(33, k, [](Index row, Index /*col*/) { return std::exp2(row % 4); });
    const Table expected(33, 17, [&](Index row, Index /*col*/) { return k << (row % 4); });
    expect_gemm(test, gemm_forms(), exactly(expected));
  }
}

// Every operand's padding, and the workspace, are 0xFF in all tests.
TEST_P(Contract, PaddingIsNeverTrusted) {
  for (const Index k : {96, 320}) {
    expect_gemm(ones(1, 5, k), gemm_forms(), exactly(Table(1, 5, static_cast<double>(k))));
  }
}

TEST_P(Contract, SplitKRemainders) {
  for (const Index k : {800, 7200}) {
    expect_gemm(ones(1, 16, k), gemm_forms(), exactly(Table(1, 16, static_cast<double>(k))));
  }
}

TEST_P(Contract, SmallRaggedShapes) {
  expect_gemm(normal_case(1, 1, 1));
  expect_gemm(normal_case(2, 3, 33));
  expect_gemm(normal_case(7, 130, 64));
  expect_gemm(normal_case(16, 32, 512));
  expect_gemm(normal_case(17, 47, 1000));
}

TEST_P(Contract, ShapesOfSeveralTiles) {
  expect_gemm(normal_case(65, 129, 672));
  expect_gemm(normal_case(260, 264, 256));
}

TEST_P(Contract, EmptyExtents) {
  expect_gemm(normal_case(0, 5, 64));
  expect_gemm(normal_case(5, 0, 64));
  GemmCase no_k = normal_case(5, 7, 0);
  expect_gemm(no_k, gemm_forms(), exactly(Table(5, 7)));
  no_k.epilogue = {.alpha = 3, .beta = 2};
  no_k.c = normal_table(5, 7, 3);
  expect_gemm(no_k, gemm_forms(), exactly(Table(5, 7)));
}

TEST_P(Contract, RowsMoreThan4GiBApart) {
  const DenseForm far{.padding = Index{1} << 31};
  const PackedForm far_blocks{.padding = Index{1} << 32};
  expect_gemm(normal_case(2, 32, 256),
              {{.a = far, .c = far},
               {.kind = OperandKind::weight_only, .a = far, .b = packed_as(target().native())},
               {.kind = OperandKind::prequantized, .a_packed = far_blocks}});
  expect_gemm(normal_case(3, 2, 256), {{.b = far_blocks}});
}

// Each tile's own offsets fit 32 bits, so the tuned kernels take these; the tiles' origins do not.
TEST_P(Contract, ManyRowsReachBeyond4GiB) {
  constexpr Index gap = (Index{4} << 20) - 4096;
  const DenseForm far{.padding = gap / 2};
  expect_gemm(normal_case(1060, 8, 64), {{.a = far, .c = far}});
  expect_gemm(normal_case(2, 1060, 544), {{.b = {.padding = gap}}});
}

TEST_P(Contract, PlainFloatViewsReachATunedKernel) {
  for (const Order order : {Order::right, Order::left}) {
    for (const Packing b : {Packing::aiter, target().native()}) {
      const DenseForm floats{.type = ScalarType::f32, .order = order};
      expect_tuned_choice(normal_case(20, 72, 200),
                          {{.a = floats, .b = packed_as(b), .c = floats}});
    }
  }
}

TEST_P(Contract, AgreesWithKokkosBlas) {
  for (const GemmCase& test : {normal_case(5, 96, 1024), normal_case(48, 200, 352)}) {
    const auto product =
        kokkos_blas_product(dequantize_table(quantize_table(test.a)), dequantize_table(test.b));
    if (!product) GTEST_SKIP() << "Kokkos Kernels is not available";
    expect_gemm(test, gemm_forms(OperandKind::quantized), exactly(*product));
    expect_gemm(test, gemm_forms(OperandKind::prequantized), exactly(*product));
  }
}

class Headline : public Contract {
 protected:
  void expect_exact_main_job(Index m, Index n, Index k) {
    const GemmCase test = normal_case(m, n, k);
    const Product expected = model_product(test, OperandKind::quantized);
    ASSERT_TRUE(expected.is_exact());
    for (const Packing b : std::set{Packing::aiter, target().native()}) {
      bool reached_a_tuned_kernel = false;
      const auto inspect = [&](const KernelInfo& kernel, const Table& c) {
        reached_a_tuned_kernel = reached_a_tuned_kernel || is_tuned(kernel);
        EXPECT_TRUE(keeps_contract(c, ScalarType::bf16, expected));
      };
      // The slow kernels treat all layouts alike, so once is enough for them.
      run_gemm_kernels(test, {.b = packed_as(b)}, inspect,
                       b == Packing::aiter ? Kernels::all : Kernels::tuned);
      EXPECT_EQ(reached_a_tuned_kernel, target().is_tuned());
    }
  }
};

INSTANTIATE_TEST_SUITE_P(On, Headline, testing::ValuesIn(targets()),
                         testing::PrintToStringParamName());

TEST_P(Headline, Exact4x2880x512) { expect_exact_main_job(4, 2880, 512); }
TEST_P(Headline, Exact16x2112x7168) { expect_exact_main_job(16, 2112, 7168); }
TEST_P(Headline, Exact32x4096x512) { expect_exact_main_job(32, 4096, 512); }
TEST_P(Headline, Exact32x2880x512) { expect_exact_main_job(32, 2880, 512); }
TEST_P(Headline, Exact64x7168x2048) { expect_exact_main_job(64, 7168, 2048); }
TEST_P(Headline, Exact256x3072x1536) { expect_exact_main_job(256, 3072, 1536); }

}  // namespace
}  // namespace MXKernels::test
