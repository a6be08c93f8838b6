// The choice of Hopper kernel and tiling, and the native layout. None of this needs a GPU.
#include "backends/cuda/sm90_plan.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <future>
#include <random>
#include <vector>

#include "MXKernels/format/native_hopper.hpp"
#include "backends/cuda/sm90_batch.hpp"

namespace MXKernels::detail::cuda {
namespace {

constexpr Device h100{.architecture = Architecture::hopper, .processors = 132};

GemmProblem main_job(Index m, Index n, Index k) {
  const Plane<const std::uint8_t> native{.packing = Packing::hopper};
  return {.a = {.dense = {.rows = m, .cols = k, .row_stride = k}},
          .b = {.elements = native, .scales = native, .rows = n, .cols = k},
          .c = {.rows = m, .cols = n, .row_stride = n},
          .epilogue = {}};
}

// The offsets are null, since the planner may not read them.
GemmProblem in_groups(Index count, GemmProblem problem) {
  problem.groups.count = count;
  problem.b.rows *= count;
  return problem;
}

Plan plan_of(Method method, const GemmProblem& problem, const Device& device = h100) {
  const std::optional<Plan> plan = plan_gemm(method, problem, device);
  EXPECT_TRUE(plan);
  return plan.value_or(Plan{});
}

double cost_of(Method method, const GemmProblem& problem) {
  return plan_of(method, problem).estimate.cost;
}

void expect_launchable(Method method, const GemmProblem& problem, const Device& device) {
  SCOPED_TRACE(testing::Message() << problem.m() << 'x' << problem.n() << 'x' << problem.k());
  const auto [tiling, estimate] = plan_of(method, problem, device);
  EXPECT_EQ(tiling.method, method);
  EXPECT_TRUE(is_compiled(method, tiling.block_m));
  EXPECT_LE(tiling.min_shared_bytes(), max_shared_bytes);
  EXPECT_LE(tiling.warpgroups(), max_warpgroups(tiling.block_m));
  EXPECT_LE(tiling.cluster_size, std::min(max_cluster_size, device.processors));
  if (method == Method::fused) {
    EXPECT_EQ(tiling.stages, tiling.slice_steps(problem.k()));
    EXPECT_EQ(estimate.workspace_bytes, 0U);
  } else {
    // With fewer stages, the ring would wait for a tile that it has not asked for.
    EXPECT_GE(tiling.stages, smaller<Index>(tiling.slice_steps(problem.k()), 2));
    for_each_batch(problem, tiling, [&](const Batch& batch) {
      const Index bytes_per_row = method == Method::fp8 ? round_up(problem.k(), step_size) + 2
                                                        : 2 * round_up(problem.k(), step_size);
      EXPECT_GE(estimate.workspace_bytes, staged_rows(batch, tiling.block_m) * bytes_per_row);
    });
    EXPECT_LE(estimate.workspace_bytes, std::size_t{64} << 20);
  }
}

TEST(HopperPlan, EveryPlanCanBeLaunched) {
  for (const int processors : {14, 114, 132}) {
    for (const Index m : {1, 9, 33, 100, 257, 5000}) {
      for (const Index n : {1, 200, 2880, 100000}) {
        for (const Index k : {8, 136, 2880, 32768, 50000, 131200, 1000000}) {
          for (const Method method : {Method::fused, Method::staged, Method::fp8}) {
            if (k > (method == Method::fp8 ? 32768 : 50000) && method != Method::staged) continue;
            const Device device{Architecture::hopper, processors};
            expect_launchable(method, main_job(m, n, k), device);
            expect_launchable(method, in_groups(37, main_job(m, round_up(n, 16), k)), device);
          }
        }
      }
    }
  }
}

TEST(HopperPlan, SmallProblemsTakeOneLaunchAndLargeOnesQuantizeOnce) {
  const GemmProblem small = main_job(8, 3000, 640);
  const GemmProblem large = main_job(2000, 5000, 3000);
  EXPECT_LT(cost_of(Method::fused, small), cost_of(Method::staged, small));
  EXPECT_GT(cost_of(Method::fused, large), cost_of(Method::staged, large));
  EXPECT_GT(cost_of(Method::staged, large), cost_of(Method::fp8, large));
}

TEST(HopperPlan, MoreRowsNeverCostMuchLess) {
  for (const Method method : {Method::staged, Method::fp8}) {
    for (Index m = 1; m < 300; ++m) {
      EXPECT_LT(cost_of(method, main_job(m, 16384, 8192)),
                1.05 * cost_of(method, main_job(m + 1, 16384, 8192)))
          << m;
    }
  }
}

TEST(HopperPlan, FewRowsAndALongKStillFillTheDevice) {
  const Tiling tiling = plan_of(Method::fused, main_job(8, 1024, 16384)).tiling;
  EXPECT_GE(1024 / tiling.block_n() * tiling.cluster_size, h100.processors / 2);
}

// The whole GPU plans first, so that a plan that is remembered for it would show.
TEST(HopperPlan, NoClusterIsLargerThanTheGpu) {
  const GemmProblem problem = main_job(8, 64, 16384);
  ASSERT_GT(plan_of(Method::fused, problem).tiling.cluster_size, 2);
  for (const Method method : {Method::fused, Method::staged, Method::fp8})
    expect_launchable(method, problem, {Architecture::hopper, 2});
}

// There are more jobs than the planner remembers, and some differ in one respect alone.
TEST(HopperPlan, APlanDoesNotDependOnThoseBeforeIt) {
  std::vector<GemmProblem> problems;
  for (Index m = 1; m < 200; m += 3) {
    GemmProblem rotated = main_job(m, 2048, 1024);
    rotated.a.hadamard = 64;
    GemmProblem aiter = main_job(m, 2048, 1024);
    aiter.b.elements.packing = aiter.b.scales.packing = Packing::aiter;
    problems.insert(problems.end(), {main_job(m, 2048, 1024), rotated, aiter,
                                     in_groups(4, main_job(m, 2048, 1024))});
  }
  for (const GemmProblem& problem : problems) {
    const auto plan = [&] { return cost_of(Method::staged, problem); };
    const double in_a_new_thread = std::async(std::launch::async, plan).get();
    EXPECT_EQ(plan(), in_a_new_thread);
    EXPECT_EQ(plan(), in_a_new_thread);
  }
}

TEST(HopperPlan, RefusesWhatTheKernelsWouldGetWrong) {
  GemmProblem rounded = main_job(8, 64, 64);
  rounded.a.kind = OperandKind::weight_only;
  rounded.a.dense.type = ScalarType::f32;
  GemmProblem foreign = main_job(8, 64, 64);
  foreign.b.elements.packing = Packing::x86;
  GemmProblem half_native = main_job(8, 64, 64);
  half_native.b.scales.packing = Packing::aiter;
  for (const GemmProblem& problem :
       {rounded, foreign, half_native, main_job(1, 1, Index{1} << 31),
        main_job(1, Index{1} << 31, 32), in_groups(2, main_job(8, 24, 64))}) {
    EXPECT_FALSE(plan_gemm(Method::fused, problem, h100));
    EXPECT_FALSE(plan_gemm(Method::staged, problem, h100));
    EXPECT_FALSE(plan_gemm(Method::fp8, problem, h100));
  }
}

TEST(HopperPlan, Fp8NeedsAQuantizedAANativeBAndRowsThatOneThreadBlockCanStage) {
  GemmProblem weight_only = main_job(64, 64, 64);
  weight_only.a.kind = OperandKind::weight_only;
  GemmProblem aiter = main_job(64, 64, 64);
  aiter.b.elements.packing = aiter.b.scales.packing = Packing::aiter;
  for (const GemmProblem& problem : {weight_only, aiter, main_job(64, 64, 32769)}) {
    EXPECT_TRUE(plan_gemm(Method::staged, problem, h100));
    EXPECT_FALSE(plan_gemm(Method::fp8, problem, h100));
  }
}

// Counts how often each row is in a tile, and checks that the tiles fit the grid and the workspace.
void count_rows(const Batch& batch, int block_m, std::vector<int>& visits) {
  Index tiles = 0;
  for (int group = 0; group < batch.groups.count; ++group) {
    const auto [first_row, begin, end, count] = batch.tiles_of(group, block_m);
    for (int start = first_row; start < first_row + count * block_m; start += block_m, ++tiles) {
      EXPECT_EQ(start % batch.alignment, 0);
      EXPECT_LT(begin - start, strip_rows);
      EXPECT_LE(start + block_m, staged_rows(batch, block_m) + strip_rows - batch.alignment);
      for (int row = std::max(start, begin); row < std::min(start + block_m, end); ++row) {
        ++visits.at(batch.first + row);
      }
    }
  }
  EXPECT_LE(tiles, batch.max_tiles(block_m));
}

TEST(HopperBatch, EachRowOfAGroupIsInOneTile) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const auto up_to = [&](int limit) { return std::uniform_int_distribution(1, limit)(random); };
    const int m = up_to(trial % 2 == 0 ? 20 : 600);
    std::vector<int> offsets(1 + up_to(40));
    for (int& offset : offsets) offset = up_to(m + 4) - 3;
    std::sort(offsets.begin(), offsets.end());
    const int block_m = block_m_choices.at(trial % block_m_choices.size());

