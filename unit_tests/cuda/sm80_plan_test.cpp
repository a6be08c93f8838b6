// The choice of a tiling for the mma.sync kernels. None of this needs a GPU.
#include "backends/cuda/sm80_plan.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "backends/cuda/sm80_cost.hpp"

namespace MXKernels::detail::cuda::sm80 {
namespace {

constexpr Device a100{.architecture = Architecture::ampere, .processors = 108};

GemmProblem weight_only(ScalarType type, Index m, Index n, Index k, bool is_transposed = false,
                        Index groups = 0) {
  const Plane<const std::uint8_t> native{.packing = Packing::hopper};
  return {.a = {.kind = OperandKind::weight_only,
                .dense = {.type = type, .rows = m, .cols = k, .row_stride = k}},
          .b = {.elements = native,
                .scales = native,
                .rows = larger<Index>(groups, 1) * (is_transposed ? k : n),
                .cols = is_transposed ? n : k},
          .c = {.type = type, .rows = m, .cols = n, .row_stride = n},
          .epilogue = {},
          .groups = {.count = groups},
          .is_b_transposed = is_transposed};
}

GemmProblem random_problem(std::mt19937& random) {
  const auto size = [&](double bits) {
    return static_cast<Index>(std::exp2(std::uniform_real_distribution(0.0, bits)(random)));
  };
  const auto type = static_cast<ScalarType>(random() % 4);
  const Index m = size(22);
  const Index n = size(16);
  const Index k = 8 * size(14) - (random() % 4 == 0 ? 1 : 0);
  const bool is_transposed = random() % 2 == 0;
  GemmProblem problem = weight_only(type, m, n, k, is_transposed, random() % 3 == 0 ? size(8) : 0);
  if (random() % 2 == 0) {
    problem.b.elements.packing = problem.b.scales.packing = Packing::row_major;
    problem.b.format = static_cast<Format>(random() % 6);
  }
  if (random() % 3 == 0) problem.a.kind = OperandKind::quantized;
  return problem;
}

TEST(AmperePlan, EveryProblemHasOneThatCanBeLaunched) {
  std::mt19937 random(1);
  for (int i = 0; i < 3000; ++i) {
    const GemmProblem problem = random_problem(random);
    const Device device{i % 2 == 0 ? Architecture::ampere : Architecture::hopper, 1 + i % 150};
    SCOPED_TRACE(testing::Message() << problem.m() << 'x' << problem.n() << 'x' << problem.k());
    bool has_one = false;
    for (const Method method : {Method::fused, Method::staged, Method::f64}) {
      const std::optional<Plan> plan = plan_gemm(method, problem, device);
      if (!plan) {
        // Without a workspace, these two are all that stands before `portable`.
        ASSERT_TRUE(method == Method::staged || !is_supported(method, problem));
        continue;
      }
      has_one = true;
      ASSERT_TRUE(fits({method, problem}, plan->tiling, device));
      ASSERT_GE(plan->estimate.cost, min_cycles(problem, device));
      ASSERT_LE(plan->estimate.workspace_bytes,
                method == Method::staged ? default_workspace_bytes : 0);
    }
    ASSERT_TRUE(has_one);
  }
}

TEST(AmperePlan, KeepsToTheSharedMemoryOfTheSmallestGpu) {
  const GemmProblem problem = weight_only(ScalarType::f32, 2048, 2048, 2048);
  for (const Method method : {Method::fused, Method::staged}) {
    const Tiling tiling = plan_gemm(method, problem, a100).value_or(Plan{}).tiling;
    EXPECT_GE(tiling.block_m, 32);
    EXPECT_LE(SharedLayout({method, problem}, tiling).bytes, 101376);
  }
}

TEST(AmperePlan, SplitsALongKOnlyWhereCLeavesTheGpuIdle) {
  const auto splits = [](Index m) {
    const GemmProblem problem = weight_only(ScalarType::f32, m, 1024, 16384, true);
    return plan_gemm(Method::staged, problem, a100).value_or(Plan{}).tiling.splits;
  };
  EXPECT_GE(splits(32), 4);
  EXPECT_EQ(splits(16384), 1);
}

TEST(AmperePlan, DeclinesOperandsThatWerePackedForX86) {
  GemmProblem problem = weight_only(ScalarType::bf16, 8, 8, 64);
  problem.a = {.kind = OperandKind::prequantized, .packed = problem.b};
  EXPECT_TRUE(plan_gemm(Method::staged, problem, a100));
  for (PackedInput* operand : {&problem.a.packed, &problem.b}) {
    operand->elements.packing = Packing::x86;
    EXPECT_FALSE(plan_gemm(Method::staged, problem, a100));
    operand->elements.packing = Packing::hopper;
  }
}

TEST(AmperePlan, DeclinesWhatItsOffsetsCannotReach) {
  EXPECT_FALSE(plan_gemm(Method::fused, weight_only(ScalarType::bf16, 1 << 29, 8, 8), a100));
  GemmProblem problem = weight_only(ScalarType::bf16, 8, 8, 8);
  EXPECT_TRUE(plan_gemm(Method::fused, problem, a100));
  problem.b.elements.pitch = 1 << 22;
  EXPECT_FALSE(plan_gemm(Method::fused, problem, a100));
}

}  // namespace
}  // namespace MXKernels::detail::cuda::sm80
