// Shapes that reach the corners of the large kernels' loops and schedules, on any Target.
#include "large_cases.hpp"
#include "shapes_fixture.hpp"

namespace MXKernels::test {
namespace {

class LargeShapes : public AmdShapes {};

INSTANTIATE_TEST_SUITE_P(On, LargeShapes, testing::ValuesIn(targets()),
                         testing::PrintToStringParamName());

constexpr DenseForm halves{.type = ScalarType::f16};
constexpr DenseForm floats{.type = ScalarType::f32};

GemmForm packed_a_into(const DenseForm& c) {
  GemmForm form = packed_a;
  form.c = c;
  form.bias.type = c.type;
  return form;
}

GemmCase with_groups(GemmCase test, const std::vector<Index>& offsets) {
  test.bias = normal_table(1, test.b.rows, 3);
  test.offsets = offsets;
  return test;
}

TEST_P(LargeShapes, EachNumberOfStagesAndBlocks) {
  // Three to ten stages, of which the last has one to eight blocks. That stage is compiled twice,
  // for a plain bfloat16 C and for any other.
  for (const LargeKernel& kernel : large_kernels()) {
    for (Index i = 0; i < 8; ++i) {
      const GemmCase test = kernel.product(40, 72, 256 * (2 + i) + 32 * (1 + i));
      expect_right(test, packed_a, kernel.name());
      if (i % 4 == 1) expect_right(test, packed_a_into(floats), kernel.name());
    }
  }
  EXPECT_TRUE(ran_.empty() || ran_.size() == hip::large_variants.size());
}

TEST_P(LargeShapes, ARowOf6BitCodesThatEndsInsideALoad) {
  GemmCase test = normal_case(40, 72, 544);
  test.a_format = Format::mxfp6;
  expect_right(test, packed_a, "");
}

TEST_P(LargeShapes, WholeAndRaggedTilesInEachLayout) {
  for (const LargeKernel& kernel : large_kernels()) {
    const GemmCase test = kernel.product(kernel.shape().rows + 37, kernel.shape().cols + 24, 832);
    for (const GemmForm& form :
         {main_job, GemmForm{.kind = OperandKind::prequantized, .a_packed = aiter, .c = floats},
          GemmForm{.kind = OperandKind::prequantized,
                   .a_packed = {.padding = 4},
                   .b = {.padding = 20},
                   .c = {.type = ScalarType::f32, .order = Order::left}}}) {
      expect_right(test, form, kernel.name());
    }
  }
}

TEST_P(LargeShapes, EachTileIsTakenOnce) {
  // A short band of tile rows, and a count of tiles that the chiplets do not share equally.
  const LargeKernel kernel;
  expect_right(kernel.product(4 * kernel.shape().rows + 1, 2 * kernel.shape().cols + 8, 544),
               packed_a, kernel.name());
}

TEST_P(LargeShapes, GroupsThatStartInsideATileOfScales) {
  // The second group has fewer rows than a tile, but starts too late to fit in one.
  for (const LargeKernel& kernel : large_kernels()) {
    const Index rows = kernel.shape().rows;
    expect_right(with_groups(kernel.product(rows + 24, 32, 544, 4),
                             {3, 29, rows + 14, rows + 14, rows + 19}),
                 packed_a, kernel.name());
  }
}

TEST_P(LargeShapes, EachKindOfEpilogueOnEveryRowOfTiles) {
  for (const LargeKernel& kernel : large_kernels()) {
    const Index m = kernel.shape().rows - 6;
    GemmCase test = with_groups(kernel.product(m, 72, 544), {0, m});
    for (const Activation activation : {Activation::relu, Activation::swiglu, Activation::gelu}) {
      test.epilogue = {.alpha = 0x1p-4F, .activation = activation};
      expect_right(test, packed_a, kernel.name());
      expect_right(test, packed_a_into(halves), kernel.name());
    }
    test.epilogue.beta = -1.5;
    test.c = normal_table(m, 72, 4);
    for (const DenseForm& c : {DenseForm{}, halves, floats, DenseForm{.type = ScalarType::f64},
                               DenseForm{.type = ScalarType::f32, .order = Order::left}}) {
      expect_right(test, packed_a_into(c), kernel.name());
    }
  }
}

}  // namespace
}  // namespace MXKernels::test
