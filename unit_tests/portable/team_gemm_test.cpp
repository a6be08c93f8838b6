// portable's kernels for GPUs, without one. On a GPU the contract suite runs whichever is chosen.
#include "backends/portable/team_gemm.hpp"

#include <gmock/gmock.h>

#include <limits>

#include "played_team.hpp"
#include "support/gemm_case.hpp"

namespace MXKernels::test {
namespace {

using enum OperandKind;
using enum ScalarType;
using portable::TeamKernel;

class TeamKernels : public testing::TestWithParam<TeamKernel> {
 protected:
  template <class Real>
  static void play_gemm(const GemmProblem& problem, bool is_backwards) {
    portable::with_team_kernel<Real>(GetParam(), problem.a, [&]<class Kernel>(Tag<Kernel>) {
      play(portable::TeamGemm<Kernel>(problem), is_backwards);
    });
  }

  static void expect_gemm(const GemmCase& unrounded, const GemmForm& form) {
    if (unrounded.is_b_transposed && GetParam() == TeamKernel::thin) return;
    const GemmCase test = rounded(form, unrounded);
    expect_gemm(test, form, model_product(test, form.kind));
  }

  static void expect_gemm(const GemmCase& test, const GemmForm& form, const Product& expected) {
    const GemmOperands operands(test, form);
    for (const bool is_backwards : {false, true}) {
      const HostDense c = operands.fresh_c();
      const bool in_doubles = form.kind == weight_only && form.a.type == f64;
      (in_doubles ? play_gemm<double> : play_gemm<float>)(operands.problem(c), is_backwards);
      EXPECT_TRUE(c.buffer().only_the_operand_was_written()) << test << form;
      EXPECT_TRUE(keeps_contract(c.table(), form.c.type, expected, test)) << test << form;
    }
  }

  static GemmCase transposed_case(Index m, Index n, Index k, Index groups = 1) {
    return {.a = normal_table(m, k, 1),
            .b = quantize_table(wide_table(groups * k, n, 3, 2)),
            .is_b_transposed = true};
  }
};

INSTANTIATE_TEST_SUITE_P(Each, TeamKernels,
                         testing::Values(TeamKernel::thin, TeamKernel::small, TeamKernel::large));

TEST_P(TeamKernels, SeveralTilesAndStepsInEveryTypeAndOrder) {
  for (const ScalarType type : {bf16, f16, f32, f64}) {
    for (const Order order : {Order::right, Order::left}) {
      const DenseForm dense{.type = type, .order = order, .padding = 1};
      const GemmForm form{.kind = weight_only, .a = dense, .c = dense};
      expect_gemm(normal_case(133, 135, 41), form);
      expect_gemm(normal_case(3, 9, 1100), form);
      expect_gemm(transposed_case(35, 135, 141), form);
      expect_gemm(normal_case(2, 3, 0), form);
    }
  }
}

TEST_P(TeamKernels, EveryFormatInEveryLayoutAndAlignment) {
  for (const Format format : {Format::mxfp4, Format::mxfp6, Format::mxfp6_e3m2, Format::mxfp8,
                              Format::mxfp8_e5m2, Format::mxint8}) {
    const GemmCase test{.a = wide_table(5, 330, 3, 1),
                        .b = quantize_table(wide_table(37, 330, 3, 2), ScaleRule::even, format),
                        .a_format = format};
    for (const PackedForm& packed : {packed_as(Packing::row_major),
                                     packed_as(Packing::aiter),
                                     packed_as(Packing::x86),
                                     packed_as(Packing::hopper),
                                     {.padding = 4},
                                     {.elements = Packing::aiter, .misalignment = 1}}) {
      expect_gemm(test, {.kind = prequantized, .a_packed = packed, .b = packed});
    }
    expect_gemm(test, {.kind = quantized});
  }
}

TEST_P(TeamKernels, ARotationLongerThanAStep) {
  GemmCase test = normal_case(5, 8, 256);
  test.hadamard = 128;
  expect_gemm(test, {.kind = quantized});
}

TEST_P(TeamKernels, TheWholeRangeOfScales) {
  for (const int exponent : {-125, 125}) {
    const GemmCase test{.a = Table(2, 64, std::exp2(-exponent)),
                        .b = quantize_table(Table(3, 64, std::exp2(exponent)))};
    expect_gemm(test, {.kind = weight_only});
  }
  GemmCase test = normal_case(2, 5, 64);
  test.b(3, 1).scale = nan_scale;
  test.a(1, 0) = std::numeric_limits<double>::quiet_NaN();
  expect_gemm(test, {.kind = weight_only});
}

TEST_P(TeamKernels, AnInfiniteWeightMeetsNoZeroPastTheEndOfK) {
  GemmCase test{.a = Table(2, 64, 1),
                .b = quantize_table(Table(3, 64, 1), ScaleRule::even, Format::mxfp8_e5m2)};
  test.b(1, 1).codes.put_byte(0, 0x7C);
  Table c(2, 3, 64);
  c(0, 1) = c(1, 1) = std::numeric_limits<double>::infinity();
  expect_gemm(test, {.kind = weight_only}, {.values = c, .tolerance = Table(2, 3, 0)});
}

TEST_P(TeamKernels, GroupsWithAnEpilogue) {
  for (GemmCase test : {normal_case(150, 4 * 38, 40), transposed_case(150, 38, 40, 4)}) {
    test.offsets = {2, 7, 7, 141, 149};
    test.bias = normal_table(1, 4 * 38, 3);
    test.epilogue = {.alpha = .125F, .activation = Activation::swiglu};
    expect_gemm(test, {.kind = weight_only});
    test.epilogue = {.beta = -.5F};
    test.c = normal_table(150, 38, 4);
    expect_gemm(test, {.kind = weight_only, .a = {.type = f64}, .c = {.type = f64}});
  }
}

TEST(TeamKernel, FewRowsAreThinAndOnlyAFullGpuGetsLargeTiles) {
  const auto chosen = [](Index m, Index n, Index k, bool is_b_transposed = false) {
    const GemmProblem problem{.a = {},
                              .b = {.elements = {}, .scales = {}, .rows = k, .cols = k},
                              .c = {.rows = m, .cols = n},
                              .epilogue = {},
                              .is_b_transposed = is_b_transposed};
    return portable::choose_team_kernel<float>(problem, 132);
  };
  EXPECT_EQ(chosen(4, 16384, 16384), TeamKernel::thin);
  EXPECT_EQ(chosen(4, 16384, 16384, true), TeamKernel::small);
  EXPECT_EQ(chosen(64, 7168, 2048), TeamKernel::small);
  EXPECT_EQ(chosen(2048, 2048, 2048), TeamKernel::large);
}

}  // namespace
}  // namespace MXKernels::test
