// Groups of rows across slabs, split-K slices and threads.
#include <map>
#include <mutex>
#include <thread>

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
      for (const Index k_slices : {1, 3})
        job.expect_right_by_schedule(context_with(3), ragged_schedule(k_slices));
    }
  }
}

TEST_F(X86, GroupsMayComeInAnyOrderOfRows) {
  const Job job(layer_case(40, 32, 64, {25, 40, 0, 24}),
                float_c_form(OperandKind::quantized, Packing::x86));
  job.expect_every_kernel_right(context_with(3));
  job.expect_right_by_schedule(context_with(3), ragged_schedule(2));
}

TEST_F(X86, ThePassesDoNotDependOnTheNumberOfGroups) {
  constexpr Index rows = 20;
  for (const Index groups : {1, 20, 200}) {
    std::vector<Index> offsets;
    for (Index i = 0; i <= groups; ++i) offsets.push_back(rows * i / groups);
    const Job job(layer_case(rows, 32, 64, offsets),
                  float_c_form(OperandKind::quantized, Packing::x86));
    EXPECT_EQ(parallel_regions_in(
                  [&] { job.expect_right_by_schedule(context_with(3), ragged_schedule(2)); }),
              3)
        << groups << " groups";
  }
}

// Otherwise the time would grow with the number of groups times the number of slabs.
TEST(X86Groups, ASlabWalksOnlyItsOwnGroups) {
  constexpr Index groups = 1000;
  constexpr Index height = 7;
  std::vector<Index> offsets;
  for (Index i = 0; i <= groups; ++i) offsets.push_back(3 * i);
  const GemmCase test = layer_case(offsets.back(), 1, 32, offsets);
  const GemmOperands operands(test, main_job);
  const HostDense c = operands.fresh_c();
  const GemmProblem problem = operands.problem(c);
  Index next_row = 0;
  x86::for_each_slab(problem, height, [&](const x86::SlabRows& slab) {
    EXPECT_LE(std::abs(slab.first_group - next_row / 3), 1);
    x86::for_each_group(problem, slab, [&](const x86::Band& band) {
      EXPECT_EQ(band.rows.begin, next_row);
      EXPECT_EQ(band.place, next_row % height);
      next_row = band.rows.end;
    });
  });
  EXPECT_EQ(next_row, offsets.back());
}

TEST_F(X86, ThreadsGetEqualWorkFromUnevenGroups) {
  if (real_threads() < 2) GTEST_SKIP() << "needs two threads";
  static std::mutex mutex;
  static std::map<std::thread::id, int> rows_by_thread;
  rows_by_thread.clear();
  const auto counting = [](const x86::PanelProduct<x86::IntegerBlock>& product) {
    x86::multiply_avx2(product);
    const std::lock_guard lock(mutex);
    rows_by_thread[std::this_thread::get_id()] += product.rows;
  };
  // Of two equal numbers of cells, one would hold nine tenths of the work. In one round, a thread
  // that is early cannot make up for that.
  constexpr int panels = 8;
  const Job job(layer_case(60, panels * x86::panel_width, 32, {0, 55, 55, 56, 57, 58, 59, 60}),
                main_job);
  job.expect_right_by_schedule(context_with(2),
                               {.slab_rows = 60,
                                .band_rows = 64,
                                .tile_accumulator_rows = 256,
                                .chunk_a_blocks = 64,
                                .multiplying = {.tasks = 2}},
                               {counting});
  ASSERT_EQ(rows_by_thread.size(), 2);
  for (const auto& [thread, rows] : rows_by_thread) EXPECT_NEAR(rows, 30 * panels, 55);
}

}  // namespace
}  // namespace MXKernels::test
