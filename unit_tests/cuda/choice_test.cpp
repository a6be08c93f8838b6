// Which family of NVIDIA kernels a call gets. Planning needs no GPU.
#include "core/choice.hpp"

#include <gmock/gmock.h>

#include <array>

#include "backends/cuda/backend.hpp"
#include "backends/portable/backend.hpp"

namespace MXKernels::detail {
namespace {

using testing::StartsWith;

constexpr Device h100{.architecture = Architecture::hopper, .processors = 132};
constexpr Device a100{.architecture = Architecture::ampere, .processors = 108};

GemmProblem product(OperandKind kind, ScalarType type, Index m, Index n, Index k) {
  const Plane<const std::uint8_t> native{.packing = Packing::hopper};
  return {.a = {.kind = kind, .dense = {.type = type, .rows = m, .cols = k, .row_stride = k}},
          .b = {.elements = native, .scales = native, .rows = n, .cols = k},
          .c = {.type = type, .rows = m, .cols = n, .row_stride = n},
          .epilogue = {}};
}

std::string chosen(const GemmProblem& problem, const Device& device,
                   std::size_t workspace_bytes = default_workspace_bytes) {
  const Platform platform{.context = {.device = device, .scratch = {.bytes = workspace_bytes}},
                          .tuned = &cuda::backend(),
                          .portable = &portable::host_backend()};
  const std::string name = choose_plan("test", problem, platform, {}).name();
  EXPECT_EQ(list_plans("test", problem, platform, {}).front().name, name);
  return name;
}

TEST(CudaChoice, HopperKeepsWgmmaForAModelsLayers) {
  using Shape = std::array<Index, 2>;
  for (const auto& [n, k] : {Shape{2880, 512}, {2112, 7168}, {7168, 2048}, {16384, 16384}}) {
    for (const Index m : {1, 16, 64, 256, 4096}) {
      SCOPED_TRACE(testing::Message() << m << 'x' << n << 'x' << k);
      for (const auto& [kind, type] : {std::pair{OperandKind::quantized, ScalarType::bf16},
                                       {OperandKind::quantized, ScalarType::f16},
                                       {OperandKind::weight_only, ScalarType::bf16}}) {
        EXPECT_THAT(chosen(product(kind, type, m, n, k), h100), StartsWith("hopper_"));
      }
    }
  }
}

TEST(CudaChoice, HopperTakesMmaSyncForATallThinProduct) {
  GemmProblem problem = product(OperandKind::weight_only, ScalarType::bf16, 200000, 128, 96);
  EXPECT_EQ(chosen(problem, h100), "ampere_bf16_fused_gemm");
  problem.a.dense.row_stride = problem.c.row_stride = 1;
  problem.a.dense.col_stride = problem.c.col_stride = problem.m();
  EXPECT_EQ(chosen(problem, h100), "ampere_bf16_fused_gemm");
}

TEST(CudaChoice, NoWeightOnlyProductNeedsAWorkspaceOrAPass) {
  for (const Device& device : {a100, h100}) {
    for (const ScalarType type : {ScalarType::f16, ScalarType::f32, ScalarType::f64}) {
      for (const bool is_transposed : {false, true}) {
        GemmProblem problem = product(OperandKind::weight_only, type, 100, 512, 512);
        problem.is_b_transposed = is_transposed;
        EXPECT_THAT(chosen(problem, device, 0), StartsWith("ampere_"));
        problem.b.format = Format::mxfp6;
        problem.b.elements.packing = problem.b.scales.packing = Packing::row_major;
        EXPECT_THAT(chosen(problem, device, 0), StartsWith("ampere_"));
      }
    }
  }
}

TEST(CudaChoice, OtherGpusNeverGetWgmma) {
  EXPECT_THAT(chosen(product(OperandKind::quantized, ScalarType::bf16, 64, 7168, 2048), a100),
              StartsWith("ampere_bf16_"));
}

}  // namespace
}  // namespace MXKernels::detail
