// Shapes that reach the corners of the large kernels' loops and schedules, on any Target.
#include "backends/hip/large_shapes.hpp"
#include "shapes_fixture.hpp"

namespace MXKernels::test {
namespace {

class LargeShapes : public AmdShapes {
 protected:
  void expect_right_on(const hip::TileVariant& kernel, const GemmCase& test, const GemmForm& form) {
    const auto [rows, cols] = std::pair{kernel.shape.rows, kernel.shape.cols};
    expect_right(test, form, "fp4_" + std::to_string(rows) + 'x' + std::to_string(cols));
  }

  void expect_right_on_all(const GemmCase& test, const GemmForm& form) {
    for (const hip::TileVariant& kernel : hip::large_variants) expect_right_on(kernel, test, form);
  }
};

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

TEST_P(LargeShapes, EachNumberOfStagesAndBlocks) {
  // Three to ten stages, of which the last has one to eight blocks. It is compiled twice, for a
  // plain bfloat16 C and for any other.
  for (Index i = 0; i < 8; ++i) {
    const GemmCase test = normal_case(40, 72, 256 * (2 + i) + 32 * (1 + i));
    expect_right_on_all(test, packed_a);
    if (i % 4 == 1) expect_right_on_all(test, packed_a_into(floats));
  }
}

TEST_P(LargeShapes, WholeAndRaggedTilesInEachLayout) {
  for (const hip::TileVariant& kernel : hip::large_variants) {
    const GemmCase test = normal_case(kernel.shape.rows + 37, kernel.shape.cols + 24, 832);
    for (const GemmForm& form :
         {main_job, GemmForm{.kind = OperandKind::prequantized, .a_packed = aiter, .c = floats},
          GemmForm{.kind = OperandKind::prequantized,
                   .a_packed = {.padding = 4},
                   .b = {.padding = 20},
                   .c = {.type = ScalarType::f32, .order = Order::left}}}) {
      expect_right_on(kernel, test, form);
    }
  }
}

TEST_P(LargeShapes, EachTileIsTakenOnce) {
  // A short band of tile rows, and a count of tiles that the chiplets do not share equally.
  const hip::TileVariant& kernel = hip::large_variants.back();
  expect_right_on(kernel, normal_case(4 * kernel.shape.rows + 1, 2 * kernel.shape.cols + 8, 544),
                  packed_a);
}

TEST_P(LargeShapes, GroupsThatStartInsideATileOfScales) {
  // The second group has fewer rows than a tile, but starts too late to fit in one.
  for (const hip::TileVariant& kernel : hip::large_variants) {
    const Index rows = kernel.shape.rows;
    const GemmCase test = experts({3, 29, rows + 14, rows + 14, rows + 19}, rows + 24, 32, 544);
    expect_right_on(kernel, test, packed_a);
  }
}

TEST_P(LargeShapes, EachKindOfEpilogueOnEveryRowOfTiles) {
  for (const hip::TileVariant& kernel : hip::large_variants) {
    const Index m = kernel.shape.rows - 6;
    GemmCase test = experts({0, m}, m, 72, 544);
    for (const Activation activation : {Activation::relu, Activation::swiglu, Activation::gelu}) {
      test.epilogue = {.alpha = 0x1p-4F, .activation = activation};
      expect_right_on(kernel, test, packed_a);
      expect_right_on(kernel, test, packed_a_into(halves));
    }
    test.epilogue.beta = -1.5;
    test.c = normal_table(m, 72, 4);
    for (const DenseForm& c : {DenseForm{}, halves, floats, DenseForm{.type = ScalarType::f64},
                               DenseForm{.type = ScalarType::f32, .order = Order::left}}) {
      expect_right_on(kernel, test, packed_a_into(c));
    }
  }
}

}  // namespace
}  // namespace MXKernels::test
