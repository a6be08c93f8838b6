// The weight-only kernels, on sums that are exact in any order, and so equal `reference`'s.
#include <cmath>

#include "core/choice.hpp"
#include "host_instance.hpp"
#include "job.hpp"

namespace MXKernels::test {
namespace {

void expect_as_reference(const GemmCase& test, const GemmForm& form, const Context& context) {
  const GemmOperands operands(test, form);
  std::vector<x86::AccumulatorRow<double>> workspace(1 << 13);
  Platform platform = host_platform();
  platform.context = context;
  platform.context.scratch = {reinterpret_cast<std::byte*>(workspace.data()),
                              workspace.size() * sizeof(workspace[0])};
  const auto result_of = [&](const CallPlan& plan) {
    const HostDense c = operands.fresh_c();
    launch(plan, operands.problem(c), platform);
    EXPECT_TRUE(c.buffer().only_the_operand_was_written()) << plan.name();
    return c.table();
  };
  const HostDense c = operands.fresh_c();
  const GemmProblem problem = operands.problem(c);
  const Table expected = result_of(choose_plan("gemm", problem, platform, "reference"));
  const std::vector<CallPlan> plans = rank_tuned_plans(problem, platform);
  EXPECT_GE(plans.size(), 2) << "with a workspace and without";
  for (const CallPlan& plan : plans) {
    EXPECT_TRUE(same_values(result_of(plan), expected, form.c.type))
        << plan.name() << ", " << test << ", " << context.device.processors << " threads";
  }
}

GemmForm form_of(ScalarType a, ScalarType c, Packing packing, Order order = Order::right) {
  return {.kind = OperandKind::weight_only,
          .a = {.type = a, .order = order},
          .b = packed_as(packing),
          .c = {.type = c, .order = order},
          .bias = {.type = a}};
}

// Small integers, plus multiples of `fine`.
Table integers(Index rows, Index cols, std::uint32_t seed, double fine = 0) {
  const Table random = normal_table(rows, cols, seed);
  return {rows, cols, [&](Index i, Index j) {
            return std::round(2 * random(i, j)) + fine * static_cast<double>((i + 3 * j) % 7 + 1);
          }};
}

// Groups that begin inside a panel, with every part of the linear epilogue.
GemmCase exact_layer(Index m, Index n, Index k, Format format, bool is_transposed, double fine) {
  constexpr Index groups = 3;
  const Table weights = is_transposed ? integers(groups * k, n, 2) : integers(groups * n, k, 2);
  return {.a = integers(m, k, 1, fine),
          .b = quantize_table(weights, ScaleRule::even, format),
          .epilogue = {.alpha = 0.75F, .beta = -2},
          .c = integers(m, n, 3, fine),
          .bias = integers(1, groups * n, 4, fine),
          .offsets = {0, 1, 1, m},
          .is_b_transposed = is_transposed};
}

TEST_F(X86, EveryWayToBIsExactOnAnyNumberOfThreads) {
  const std::pair<Format, Packing> matrices[] = {{Format::mxfp4, Packing::x86},
                                                 {Format::mxfp8, Packing::aiter},
                                                 {Format::mxfp6, Packing::row_major}};
  for (const auto& [format, packing] : matrices) {
    for (const bool is_transposed : {false, true}) {
      for (const auto& [type, fine] :
           {std::pair{ScalarType::f32, 0.0}, {ScalarType::f64, 0x1p-32}}) {
        // Split-K, and then several bands, tiles and chunks.
        expect_as_reference(exact_layer(3, 37, 1100, format, is_transposed, fine),
                            form_of(type, type, packing), context_with(128));
        expect_as_reference(exact_layer(136, 75, 300, format, is_transposed, fine),
                            form_of(type, type, packing, Order::left), context_with(3));
      }
    }
  }
}

// The short tile of B's last rows follows a whole one of NaN, in the same buffer.
TEST_F(X86, ANaNInATransposedBStaysInItsColumns) {
  GemmCase test{
      .a = integers(2, 40, 1), .b = quantize_table(integers(40, 64, 2)), .is_b_transposed = true};
  for (Index row = 0; row < 32; ++row) test.b(row, 1).scale = 255;
  expect_as_reference(test, form_of(ScalarType::f32, ScalarType::f32, Packing::x86),
                      context_with(1));
}

// As floats, these sums would be ties.
TEST_F(X86, ASumOfDoublesIsRoundedOnce) {
  for (const auto& [type, tie] :
       {std::pair{ScalarType::bf16, 0x1p-8}, {ScalarType::f16, 0x1p-11}}) {
    const GemmCase test{.a = Table(1, 32, (1 + tie + 0x1p-40) / 32),
                        .b = quantize_table(Table(32, 32, 1))};
    expect_as_reference(test, form_of(ScalarType::f64, type, Packing::x86), context_with(1));
  }
}

TEST_F(X86, DoublesTakeEveryScale) {
  GemmCase test{.a = integers(2, 32, 1, 0x1p-32), .b = quantize_table(integers(256, 32, 2))};
  for (int scale = 0; scale < 256; ++scale) test.b(scale, 0).scale = scale;
  expect_as_reference(test, form_of(ScalarType::f64, ScalarType::f64, Packing::x86),
                      context_with(1));
}

// B is the identity. The stride sets how far apart the elements of a block lie: in one binade, in
// a few, where some are strays, or all over the range.
TEST_F(X86, EveryBfloat16OfAReachesCUnrounded) {
  const BlockTable identity =
      quantize_table(Table(32, 32, [](Index i, Index j) { return i == j ? 1 : 0; }));
  for (const Index stride : {1, 53, 1021}) {
    const Table a(2047, 32, [&](Index i, Index j) {
      return float{bfloat16::from_bits(static_cast<std::uint16_t>((32 * i + j) * stride))};
    });
    expect_as_reference({.a = a, .b = identity},
                        form_of(ScalarType::bf16, ScalarType::f32, Packing::x86), context_with(1));
  }
}

// Each row of A is at one end of the range, and the scale of B brings its products back.
TEST_F(X86, TheLargest16BitDotProductsAreExactAtAnyScale) {
  for (const int exponent : {-125, -112, 0, 117, 118, 127}) {
    const double largest = std::ldexp(255.0 / 128, exponent);
    const GemmCase test{
        .a = Table(2, 32, [&](Index i, Index) { return i == 0 ? largest : -largest; }),
        .b = quantize_table(Table(32, 32, exponent < 0 ? 0x6p40 : 0x6p-40))};
    expect_as_reference(test, form_of(ScalarType::bf16, ScalarType::f32, Packing::x86),
                        context_with(1));
  }
}

}  // namespace
}  // namespace MXKernels::test
