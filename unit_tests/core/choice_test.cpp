// The choice and composition of plans, over a backend of mock kernels.
#include "core/choice.hpp"

#include <gmock/gmock.h>

#include <string>

#include "backends/portable/backend.hpp"

namespace MXKernels::detail {
namespace {

using enum OperandKind;
using enum ScalarType;

struct Calls {
  int plans = 0;
  std::vector<Index> launched_rows;
} calls;

template <int Cost, std::size_t Bytes, std::size_t BytesPerRow = 0>
std::optional<KernelPlan> costs(const GemmProblem& problem, const Device& /*device*/) {
  ++calls.plans;
  return KernelPlan({Cost, Bytes + BytesPerRow * problem.m()}, problem.m());
}

std::optional<KernelPlan> declines(const GemmProblem& /*problem*/, const Device& /*device*/) {
  return std::nullopt;
}

void record(const GemmProblem& problem, const KernelPlan& plan, const Context& /*context*/) {
  EXPECT_EQ(plan.choices<Index>(), problem.m());
  calls.launched_rows.push_back(problem.m());
}

constexpr GemmSignature takes(OperandKind kind, ScalarType type = bf16) {
  return {{Architecture::other_host}, {kind}, {type}, {Format::mxfp4}, {Format::mxfp4}, {bf16, f32},
          {Activation::none}};
}

GemmProblem problem_of(OperandKind kind, ScalarType a, ScalarType c, Index m = 8, Index n = 32,
                       Index k = 64) {
  return {.a = {.kind = kind, .dense = {.type = a, .rows = m, .cols = k, .row_stride = k}},
          .b = {.elements = {}, .scales = {}, .rows = n, .cols = k},
          .c = {.type = c, .rows = m, .cols = n, .row_stride = n},
          .epilogue = {}};
}

Platform platform_with(const Backend& tuned, std::size_t bytes = default_workspace_bytes) {
  return {.context = {.device = {}, .scratch = {.bytes = bytes}},
          .tuned = &tuned,
          .portable = &portable::host_backend()};
}

std::string ranking(const GemmProblem& problem, const Platform& platform) {
  std::string names;
  for (const CallPlan& plan : rank_tuned_plans(problem, platform)) {
    EXPECT_EQ(choose_plan("test", problem, platform, plan.name()).route, plan.route);
    names += plan.name() + " ";
  }
  const std::string chosen = choose_plan("test", problem, platform, {}).name();
  EXPECT_THAT(names + "portable ", testing::StartsWith(chosen + " "));
  return names;
}

template <int Cost>
double at_least(const GemmProblem& /*problem*/, const Device& /*device*/) {
  return Cost;
}

TEST(Choice, DoesNotPlanAKernelThatCannotWinButListsIt) {
  static constexpr GemmKernel table[] = {
      {"first", takes(quantized), costs<5, 1>, record, at_least<5>},
      {"hopeless", takes(quantized), costs<7, 1>, record, at_least<5>},
      {"hopeful", takes(quantized), costs<4, 1>, record, at_least<3>}};
  const Backend backend{.gemm = table};
  const GemmProblem problem = problem_of(quantized, bf16, bf16);
  calls = {};
  EXPECT_EQ(choose_plan("test", problem, platform_with(backend), {}).name(), "hopeful");
  EXPECT_EQ(calls.plans, 2);
  EXPECT_EQ(ranking(problem, platform_with(backend)), "hopeful first hopeless ");
}

TEST(Choice, RanksByCostThenByPlaceAmongThoseThatFit) {
  static constexpr GemmKernel table[] = {{"slow", takes(quantized), costs<9, 1>, record},
                                         {"unable", takes(quantized), declines, record},
                                         {"first", takes(quantized), costs<5, 1>, record},
                                         {"hungry", takes(quantized), costs<1, 100>, record},
                                         {"equal", takes(quantized), costs<5, 1>, record}};
  const Backend backend{.gemm = table};
  const GemmProblem problem = problem_of(quantized, bf16, bf16);
  EXPECT_EQ(ranking(problem, platform_with(backend, 100)), "hungry first equal slow ");
  EXPECT_EQ(ranking(problem, platform_with(backend, 99)), "first equal slow ");
  EXPECT_EQ(ranking(problem, platform_with(backend, 0)), "");
}

constexpr GemmKernel one_of_each[] = {{"fused", takes(quantized), costs<5, 0>, record},
                                      {"packed", takes(prequantized), costs<1, 0, 4096>, record},
                                      {"floats", takes(weight_only, f32), costs<1, 0>, record}};
constexpr Backend mock{.gemm = one_of_each};

TEST(Choice, ComposesWhatNoKernelOptsInTo) {
  const Platform platform = platform_with(mock);
  EXPECT_EQ(ranking(problem_of(quantized, bf16, bf16), platform), "fused quantize+packed ");
  EXPECT_EQ(ranking(problem_of(quantized, f16, f16), platform), "quantize+packed+epilogue ");
  EXPECT_EQ(ranking(problem_of(weight_only, f16, bf16), platform), "to_f32+floats ");
  EXPECT_EQ(ranking(problem_of(weight_only, f64, bf16), platform), "") << "A is never rounded";

  GemmProblem problem = problem_of(weight_only, f32, f32);
  problem.epilogue.beta = 1;
  EXPECT_EQ(ranking(problem, platform), "floats+epilogue ");
  problem.groups.count = 1;
  EXPECT_EQ(ranking(problem, platform), "") << "no kernel opts in to groups";

  const Backend only_floats{.gemm = std::span(one_of_each).last(1)};
  EXPECT_EQ(ranking(problem_of(quantized, bf16, f32), platform_with(only_floats)),
            "quantize+to_f32+floats ");
}

TEST(Choice, WithoutAPackedKernelAnExpandedACompetesWithAFusedOne) {
  static constexpr GemmKernel table[] = {{"packed", takes(prequantized), costs<1, 0>, record},
                                         {"fused", takes(quantized), costs<5, 0>, record},
                                         {"dense", takes(weight_only), costs<1, 0>, record}};
  const Backend all{.gemm = table};
  const Backend unpacked{.gemm = std::span(table).last(2)};
  const GemmProblem problem = problem_of(quantized, bf16, bf16);
  EXPECT_EQ(ranking(problem, platform_with(all)), "fused quantize+packed ");
  EXPECT_EQ(ranking(problem, platform_with(unpacked)), "fused quantize+to_bf16+dense ");
}

TEST(Choice, ATunedPassCompetesByItsCost) {
  static constexpr PassKernel<QuantizeProblem> quantize[] = {
      {"quantize",
       {{Architecture::other_host}, {bf16}, {Format::mxfp4}},
       [](const QuantizeProblem& problem, const Device&) -> std::optional<double> {
         return problem.to.rows;
       },
       nullptr}};
  const Backend backend{.gemm = one_of_each, .quantize = quantize};
  const Platform platform = platform_with(backend);
  EXPECT_EQ(ranking(problem_of(quantized, bf16, bf16, 3), platform), "quantize+packed fused ");
  EXPECT_EQ(ranking(problem_of(quantized, bf16, bf16, 5), platform), "fused quantize+packed ");
}

TEST(Choice, AnySizeFitsTheDefaultWorkspace) {
  for (const auto& [m, n, k] : {std::array<Index, 3>{Index{1} << 33, 128, 128},
                                {100001, 8192, 8192},
                                {77, 4000000, 64},
                                {77, 64, 4000000}}) {
    for (const OperandKind kind : {quantized, weight_only}) {
      const CallPlan plan =
          choose_plan("test", problem_of(kind, f16, f16, m, n, k), platform_with(mock), {});
      EXPECT_NE(plan.name(), "portable") << m << " x " << n << " x " << k;
      EXPECT_LT(plan.slab_rows, m);
      EXPECT_GT(plan.estimate.workspace_bytes, default_workspace_bytes / 3) << "needlessly thin";
    }
  }
}

TEST(Choice, SlabsCoverTheRowsOnceWithoutPlanningAgain) {
  std::vector<std::byte> workspace(1 << 15);
  Platform platform = platform_with(mock, workspace.size());
  platform.context.scratch.data = workspace.data();
  platform.slab_budget = workspace.size();
  const std::vector<float16> a(300 * 64);
  GemmProblem problem = problem_of(weight_only, f16, f32, 300);
  problem.a.dense.data = a.data();

  const CallPlan plan = choose_plan("test", problem, platform, {});
  calls = {};
  launch(plan, problem, platform);
  EXPECT_EQ(calls.plans, 0);
  EXPECT_THAT(calls.launched_rows, testing::ElementsAre(128, 128, 44));
}

}  // namespace
}  // namespace MXKernels::detail
