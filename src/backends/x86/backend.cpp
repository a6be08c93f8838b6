// The tables of kernels: what each takes, and what it costs.
#include "backend.hpp"

#include "convert.hpp"
#include "gemm.hpp"
#include "packed_access.hpp"

namespace MXKernels::detail::x86 {
namespace {

// The innermost loop: one arithmetic on one instruction set.
template <class ABlock>
struct Microkernel {
  Architecture needs;
  Multiply<ABlock> multiply;
  MicrokernelCosts costs;
};

// Cycles are counts of vector operations over the ports that take them: three, or two at 512 bits.
constexpr Microkernel<IntegerBlock> avx2_int8{
    .needs = Architecture::x86_avx2,
    .multiply = multiply_avx2,
    .costs = {sizeof(IntegerBlock), /*rows_at_once=*/4, /*decode_cycles=*/31, /*row_cycles=*/25}};
constexpr Microkernel<IntegerBlock> avx512_int8{
    .needs = Architecture::x86_avx512_vnni,
    .multiply = multiply_avx512,
    .costs = {sizeof(IntegerBlock), /*rows_at_once=*/4, /*decode_cycles=*/23, /*row_cycles=*/10}};
constexpr Microkernel<FloatBlock> avx2_f32{
    .needs = Architecture::x86_avx2,
    .multiply = multiply_avx2,
    .costs = {sizeof(FloatBlock), /*rows_at_once=*/6, /*decode_cycles=*/213, /*row_cycles=*/64}};
constexpr Microkernel<FloatBlock> avx512_f32{
    .needs = Architecture::x86_avx512_vnni,
    .multiply = multiply_avx512,
    .costs = {sizeof(FloatBlock), /*rows_at_once=*/12, /*decode_cycles=*/96, /*row_cycles=*/32}};

bool can_run(const Device& device, Architecture needed) {
  return device.architecture == needed || device.architecture == Architecture::x86_avx512_vnni;
}

bool takes_a(const Microkernel<IntegerBlock>& /*microkernel*/, const GemmProblem& problem) {
  return problem.a.kind == OperandKind::quantized ||
         (problem.a.kind == OperandKind::prequantized && is_accessible(problem.a.packed));
}

// A weight-only A of doubles would have to be rounded.
bool takes_a(const Microkernel<FloatBlock>& /*microkernel*/, const GemmProblem& problem) {
  return problem.a.kind == OperandKind::weight_only && problem.a.dense.type != ScalarType::f64;
}

template <const auto& microkernel, Staging staging>
struct Gemm {
  static Schedule schedule(const GemmProblem& problem, const Device& device) {
    const Shape shape{.rows = problem.m(),
                      .panels = panels_per_group(problem),
                      .blocks = blocks_in(problem.k()),
                      .groups = problem.groups.matrices()};
    return make_schedule(shape, microkernel.costs, staging, device.processors);
  }

  static std::optional<Estimate> estimate(const GemmProblem& problem, const Device& device) {
    if (!can_run(device, microkernel.needs) || !takes_a(microkernel, problem) ||
        !is_accessible(problem.b)) {
      return std::nullopt;
    }
    const Schedule chosen = schedule(problem, device);
    return Estimate{.cost = chosen.cycles, .workspace_bytes = chosen.workspace_bytes};
  }

  static void launch(const GemmProblem& problem, const Context& context) {
    run_schedule(schedule(problem, context.device), microkernel.multiply, problem, context);
  }
};

template <const auto& microkernel, Staging staging>
constexpr Kernel<GemmProblem> gemm_kernel(const char* name) {
  using Functions = Gemm<microkernel, staging>;
  return {.name = name, .estimate = Functions::estimate, .launch = Functions::launch};
}

constexpr Kernel<GemmProblem> gemm_kernels[] = {
    gemm_kernel<avx512_int8, Staging::workspace>("avx512_int8_gemm"),
    gemm_kernel<avx512_int8, Staging::stack>("avx512_int8_gemm_stack"),
    gemm_kernel<avx512_f32, Staging::workspace>("avx512_f32_gemm"),
    gemm_kernel<avx512_f32, Staging::stack>("avx512_f32_gemm_stack"),
    gemm_kernel<avx2_int8, Staging::workspace>("avx2_int8_gemm"),
    gemm_kernel<avx2_int8, Staging::stack>("avx2_int8_gemm_stack"),
    gemm_kernel<avx2_f32, Staging::workspace>("avx2_f32_gemm"),
    gemm_kernel<avx2_f32, Staging::stack>("avx2_f32_gemm_stack"),
};

using x86::is_accessible;

template <class Void>
bool is_accessible(const Dense<Void>& /*matrix*/) {
  return true;
}

template <class Problem>
std::optional<Estimate> estimate_conversion(const Problem& problem, const Device& device) {
  if (can_run(device, Architecture::x86_avx2) && is_accessible(problem.from) &&
      is_accessible(problem.to)) {
    return Estimate{};
  }
  return std::nullopt;
}

constexpr Kernel<QuantizeProblem> quantize_kernels[] = {
    {.name = "avx2_quantize", .estimate = estimate_conversion, .launch = convert}};
constexpr Kernel<DequantizeProblem> dequantize_kernels[] = {
    {.name = "avx2_dequantize", .estimate = estimate_conversion, .launch = convert}};
constexpr Kernel<RepackProblem> repack_kernels[] = {
    {.name = "avx2_repack", .estimate = estimate_conversion, .launch = convert}};

constexpr Backend tables{.native = Packing::x86,
                         .gemm = gemm_kernels,
                         .quantize = quantize_kernels,
                         .dequantize = dequantize_kernels,
                         .repack = repack_kernels};

}  // namespace

const Backend& backend() { return tables; }

}  // namespace MXKernels::detail::x86
