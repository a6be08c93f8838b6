// Values at the edges of the vector arithmetic.
#include <cfenv>
#include <numeric>

#include "core/choice.hpp"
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
  std::vector<x86::AccumulatorRow<float>> accumulators(arguments.rows);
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
  const x86::AccumulatorRow<float> zeros{};
  x86::apply_epilogue(operands.problem(c).epilogue, &zeros, 1, c.output());
  EXPECT_TRUE(same_values(c.table(), Table(1, 32, 2 + 0x1p-40 + 0x1p-45), ScalarType::f64));
}

TEST_F(X86, AQuantisedBlockWithScaleByte0CountsAsZero) {
  const GemmCase test{.a = Table(1, 32, 0x1p-126), .b = quantize_table(Table(32, 32, 0x1p100))};
  ASSERT_EQ(quantize_table(test.a)(0, 0).scale, 0);
  Job(test, main_job, exactly(Table(1, 32))).expect_every_kernel_right(context_with(1));
}

// Every dot product is as large as the formats allow: as a whole, or in each 16-bit half of AVX2's
// with opposite signs. MXINT8's -128 is a code that quantize never writes.
TEST_F(X86, TheLargestIntegerDotProductsAreExact) {
  const auto extremes = [](Format format, std::uint32_t positive, std::uint32_t negative) {
    BlockTable blocks(8, 2 * block_size, format);
    for (Index i = 0; i < std::ssize(blocks.blocks); ++i) {
      const Index row = i / 2;
      blocks.blocks[i].scale = scale_bias;
      for (int j = 0; j < block_size; ++j) {
        const bool signs[] = {false, j % 8 < 4, j % 2 == 0, j < 16};
        blocks.blocks[i].codes.put_code(j, signs[row / 2] == (row % 2 == 0) ? positive : negative);
      }
    }
    return blocks;
  };
  const BlockTable b = extremes(Format::mxfp4, 0x7, 0xF);
  const HostPacked packed_b(b, packed_as(Packing::x86));
  for (const BlockTable& a :
       {extremes(Format::mxint8, 0x7F, 0x80), extremes(Format::mxfp6, 0x1F, 0x3F)}) {
    const HostPacked packed_a(a, {});
    const Table expected = multiply(dequantize_table(a), dequantize_table(b)).values;
    const HostDense c(a.rows, b.rows, {.type = ScalarType::f32});
    const GemmProblem problem{.a = {.kind = OperandKind::prequantized, .packed = packed_a.input()},
                              .b = packed_b.input(),
                              .c = c.output(),
                              .epilogue = {}};
    const Platform platform = host_platform();
    const std::vector<CallPlan> plans = rank_tuned_plans(problem, platform);
    EXPECT_FALSE(plans.empty());
    for (const CallPlan& plan : plans) {
      launch(plan, problem, platform);
      EXPECT_TRUE(keeps_contract(c.table(), ScalarType::f32, exactly(expected))) << plan.name();
    }
  }
}

// Only AVX-512 reads this word, so it is checked here for the machines that lack it.
TEST_F(X86, AnMxint8BlockStartsWhereTheOffsetOfBCancels) {
  std::int8_t codes[block_size];
  for (int j = 0; j < block_size; ++j) codes[j] = static_cast<std::int8_t>(-128 + j * j % 37);
  const std::uint8_t scale = scale_bias;
  x86::WideIntegerBlock block{};
  x86::expand_blocks({reinterpret_cast<const std::uint8_t*>(codes), 16, 32, Format::mxint8}, &scale,
                     1, &block, 1);
  const int sum = std::accumulate(codes, codes + block_size, 0);
  EXPECT_EQ(block.start + x86::IntegerBlock::weight_offset * sum, bit_cast<std::uint32_t>(1.5F));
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
