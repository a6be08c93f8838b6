// Values at the edges of the vector arithmetic.
#include <cfenv>

#include "host_instance.hpp"
#include "job.hpp"

namespace MXKernels::test {
namespace {

// The arguments cover every seam between the exponential's powers of two, and go beyond both its
// limits.
TEST_F(X86, ActivationsAreAccurateAtEveryFiniteBfloat16) {
  constexpr Index magnitudes = 0x7F80;
  const Table arguments(2 * magnitudes / x86::panel_width, x86::panel_width, [](Index i, Index j) {
    const Index index = i * x86::panel_width + j;
    return float{bfloat16::from_bits(index / 2 + index % 2 * 0x8000)};
  });
  std::vector<x86::AccumulatorRow> accumulators(arguments.rows);
  for (Index i = 0; i < arguments.rows; ++i) {
    for (Index j = 0; j < arguments.cols; ++j)
      accumulators[i].values[j] = static_cast<float>(arguments(i, j));
  }
  const Product exact{.values = arguments, .tolerance = Table(arguments.rows, arguments.cols)};
  for (const Activation activation :
       {Activation::gelu, Activation::silu, Activation::tanh, Activation::sigmoid}) {
    const Epilogue epilogue{.activation = activation};
    const HostDense c(arguments.rows, arguments.cols, {.type = ScalarType::f32});
    x86::apply_epilogue(epilogue, accumulators.data(), 1, c.output());
    EXPECT_TRUE(keeps_contract(c.table(), ScalarType::f32, exact, epilogue))
        << "activation " << static_cast<int>(activation);
  }
}

// Rounding such a NaN to bfloat16 would carry out of its mantissa, and leave a zero.
TEST_F(X86, ANaNWithEveryBitSetSurvivesInBfloat16) {
  GemmCase test = layer_case(2, 32, 32);
  test.bias(0, 5) = bit_cast<double>(~std::uint64_t{0});
  Job(test, {.bias = {.type = ScalarType::f32}}).expect_every_kernel_right(context_with(1));
}

TEST_F(X86, ADoubleCKeepsEveryBitOfItselfAndOfTheBias) {
  const GemmCase test{.a = Table(1, 32),
                      .b = quantize_table(Table(32, 32, 1)),
                      .epilogue = {.beta = 1, .activation = Activation::relu},
                      .c = Table(1, 32, 1 + 0x1p-40),
                      .bias = Table(1, 32, 1 + 0x1p-45)};
  const GemmOperands operands(test,
                              {.c = {.type = ScalarType::f64}, .bias = {.type = ScalarType::f64}});
  const HostDense c = operands.fresh_c();
  const x86::AccumulatorRow zeros{};
  x86::apply_epilogue(operands.problem(c).epilogue, &zeros, 1, c.output());
  EXPECT_TRUE(same_values(c.table(), Table(1, 32, 2 + 0x1p-40 + 0x1p-45), ScalarType::f64));
}

TEST_F(X86, AQuantisedBlockWithScaleByte0CountsAsZero) {
  const GemmCase test{.a = Table(1, 32, 0x1p-126), .b = quantize_table(Table(32, 32, 0x1p100))};
  ASSERT_EQ(quantize_table(test.a)(0, 0).scale, 0);
  Job(test, main_job, exactly(Table(1, 32))).expect_every_kernel_right(context_with(1));
}

// The padding's scales are 0xFF here, and a caller may have made that exception a trap.
TEST_F(X86, PaddingRaisesNoInvalidOperation) {
  for (const OperandKind kind : {OperandKind::quantized, OperandKind::weight_only}) {
    const Job job(layer_case(3, 5, 64), float_c_form(kind, Packing::x86));
    job.expect_every_kernel_right(context_with(1), [](const std::function<void()>& launch) {
      std::feclearexcept(FE_INVALID);
      launch();
      EXPECT_EQ(std::fetestexcept(FE_INVALID), 0);
    });
  }
}

}  // namespace
}  // namespace MXKernels::test
