#include "backend.hpp"

#include "sm80_cost.hpp"
#include "sm80_launch.hpp"
#include "sm80_plan.hpp"
#include "sm90_cost.hpp"
#include "sm90_launch.hpp"
#include "sm90_plan.hpp"

namespace MXKernels::detail::cuda {
namespace {

template <Method method>
std::optional<KernelPlan> plan(const GemmProblem& problem, const Device& device) {
  const std::optional<Plan> best = plan_gemm(method, problem, device);
  if (!best) return {};
  return KernelPlan(best->estimate, best->tiling);
}

void launch(const GemmProblem& problem, const KernelPlan& plan, const Context& context) {
  launch_gemm(problem, plan.choices<Tiling>(), context);
}

// Every value of these is a bfloat16.
constexpr Set<Format> formats{Format::mxfp4, Format::mxfp6,      Format::mxfp6_e3m2,
                              Format::mxfp8, Format::mxfp8_e5m2, Format::mxint8};

template <Method method>
constexpr GemmKernel gemm_kernel(const char* name) {
  using enum OperandKind;
  GemmSignature takes{
      .architectures = {Architecture::hopper},
      .a_kinds = {quantized, prequantized, weight_only},
      .a_types = {ScalarType::bf16, ScalarType::f16, ScalarType::f32, ScalarType::f64},
      .a_formats = formats,
      .b_formats = {Format::mxfp4},
      .c_types = {ScalarType::bf16, ScalarType::f16, ScalarType::f32, ScalarType::f64},
      .activations = shared_activations,
      .features = {Feature::beta, Feature::groups, Feature::hadamard}};
  if (method == Method::fused) {
    takes.a_kinds = {quantized, weight_only};
    takes.a_types = {ScalarType::bf16};
  }
  // E4M3 lacks MXINT8's digits.
  if (method == Method::fp8) {
    takes.a_kinds = {quantized, prequantized};
    takes.a_formats = {Format::mxfp4, Format::mxfp6, Format::mxfp6_e3m2, Format::mxfp8,
                       Format::mxfp8_e5m2};
    takes.accumulation = Accumulation::fast;
  }
  return {name, takes, plan<method>, launch};
}

template <sm80::Method method>
constexpr GemmKernel sm80_kernel(const char* name) {
  using enum OperandKind;
  using enum ScalarType;
  GemmSignature takes{
      .architectures = {Architecture::ampere, Architecture::hopper},
      .a_kinds = {quantized, prequantized, weight_only},
      .a_types = {bf16, f16, f32, f64},
      .a_formats = formats,
      .b_formats = formats,
      .c_types = {bf16, f16, f32, f64},
      .activations = shared_activations,
      .features = {Feature::beta, Feature::groups, Feature::hadamard, Feature::transposed_b}};
  if (method == sm80::Method::f64) {
    takes.a_kinds = {weight_only};
    takes.a_types = {f64};
  }
  if (method == sm80::Method::fused) takes.a_kinds = {quantized, weight_only};
  return {name, takes,
          [](const GemmProblem& problem, const Device& device) -> std::optional<KernelPlan> {
            const std::optional<sm80::Plan> best = sm80::plan_gemm(method, problem, device);
            if (!best) return {};
            return KernelPlan(best->estimate, best->tiling);
          },
          [](const GemmProblem& problem, const KernelPlan& plan, const Context& context) {
            sm80::launch_gemm({method, problem}, plan.choices<sm80::Tiling>(), context);
          },
          sm80::min_cycles};
}

constexpr GemmKernel gemm_kernels[] = {
    gemm_kernel<Method::fused>("hopper_bf16_fused_gemm"),
    gemm_kernel<Method::staged>("hopper_bf16_staged_gemm"),
    gemm_kernel<Method::fp8>("hopper_fp8_staged_gemm"),
    sm80_kernel<sm80::Method::fused>("ampere_bf16_fused_gemm"),
    sm80_kernel<sm80::Method::staged>("ampere_bf16_staged_gemm"),
    sm80_kernel<sm80::Method::f64>("ampere_f64_gemm"),
};

std::optional<double> quantize_cost(const QuantizeProblem& problem, const Device& /*device*/) {
  const DenseInput& from = problem.from;
  const bool fits_a_grid = ceil_div(from.rows, 8) < (Index{1} << 31) / ceil_div(from.cols, 256);
  return fits_a_grid ? std::optional(pass_cycles(from.rows * from.cols)) : std::nullopt;
}

// The kernel works in bfloat16 or float, whose range a double's may exceed.
constexpr PassKernel<QuantizeProblem> quantize_kernels[] = {
    {"hopper_bf16_quantize",
     {{Architecture::hopper},
      {ScalarType::bf16, ScalarType::f16, ScalarType::f32},
      formats,
      {},
      {Feature::hadamard}},
     quantize_cost,
     launch_quantize},
};

}  // namespace

const Backend& backend() {
  static constexpr Backend tables{
      .native = Packing::hopper, .gemm = gemm_kernels, .quantize = quantize_kernels};
  return tables;
}

}  // namespace MXKernels::detail::cuda
