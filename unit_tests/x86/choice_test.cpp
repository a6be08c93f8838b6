// Which kernel and which schedule a problem gets. Any machine tests these pure functions.
#include <gmock/gmock.h>

#include <string>

#include "backends/x86/backend.hpp"
#include "backends/x86/schedule.hpp"
#include "core/choice.hpp"

namespace MXKernels::test {
namespace {

using namespace detail;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr std::size_t default_workspace = std::size_t{64} << 20;

GemmProblem main_problem(Index m, Index n, Index k) {
  GemmProblem problem;
  problem.a.dense = {.rows = m, .cols = k, .row_stride = k};
  problem.b = {.elements = {.packing = Packing::x86},
               .scales = {.packing = Packing::x86},
               .rows = n,
               .cols = k};
  problem.c = {.rows = m, .cols = n, .row_stride = n};
  return problem;
}

std::vector<std::string> kernels_for(const GemmProblem& problem, Architecture architecture,
                                     std::size_t workspace = default_workspace) {
  Platform platform = host_platform();
  platform.tuned = &x86::backend();
  platform.context = {.device = {.architecture = architecture, .processors = 8},
                      .scratch = {.bytes = workspace}};
  std::vector<std::string> names;
  for (const CallPlan& plan : rank_tuned_plans(problem, platform)) {
    names.push_back(plan.name());
  }
  return names;
}

TEST(X86Choice, ListsOnlyWhatTheProcessorRuns) {
  const GemmProblem problem = main_problem(64, 7168, 2048);
  EXPECT_THAT(kernels_for(problem, Architecture::other_host), IsEmpty());
  EXPECT_THAT(kernels_for(problem, Architecture::x86_avx2),
              ElementsAre("avx2_int8_gemm", "avx2_int8_gemm_stack"));
  EXPECT_THAT(kernels_for(problem, Architecture::x86_avx512_vnni),
              ElementsAre("avx512_int8_gemm", "avx512_int8_gemm_stack", "avx2_int8_gemm",
                          "avx2_int8_gemm_stack"));
}

TEST(X86Choice, NeedsNoWorkspace) {
  GemmProblem problem = main_problem(64, 7168, 2048);
  EXPECT_THAT(kernels_for(problem, Architecture::x86_avx2, 0), ElementsAre("avx2_int8_gemm_stack"));
  problem.a.kind = OperandKind::weight_only;
  EXPECT_THAT(kernels_for(problem, Architecture::x86_avx2, 0),
              ElementsAre("avx2_f32_gemm_stack", "avx2_int16_gemm_stack"));
}

TEST(X86Choice, OnlyAFewRowsOfBfloat16AreMultipliedAsIntegers) {
  for (const Architecture architecture : {Architecture::x86_avx2, Architecture::x86_avx512_vnni}) {
    for (const Index m : {1, 4, 64, 130, 1024}) {
      GemmProblem problem = main_problem(m, 2048, 2048);
      problem.a.kind = OperandKind::weight_only;
      EXPECT_THAT(kernels_for(problem, architecture).at(0), HasSubstr(m <= 4 ? "int16" : "f32"))
          << m << " rows";
    }
  }
}

TEST(X86Choice, EveryBHasAPlanForEveryA) {
  GemmProblem problem = main_problem(64, 2048, 2048);
  problem.b.elements.packing = problem.b.scales.packing = Packing::row_major;
  for (const auto& [format, is_transposed] : {std::pair{Format::mxfp4, true},
                                              {Format::mxfp6, false},
                                              {Format::mxfp6_e3m2, true},
                                              {Format::mxfp8, false},
                                              {Format::mxfp8_e5m2, true},
                                              {Format::mxint8, false}}) {
    problem.b.format = format;
    problem.is_b_transposed = is_transposed;
    const auto chosen = [&](OperandKind kind, ScalarType type) {
      problem.a.kind = kind;
      problem.a.dense.type = type;
      return kernels_for(problem, Architecture::x86_avx2).at(0);
    };
    EXPECT_THAT(chosen(OperandKind::weight_only, ScalarType::f16), StartsWith("avx2_f32_gemm"));
    EXPECT_THAT(chosen(OperandKind::weight_only, ScalarType::f64), StartsWith("avx2_f64_gemm"));
    EXPECT_THAT(chosen(OperandKind::quantized, ScalarType::f64),
                StartsWith("quantize+to_bf16+avx2_f32_gemm"));
  }
}

TEST(X86Choice, Float16NeedsNoPass) {
  GemmProblem problem = main_problem(64, 7168, 2048);
  problem.a.dense.type = problem.c.type = ScalarType::f16;
  EXPECT_EQ(kernels_for(problem, Architecture::x86_avx2).at(0), "avx2_int8_gemm");
  problem.a.kind = OperandKind::weight_only;
  EXPECT_EQ(kernels_for(problem, Architecture::x86_avx2).at(0), "avx2_f32_gemm");
}

TEST(X86Choice, EveryFormatOfAHasAFastPlanWithItsRotation) {
  const std::pair<Format, const char*> plans[] = {
      {Format::mxfp4, "avx2_int8_gemm"},
      {Format::mxfp6, "avx2_int8_gemm"},
      {Format::mxint8, "avx2_mxint8_gemm"},
      {Format::mxfp6_e3m2, "quantize+to_bf16+avx2_f32_gemm"},
      {Format::mxfp8, "quantize+to_bf16+avx2_f32_gemm"},
      {Format::mxfp8_e5m2, "quantize+to_bf16+avx2_f32_gemm"}};
  Platform platform = host_platform();
  platform.tuned = &x86::backend();
  platform.context = {.device = {.architecture = Architecture::x86_avx2, .processors = 8},
                      .scratch = {.bytes = default_workspace}};
  GemmProblem problem = main_problem(64, 7168, 2048);
  problem.a.hadamard = 128;
  for (const auto& [format, name] : plans) {
    problem.a.quantized_to = format;
    const CallPlan plan = choose_plan("gemm", problem, platform, {});
    EXPECT_EQ(plan.name(), name);
    EXPECT_FALSE(plan.full_slab.has_portable_pass) << name;
  }
  problem.a.quantized_to = Format::mxint8;
  EXPECT_EQ(kernels_for(problem, Architecture::x86_avx512_vnni).at(0), "avx512_mxint8_gemm");
}

TEST(X86Choice, TheDefaultWorkspaceServesAnyNumberOfRows) {
  EXPECT_THAT(kernels_for(main_problem(10'000'000, 4096, 16384), Architecture::x86_avx2),
              testing::Contains("avx2_int8_gemm"));
}

TEST(X86Choice, DeclinesWhatItWouldGetWrong) {
  GemmProblem foreign = main_problem(4, 64, 64);
  foreign.b.scales.packing = Packing::hopper;
  EXPECT_THAT(kernels_for(foreign, Architecture::x86_avx512_vnni), IsEmpty());
}

TEST(X86Choice, TakesGroupsOfAnyWidthWithoutReadingTheirOffsets) {
  GemmProblem problem = main_problem(128, 100, 2880);
  problem.b.rows *= 32;
  problem.groups = {.offsets = nullptr, .count = 32};
  EXPECT_THAT(kernels_for(problem, Architecture::x86_avx2),
              testing::UnorderedElementsAre("avx2_int8_gemm", "avx2_int8_gemm_stack"));
}

TEST(X86Schedule, OneRowOccupies128Cores) {
  constexpr int cores = 128;
  constexpr auto costs = x86::costs_of<x86::IntegerBlock>(4, 31, 25);
  for (const auto& [n, k] : {std::pair{16384, 8192}, {4096, 14336}, {256, 1 << 20}}) {
    const x86::Shape shape{.rows = 1, .panels = n / x86::panel_width, .blocks = k / block_size};
    const x86::Schedule schedule = make_schedule(shape, costs, x86::Staging::workspace, cores);
    const Index cells = shape.panels * schedule.k_slices;
    EXPECT_EQ(schedule.multiplying.tasks, cores) << n << " x " << k;
    EXPECT_GE(10 * cells, 9 * round_up(cells, cores)) << n << " x " << k;
  }
}

TEST(X86Schedule, ATinyProductWakesNoThread) {
  constexpr auto costs = x86::costs_of<x86::IntegerBlock>(4, 31, 25);
  const x86::Schedule schedule =
      make_schedule({.rows = 2, .panels = 2, .blocks = 4}, costs, x86::Staging::workspace, 128);
  EXPECT_EQ(schedule.staging.tasks, 1);
  EXPECT_EQ(schedule.multiplying.tasks, 1);
}

}  // namespace
}  // namespace MXKernels::test
