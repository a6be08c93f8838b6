// Groups of rows across slabs, splits and threads.
#include <gmock/gmock.h>

#include <numeric>

#include "host_instance.hpp"
#include "job.hpp"

namespace MXKernels::test {
namespace {

TEST_F(X86, GroupsAreRightOnAnyNumberOfThreads) {
  const std::vector<Index> uneven = {2, 3, 3, 3, 143, 144, 151};
  for (const OperandKind kind :
       {OperandKind::quantized, OperandKind::prequantized, OperandKind::weight_only}) {
    const Job tall(layer_case(155, 96, 300, uneven), float_c_form(kind, Packing::x86));
    const Job long_k(layer_case(4, 50, 9000, {0, 3, 3, 4}, Activation::swiglu),
                     float_c_form(kind, Packing::aiter));
    for (const int threads : {1, 3, 128}) {
      tall.expect_every_kernel_right(context_with(threads));
      long_k.expect_every_kernel_right(context_with(threads));
    }
  }
}

// A group's weights begin inside a panel, and fill none, part of one, or several.
TEST_F(X86, GroupsMayCrossSlabsAndPanels) {
  const std::vector<Index> offsets = {1, 2, 2, 35, 41, 42, 47};
  for (const Index n : {6, 32, 94}) {
    for (const Activation activation : {Activation::relu, Activation::swiglu_gpt_oss}) {
      const Job job(layer_case(50, n, 200, offsets, activation),
                    float_c_form(OperandKind::quantized, Packing::x86));
      for (const Index splits : {1, 3}) job.expect_right_by_ragged_plan(context_with(3), splits);
    }
  }
}

TEST_F(X86, GroupsMayComeInAnyOrderOfRows) {
  const Job job(layer_case(40, 32, 64, {25, 40, 0, 24}),
                float_c_form(OperandKind::quantized, Packing::x86));
  job.expect_every_kernel_right(context_with(3));
  job.expect_right_by_ragged_plan(context_with(3), 2);
}

TEST_F(X86, ThePassesDoNotDependOnTheNumberOfGroups) {
  constexpr Index rows = 20;
  for (const Index groups : {1, 20, 200}) {
    std::vector<Index> offsets;
    for (Index i = 0; i <= groups; ++i) offsets.push_back(rows * i / groups);
    const Job job(layer_case(rows, 32, 64, offsets),
                  float_c_form(OperandKind::quantized, Packing::x86));
    EXPECT_EQ(parallel_regions_in([&] { job.expect_right_by_ragged_plan(context_with(3), 2); }), 3)
        << groups << " groups";
  }
}

TEST_F(X86, TasksGetEqualWeightsOfUnevenGrids) {
  constexpr x86::Grid grids[] = {{1, 90, 2}, {0, 90, 1}, {2, 90, 65}, {1, 90, 2}, {1, 90, 9}};
  constexpr Index tasks = 7;
  // On one thread the tasks run in turn, and each walks the grids once, after a walk to weigh them.
  std::vector<Index> weights;
  x86::share_grids(context_with(1), {.tasks = tasks}, [&](const auto& take) {
    weights.push_back(0);
    for (const x86::Grid& grid : grids) {
      take(grid, [&](Index, Interval part) { weights.back() += part.size() * grid.cell_weight; });
    }
  });
  weights.erase(weights.begin());
  constexpr Index total = 90 * (2 + 130 + 2 + 9);
  EXPECT_EQ(std::reduce(weights.begin(), weights.end()), total);
  EXPECT_THAT(weights, testing::Each(testing::Le(total / tasks + 65)));
}

}  // namespace
}  // namespace MXKernels::test
