// What the contract suite cannot reach: tilings that the planner picks only for other sizes or
// devices, and launches that overlap.
#include <gtest/gtest.h>

#include <MXKernels.hpp>

#include "api/gpu_stream.hpp"
#include "backends/cuda/launch.hpp"
#include "backends/cuda/plan.hpp"
#include "dispatch/context.hpp"
#include "support/operands.hpp"
#include "support/target.hpp"

namespace MXKernels::test {
namespace {

using detail::cuda::Method;
using detail::cuda::Tiling;

class Hopper : public Api {
 protected:
  void SetUp() override {
    Api::SetUp();
    if (IsSkipped()) return;
    context_ = context_of(instance_of(Exec{}));
    if (context_.device.architecture != Architecture::hopper) GTEST_SKIP() << "not a Hopper GPU";
  }

  // Copies the operands to the device, each to an allocation of just its size.
  template <class Problem>
  Problem on_device(const Problem& problem) {
    return std::get<Problem>(relocate(problem, [&](const Footprint& bytes, bool /*is_output*/) {
      void* copy = allocate(bytes.span());
      check(cudaMemcpy(copy, bytes.data, bytes.span(), cudaMemcpyHostToDevice));
      return copy;
    }));
  }

  void give_workspace(std::size_t bytes) {
    context_.scratch = {.data = static_cast<std::byte*>(allocate(bytes)), .bytes = bytes};
  }

  void launch(Method method, const GemmProblem& problem, const Tiling& tiling) const {
    const auto run = method == Method::fused ? detail::cuda::launch_fused_gemm
                                             : detail::cuda::launch_staged_gemm;
    run(problem, tiling, context_);
  }

  // Fills C and the workspace with NaN, multiplies, and brings C to `host`.
  Table result_of(Method method, const GemmProblem& problem, const Tiling& tiling,
                  const HostDense& host) const {
    const Index c_bytes = footprint(problem.c).span();
    check(cudaMemset(problem.c.data, 0xFF, c_bytes));
    check(cudaMemset(context_.scratch.data, 0xFF, context_.scratch.bytes));
    check(cudaDeviceSynchronize());
    launch(method, problem, tiling);
    check(cudaDeviceSynchronize());
    check(cudaMemcpy(host.output().data, problem.c.data, c_bytes, cudaMemcpyDeviceToHost));
    return host.table();
  }

 private:
  void* allocate(std::size_t bytes) {
    void* data = nullptr;
    check(cudaMalloc(&data, bytes));
    allocations_.emplace_back(data, cudaFree);
    return data;
  }

  Context context_;
  std::vector<std::shared_ptr<void>> allocations_;
};

GemmProblem problem_of(const HostDense& a, const HostPacked& b, const HostDense& c) {
  return {.a_dense = a.input(), .a_packed = {}, .b = b.input(), .c = c.output(), .epilogue = {}};
}

// Each width with each shape of thread block and cluster, and with the fewest and the most stages.
std::vector<Tiling> tilings_for(Method method, Index k) {
  constexpr int shapes[][3] = {{1, 1, 1}, {2, 1, 2}, {3, 1, 5}, {4, 1, 1},
                               {1, 2, 3}, {2, 2, 1}, {1, 3, 1}, {1, 4, 8}};
  std::vector<Tiling> tilings;
  for (const int tokens : detail::cuda::tile_widths) {
    if (method == Method::fused && tokens > detail::cuda::widest_fused_tile) break;
    for (const auto& [slabs, teams, splits] : shapes) {
      if (slabs * teams > detail::cuda::most_warpgroups) continue;
      auto tiling = with_stages(method, {tokens, slabs, teams, splits}, k);
      if (!tiling) continue;
      tilings.push_back(*tiling);
      if (method == Method::staged && std::exchange(tiling->stages, 2) > 2) {
        tilings.push_back(*tiling);
      }
    }
  }
  return tilings;
}

TEST_F(Hopper, EveryTilingIsExact) {
  // Ragged everywhere, with more than one band of narrow tiles, and fewer steps than 4 x 8 parts.
  constexpr Index m = 139;
  constexpr Index n = 270;
  constexpr Index k = 1624;
  const Table a_values = normal_table(m, k, 1);
  const BlockTable b_blocks = quantize_table(normal_table(n, k, 2));
  const Product expected = multiply(round_trip(a_values), dequantize_table(b_blocks));
  ASSERT_TRUE(expected.is_exact());
  give_workspace(1 << 20);

  for (const auto& [packing, order] : {std::pair{Packing::hopper, Order::right},
                                       {Packing::aiter, Order::left},
                                       {Packing::row_major, Order::right}}) {
    const HostDense a(a_values,
                      {.order = packing == Packing::row_major ? Order::left : Order::right});
    const HostPacked b(b_blocks, packed_as(packing));
    const HostDense c(m, n, {.type = ScalarType::f32, .order = order});
    const GemmProblem problem = on_device(problem_of(a, b, c));
    for (const Method method : {Method::fused, Method::staged}) {
      if (!plan_gemm(method, problem, {.processors = 132})) continue;
      for (const Tiling& tiling : tilings_for(method, k)) {
        ASSERT_TRUE(
            keeps_contract(result_of(method, problem, tiling, c), ScalarType::f32, expected))
            << (method == Method::fused ? "fused" : "staged") << ", " << packed_as(packing) << ": "
            << tiling.tokens << " tokens, " << tiling.slabs << " slabs, " << tiling.teams
            << " teams, " << tiling.splits << " splits, " << tiling.stages << " stages";
      }
    }
  }
}

// The kernels of a graph start before their predecessors end, and must not read too early.
TEST_F(Hopper, EachCallSeesWhatTheCallBeforeItWrote) {
  constexpr Index size = 256;
  constexpr int layers = 6;
  GpuStream stream;
  const Exec exec = stream.instance();
  const Workspace workspace(exec);
  const auto a = view_of<Right<bfloat16>>(normal_table(size, size, 1));
  const Quantized b(exec, "B", size, size, native);
  std::vector<Right<bfloat16>> results;
  results.reserve(layers);
  for (int layer = 0; layer < layers; ++layer) results.emplace_back("C", size, size);

  // Each result is both operands of the next product.
  const auto chain = [&](const std::string& kernel, const auto& between_calls) {
    for (int layer = 0; layer < layers; ++layer) {
      const Right<bfloat16> input = layer == 0 ? a : results[layer - 1];
      quantize(exec, input, b);
      between_calls();
      gemm(exec, quantized<mxfp4>(input), b, results[layer],
           {.alpha = 1.F / size, .workspace = workspace, .kernel = kernel});
      between_calls();
    }
  };
  for (const KernelInfo& kernel :
       gemm_kernels(exec, quantized<mxfp4>(a), b, results[0], {.workspace = workspace})) {
    if (kernel.name == "portable") continue;
    Kokkos::fence();
    chain(kernel.name, [&] { exec.fence(); });
    const Table expected = read(results.back());
    stream.capture([&] { chain(kernel.name, [] {}); });
    for (int replay = 0; replay < 5; ++replay) {
      for (const auto& result : results) write(result, Table(size, size, replay));
      stream.replay();
      EXPECT_TRUE(same_values(read(results.back()), expected, ScalarType::bf16)) << kernel.name;
    }
  }
}

}  // namespace
}  // namespace MXKernels::test
