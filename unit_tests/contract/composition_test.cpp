// Problems that a kernel takes only behind the core's passes, whole and in slabs.
#include <random>

#include "fixture.hpp"

namespace MXKernels::test {
namespace {

constexpr DenseForm halves{.type = ScalarType::f16};

// With all the bits that a float16 has.
Table half_table(Index rows, Index cols, std::uint32_t seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  return {rows, cols, [&](Index, Index) { return float16(normal(random)); }};
}

GemmCase half_case(Index m, Index n, Index k, const std::vector<Index>& offsets = {}) {
  const Index rows_of_b = n * std::max<Index>(std::ssize(offsets) - 1, 1);
  return {.a = half_table(m, k, 1),
          .b = quantize_table(normal_table(rows_of_b, k, 2)),
          .epilogue = {.alpha = .25F, .beta = -2},
          .c = half_table(m, n, 3),
          .bias = half_table(1, rows_of_b, 4),
          .offsets = offsets};
}

std::vector<GemmForm> half_forms(Packing native) {
  using enum OperandKind;
  const DenseForm left{.type = ScalarType::f16, .order = Order::left, .misalignment = 1};
  const PackedForm b = packed_as(native);
  return {{.a = halves, .b = b, .c = halves, .bias = halves},
          {.a = left, .c = left, .bias = {.type = ScalarType::f32}},
          {.a = halves, .b = b, .c = {.type = ScalarType::f64}, .bias = left},
          {.kind = prequantized, .a_packed = b, .b = b, .c = halves, .bias = halves},
          {.kind = weight_only, .a = halves, .b = b, .c = halves, .bias = halves}};
}

TEST_P(Contract, Float16AsEveryOperand) {
  expect_gemm(half_case(19, 40, 136), half_forms(target().native()));
}

TEST_P(Contract, Float16WithEveryActivation) {
  for (const Activation activation : all_activations) {
    GemmCase test = half_case(5, 32, 64, {0, 2, 2, 5});
    test.epilogue = {.alpha = .25F, .activation = activation};
    test.c = {};
    expect_gemm(test, {half_forms(target().native()).front()});
  }
}

TEST_P(Contract, Float16COverflowsToInfAndKeepsSubnormals) {
  const Table a(2, 32, [](Index row, Index) { return row == 0 ? 0x1p11 : 0x1p-29; });
  const Table c(2, 2, [](Index row, Index) { return row == 0 ? inf : 0x1p-24; });
  expect_gemm({.a = a, .b = quantize_table(Table(2, 32, 1))}, {{.c = halves}}, exactly(c));
}

TEST_P(Contract, Float16ReachesATunedKernel) {
  std::vector<GemmForm> forms = half_forms(target().native());
  if (target().native() != Packing::x86) forms.pop_back();  // no GPU kernel multiplies it unrounded
  expect_tuned_choice(half_case(19, 40, 136), forms);
  expect_tuned_choice(half_case(19, 32, 136, {0, 7, 19}), forms);
}

TEST_P(Contract, AnyLayoutOfAReachesATunedKernel) {
  const Packing foreign = target().native() == Packing::x86 ? Packing::hopper : Packing::x86;
  const std::vector<GemmForm> forms{
      {.kind = OperandKind::weight_only, .a = {.order = Order::left}},
      {.kind = OperandKind::prequantized, .a_packed = packed_as(foreign)}};
  expect_tuned_choice(normal_case(19, 40, 136), forms);
  expect_gemm(normal_case(19, 40, 136), forms);
}

TEST_P(Contract, ComposedPlansInSlabs) {
  for (const std::size_t budget : {6000, 24000}) {
    target().set_slab_budget(budget);
    const std::vector<GemmForm> forms = half_forms(target().native());
    expect_gemm(half_case(101, 32, 128), {forms[1], forms[3], forms[4]});
  }
}

TEST_P(Contract, GroupsCrossSlabs) {
  target().set_slab_budget(12000);
  const std::vector<GemmForm> forms = half_forms(target().native());
  // Rows before, between and after the groups, and offsets out of order and out of range.
  for (const std::vector<Index>& offsets :
       {std::vector<Index>{3, 40, 40, 41, 90}, {95, 200, -5, 70}}) {
    expect_gemm(half_case(101, 32, 128, offsets), {forms[0], forms[3]});
  }
}

}  // namespace
}  // namespace MXKernels::test
