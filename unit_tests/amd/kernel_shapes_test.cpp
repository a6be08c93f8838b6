// Shapes that reach the corners of the AMD kernels' loops and schedules, on any Target.
#include <numeric>

#include "backends/hip/tables.hpp"
#include "shapes_fixture.hpp"

namespace MXKernels::test {
namespace {

INSTANTIATE_TEST_SUITE_P(On, AmdShapes, testing::ValuesIn(targets()),
                         testing::PrintToStringParamName());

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
    // Other tests run the general kernels, and those for the other formats and the rotation.
    if (recipe.is_general()) continue;
    if (recipe.kernel().a_format != Format::mxfp4 || recipe.kernel().rotates) continue;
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
