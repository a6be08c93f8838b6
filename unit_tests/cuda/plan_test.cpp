// The choice of Hopper kernel and tiling, and the native layout. None of this needs a GPU.
#include "backends/cuda/plan.hpp"

#include <gtest/gtest.h>

#include "backends/cuda/launch.hpp"
#include "format/native_hopper.hpp"

namespace MXKernels::detail::cuda {
namespace {

constexpr Device h100{.architecture = Architecture::hopper, .processors = 132};

GemmProblem main_job(Index m, Index n, Index k) {
  const Plane<const std::uint8_t> native{.packing = Packing::hopper};
  return {.a_dense = {.rows = m, .cols = k, .row_stride = k},
          .a_packed = {},
          .b = {.elements = native, .scales = native, .rows = n, .cols = k},
          .c = {.rows = m, .cols = n, .row_stride = n},
          .epilogue = {}};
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
  EXPECT_LE(tiling.shared_bytes(), most_shared_bytes);
  EXPECT_LE(tiling.warpgroups(), most_warpgroups);
  EXPECT_LE(tiling.splits, most_splits);
  if (method == Method::fused) {
    EXPECT_LE(tiling.tokens, widest_fused_tile);
    EXPECT_EQ(tiling.stages, tiling.team_steps(problem.k()));
    EXPECT_EQ(estimate.workspace_bytes, 0U);
  } else {
    // With fewer stages, the ring would wait for a tile that it has not asked for.
    EXPECT_GE(tiling.stages, smaller<Index>(tiling.team_steps(problem.k()), 2));
    EXPECT_GE(estimate.workspace_bytes, staged_bytes(tiling.tokens, problem.m(), problem.k()));
  }
}

TEST(HopperPlan, EveryPlanCanBeLaunched) {
  for (const int processors : {14, 114, 132}) {
    for (const Index m : {1, 9, 33, 100, 257, 5000}) {
      for (const Index n : {1, 200, 2880, 100000}) {
        for (const Index k : {8, 136, 2880, 50000}) {
          for (const Method method : {Method::fused, Method::staged}) {
            expect_launchable(method, main_job(m, n, k), {Architecture::hopper, processors});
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
}

TEST(HopperPlan, FewRowsAndALongKStillFillTheDevice) {
  const Tiling tiling = plan_of(Method::fused, main_job(8, 1024, 16384)).tiling;
  EXPECT_GE(1024 / tiling.rows() * tiling.splits, h100.processors / 2);
}

TEST(HopperPlan, RefusesWhatTheKernelsWouldGetWrong) {
  GemmProblem rounded = main_job(8, 64, 64);
  rounded.a_kind = OperandKind::weight_only;
  rounded.a_dense.type = ScalarType::f32;
  GemmProblem foreign = main_job(8, 64, 64);
  foreign.b.elements.packing = Packing::x86;
  GemmProblem half_native = main_job(8, 64, 64);
  half_native.b.scales.packing = Packing::aiter;
  for (const GemmProblem& problem : {rounded, foreign, half_native, main_job(1, 1, Index{1} << 31),
                                     main_job(1, Index{1} << 31, 32)}) {
    EXPECT_FALSE(plan_gemm(Method::fused, problem, h100));
    EXPECT_FALSE(plan_gemm(Method::staged, problem, h100));
  }
}

TEST(HopperLayout, EveryCodeExpandsToItsBfloat16AmongAnyNeighbours) {
  for (std::uint32_t low = 0; low < 0x10000; ++low) {
    const Codes codes{{low | (low * 40503U) << 16, ~low, low << 16, low}};
    const Codes stored = HopperLayout::shuffle(codes);
    for (int j = 0; j < block_size; ++j) {
      const std::uint32_t pair = HopperLayout::pair_in(stored.words[j / 8], j % 4);
      const std::uint32_t half = j % 8 < 4 ? pair & 0xFFFF : pair >> 16;
      ASSERT_EQ(half, (codes.code(j) & 8) << 12 | (codes.code(j) & 7) << 6);
    }
  }
}

}  // namespace
}  // namespace MXKernels::detail::cuda
