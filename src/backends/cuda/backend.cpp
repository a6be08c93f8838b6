#include "backend.hpp"

#include "sm90_launch.hpp"
#include "sm90_plan.hpp"

namespace MXKernels::detail::cuda {
namespace {

template <Method method>
std::optional<Estimate> estimate_gemm(const GemmProblem& problem, const Device& device) {
  const std::optional<Plan> plan = plan_gemm(method, problem, device);
  if (!plan) return {};
  return plan->estimate;
}

template <Method method>
void plan_and_launch(const GemmProblem& problem, const Context& context) {
  if (const auto plan = plan_gemm(method, problem, context.device)) {
    launch_gemm(problem, plan->tiling, context);
  }
}

// The kernel works in bfloat16, whose range a double's may exceed.
std::optional<Estimate> estimate_quantize(const QuantizeProblem& problem,
                                          const Device& /*device*/) {
  const DenseInput& from = problem.from;
  const bool fits_a_grid = ceil_div(from.rows, 8) < (Index{1} << 31) / ceil_div(from.cols, 256);
  if (from.type == ScalarType::f64 || !fits_a_grid) return {};
  return Estimate{};
}

template <Method method>
constexpr Kernel<GemmProblem> gemm_kernel(const char* name) {
  return {.name = name, .estimate = estimate_gemm<method>, .launch = plan_and_launch<method>};
}

constexpr Kernel<GemmProblem> gemm_kernels[] = {
    gemm_kernel<Method::fused>("hopper_bf16_fused_gemm"),
    gemm_kernel<Method::staged>("hopper_bf16_staged_gemm"),
    gemm_kernel<Method::int8>("hopper_int8_staged_gemm"),
};

constexpr Kernel<QuantizeProblem> quantize_kernels[] = {
    {.name = "hopper_bf16_quantize", .estimate = estimate_quantize, .launch = launch_quantize},
};

}  // namespace

const Backend& backend() {
  static constexpr Backend tables{
      .native = Packing::hopper, .gemm = gemm_kernels, .quantize = quantize_kernels};
  return tables;
}

}  // namespace MXKernels::detail::cuda
