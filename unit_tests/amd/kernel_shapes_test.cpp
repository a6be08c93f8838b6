// Shapes that reach the corners of the AMD kernels' loops and schedules, on any Target.
#include <numeric>
#include <set>

#include "backends/hip/tables.hpp"
#include "contract/fixture.hpp"

namespace MXKernels::test {
namespace {

class AmdShapes : public Contract {
 protected:
  // Adds the names of the kernels that ran to `ran_`.
  void expect_right(const GemmCase& test, const GemmForm& form, std::string_view name_part) {
    const Product expected = model_product(test, form.kind);
    const GemmOperands operands(test, form);
    for (const KernelInfo& kernel : target().kernels(operands.problem(operands.fresh_c()))) {
      if (!is_tuned(kernel) || kernel.name.find(name_part) == std::string::npos) continue;
      SCOPED_TRACE(testing::Message() << kernel.name << ' ' << test);
      const HostDense c = operands.fresh_c();
      target().run(operands.problem(c), kernel);
      EXPECT_TRUE(c.buffer().only_the_operand_was_written());
      EXPECT_TRUE(keeps_contract(c.table(), form.c.type, expected, test));
      ran_.insert(kernel.name);
    }
  }

  void expect_right(Index m, Index n, Index k, const GemmForm& form, std::string_view name_part) {
    expect_right(normal_case(m, n, k), form, name_part);
  }

  void TearDown() override {
    if (ran_.empty() && !IsSkipped()) GTEST_SKIP() << "this device has no such kernel";
  }

  std::set<std::string> ran_;
};

INSTANTIATE_TEST_SUITE_P(On, AmdShapes, testing::ValuesIn(targets()),
                         testing::PrintToStringParamName());

constexpr PackedForm aiter = packed_as(Packing::aiter);
constexpr GemmForm packed_a{.kind = OperandKind::prequantized,
                            .a_packed = {.scales = Packing::aiter}};

TEST_P(AmdShapes, LargeKernelAfterEachNumberOfStagesAndBlocks) {
  // Three to ten stages, of which the last has one to eight blocks.
  for (Index i = 0; i < 8; ++i) {
    expect_right(40, 72, 256 * (2 + i) + 32 * (1 + i), packed_a, "256x256");
  }
}

TEST_P(AmdShapes, LargeKernelOnWholeAndRaggedTilesInEachLayout) {
  constexpr DenseForm floats{.type = ScalarType::f32};
  for (const GemmForm& form :
       {packed_a, main_job,
        GemmForm{.kind = OperandKind::prequantized, .a_packed = aiter, .c = floats},
        GemmForm{.kind = OperandKind::prequantized,
                 .a_packed = {.padding = 4},
                 .b = {.padding = 20},
                 .c = {.type = ScalarType::f32, .order = Order::left}}}) {
    expect_right(293, 280, 832, form, "256x256");
  }
}

TEST_P(AmdShapes, LargeKernelTakesEachTileOnce) {
  // A short band of tile rows, and a count of tiles that the chiplets do not share equally.
  expect_right(4 * 256 + 1, 2 * 256 + 8, 544, packed_a, "256x256");
}

GemmCase experts(const std::vector<Index>& offsets, Index m, Index n, Index k) {
  GemmCase test = normal_case(m, (std::ssize(offsets) - 1) * n, k);
  test.bias = normal_table(1, test.b.rows, 3);
  test.offsets = offsets;
  return test;
}

TEST_P(AmdShapes, LargeKernelOnGroupsThatStartInsideATileOfScales) {
  // The second group has fewer rows than a tile, but starts too late to fit in one.
  expect_right(experts({3, 29, 270, 270, 275}, 280, 32, 544), packed_a, "256x256");
}

TEST_P(AmdShapes, LargeKernelThroughItsLoopOfOtherEpilogues) {
  GemmCase test = experts({0, 250}, 250, 64, 544);
  test.epilogue = {.alpha = 0x1p-4F, .activation = Activation::gelu};
  expect_right(test, packed_a, "256x256");
  expect_right(test, {.kind = OperandKind::prequantized, .c = {.type = ScalarType::f64}},
               "256x256");
}

TEST_P(AmdShapes, GroupsInEachPlaceOfALaneAndInLaterBatches) {
  std::vector<Index> offsets(601);
  for (const Index group : {4, 9, 14, 19, 20, 21, 23, 100, 255, 256, 511, 599}) {
    offsets[group + 1] = group == 21 ? 18 : 1;
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  expect_right(experts(offsets, offsets.back(), 32, 32), main_job, "16x64_fused");
}

TEST_P(AmdShapes, GroupsOutOfOrder) {
  expect_right(experts({20, 37, 1, 18}, 40, 32, 32), packed_a, "");
}

TEST_P(AmdShapes, StridedOffsetsOfEachWidth) {
  for (const bool is_wide : {false, true}) {
    expect_right(experts({0, 2, 5, 6}, 6, 32, 32), {.offsets = {.is_wide = is_wide, .stride = 3}},
                 "16x16");
  }
}

TEST_P(AmdShapes, TileKernelsAfterEachNumberOfChunks) {
  // Between them these end every kernel's ring on each slot, before and after a turn of its loop.
  for (const Index k : {128, 256, 384, 520, 776, 1032, 1288, 1544, 2056, 2568, 3080}) {
    for (const OperandKind kind :
         {OperandKind::quantized, OperandKind::prequantized, OperandKind::weight_only}) {
      expect_right(3, 24, k, {.kind = kind}, "");
    }
  }
  // Every recipe for this device has now run.
  const bool has_fp4 = ran_.contains("gfx950_fp4_256x256_packed");
  for (const auto& [recipe, name] : hip::gemm_recipes) {
    EXPECT_EQ(ran_.contains(name.c_str()), is_built(recipe.kernel(), has_fp4)) << name.c_str();
  }
}

TEST_P(AmdShapes, SplitKInTheMostPartsWithSeveralChunksEach) {
  for (const Index k : {16 * 1024, 33 * 1024 + 40}) {
    expect_right(2, 18, k, main_job, "split_k");
  }
  expect_right(2, 18, 16 * 512, {.kind = OperandKind::weight_only}, "split_k");
}

}  // namespace
}  // namespace MXKernels::test
