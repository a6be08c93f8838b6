// grouped_gemm: each group meets its own weights and bias, and no other row is touched.
#include <limits>
#include <numeric>

#include "fixture.hpp"

namespace MXKernels::test {
namespace {

GemmCase experts(const std::vector<Index>& offsets, Index m, Index n, Index k) {
  const Index rows_of_b = (std::ssize(offsets) - 1) * n;
  GemmCase test = normal_case(m, rows_of_b, k);
  test.bias = normal_table(1, rows_of_b, 3);
  test.offsets = offsets;
  return test;
}

GemmCase experts_of_sizes(const std::vector<Index>& sizes, Index n, Index k) {
  std::vector<Index> offsets(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), offsets.begin() + 1);
  return experts(offsets, offsets.back(), n, k);
}

TEST_P(Contract, UnevenGroupsOnEveryForm) { expect_gemm(experts_of_sizes({5, 0, 1, 35}, 32, 96)); }

TEST_P(Contract, EmptyGroups) {
  for (const std::vector<Index>& sizes : {std::vector<Index>{0, 3, 0}, {0, 0}, {4}}) {
    expect_gemm(experts_of_sizes(sizes, 32, 64), one_form_of_each_kind());
  }
  expect_gemm(experts_of_sizes({2, 1}, 32, 0), one_form_of_each_kind());
  expect_gemm(experts_of_sizes({2, 1}, 0, 64), one_form_of_each_kind());
}

TEST_P(Contract, ScaleTilesOfACrossGroups) {
  const GemmCase test{.a = Table(34, 128, [](Index row, Index) { return row < 17 ? 1 : 4; }),
                      .b = quantize_table(Table(64, 128, 1)),
                      .offsets = {0, 17, 34}};
  expect_gemm(test, one_form_of_each_kind(),
              exactly(Table(34, 32, [](Index row, Index) { return row < 17 ? 128 : 512; })));
}

TEST_P(Contract, RowsInNoGroupAreLeftAsTheyAre) {
  GemmCase test = experts({3, 5, 5, 18}, 40, 32, 64);
  test.c = normal_table(40, 32, 4);
  expect_gemm(test, one_form_of_each_kind());
  test.epilogue = {.alpha = .5F, .beta = 2};
  expect_gemm(test, one_form_of_each_kind());
}

TEST_P(Contract, GroupsWithSwigluAndLongK) {
  GemmCase test = experts_of_sizes({2, 0, 9}, 96, 2880);
  test.epilogue = {.alpha = 0x1p-4F, .activation = Activation::swiglu_gpt_oss};
  expect_gemm(test, one_form_of_each_kind());
}

TEST_P(Contract, GroupsOfSeveralTiles) {
  expect_gemm(experts_of_sizes({1, 270, 66}, 160, 64), one_form_of_each_kind());
}

TEST_P(Contract, MoreGroupsThanAWaveHasLanes) {
  std::vector<Index> sizes(150);
  for (const Index group : {0, 31, 32, 63, 64, 65, 128, 149}) sizes[group] = 1 + group % 3;
  expect_gemm(experts_of_sizes(sizes, 32, 32), one_form_of_each_kind());
}

TEST_P(Contract, GroupsOfRaggedN) { expect_gemm(experts_of_sizes({2, 7, 1}, 21, 64)); }

TEST_P(Contract, OffsetsAreClampedToTheRows) {
  const auto expect_clamped = [&]<class Offset>(Offset beyond) {
    constexpr Index lowest = std::numeric_limits<Offset>::min();
    constexpr Index highest = std::numeric_limits<Offset>::max();
    std::vector<GemmForm> forms = one_form_of_each_kind();
    for (GemmForm& form : forms) form.offsets.is_wide = sizeof(Offset) == 8;
    expect_gemm(experts({lowest, -1, 6, beyond, highest, 20}, 20, 32, 64), forms);
  };
  expect_clamped(std::int32_t{21});
  expect_clamped((std::int64_t{1} << 32) + 8);
}

TEST_P(Contract, AGroupThatEndsBeforeItBeginsIsEmpty) {
  expect_gemm(experts({150, 160, 0, 140}, 160, 32, 64), one_form_of_each_kind());
}

TEST_P(Contract, OverlappingGroupsStayInsideTheOperands) {
  // Only the last 10 rows have a known result. The fixture watches the memory round the operands.
  GemmCase test = experts({0, 60, 2, 40, 1, 39, 0, 40}, 70, 32, 64);
  test.c = normal_table(70, 32, 4);
  for (const GemmForm& form : one_form_of_each_kind()) {
    run_gemm_kernels(test, form, [&](const KernelInfo&, const Table& c) {
      const Interval beyond{.begin = 60, .end = 70};
      EXPECT_TRUE(same_values(c.part(beyond), test.c.part(beyond), form.c.type));
    });
  }
}

TEST_P(Contract, GroupsReachATunedKernel) {
  expect_tuned_choice(experts_of_sizes({1, 2}, 32, 64), one_form_of_each_kind());
}

}  // namespace
}  // namespace MXKernels::test