    std::vector<int> visits(m);
    for (Batch batch{.groups = {.offsets = offsets.data(), .count = std::ssize(offsets) - 1},
                     .count = block_m * up_to(8),
                     .alignment = up_to(2) == 1 ? 1 : strip_rows};
         batch.first < m; batch.first += batch.count) {
      batch.count = std::min(batch.count, m - batch.first);
      count_rows(batch, block_m, visits);
    }
    for (int row = 0; row < m; ++row) {
      ASSERT_EQ(visits[row], row >= offsets.front() && row < offsets.back() ? 1 : 0) << trial;
    }
  }
}

TEST(HopperLayout, EveryCodeExpandsToItsBfloat16AmongAnyNeighbours) {
  for (std::uint32_t low = 0; low < 0x10000; ++low) {
    const Codes codes{{low | (low * 40503U) << 16, ~low, low << 16, low}};
    const Codes stored = HopperLayout::shuffle(codes);
    for (int j = 0; j < block_size; ++j) {
      constexpr int pair_of_neighbours[] = {0, 2, 1, 3};
      const std::uint32_t pair =
          HopperLayout::pair_in(stored.words[j / 8], pair_of_neighbours[j % 8 / 2]);
      const std::uint32_t half = j % 2 == 0 ? pair & 0xFFFF : pair >> 16;
      ASSERT_EQ(half, (codes.code(j) & 8) << 12 | (codes.code(j) & 7) << 6);
    }
  }
}

}  // namespace
}  // namespace MXKernels::detail::cuda
