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
  GemmSignature takes;
  Multiply<ABlock> multiply;
  MicrokernelCosts costs;
};

constexpr Set<Architecture> with_avx2{Architecture::x86_avx2, Architecture::x86_avx512_vnni};
constexpr Set<Architecture> with_avx512{Architecture::x86_avx512_vnni};
constexpr Set<ScalarType> scalar_types{ScalarType::bf16, ScalarType::f16, ScalarType::f32,
                                       ScalarType::f64};
// The types that a float holds exactly.
constexpr Set<ScalarType> narrow_types{ScalarType::bf16, ScalarType::f16, ScalarType::f32};
constexpr Set<Format> formats{Format::mxfp4, Format::mxfp6,      Format::mxfp6_e3m2,
                              Format::mxfp8, Format::mxfp8_e5m2, Format::mxint8};

constexpr GemmSignature integer_signature(Set<Architecture> architectures, Set<Format> a_formats) {
  return {.architectures = architectures,
          .a_kinds = {OperandKind::quantized, OperandKind::prequantized},
          .a_types = scalar_types,
          .a_formats = a_formats,
          .b_formats = {Format::mxfp4},
          .c_types = scalar_types,
          .activations = shared_activations,
          .features = {Feature::beta, Feature::groups, Feature::hadamard}};
}

constexpr GemmSignature real_signature(Set<Architecture> architectures, Set<ScalarType> a_types) {
  GemmSignature signature = integer_signature(architectures, {});
  signature.a_kinds = {OperandKind::weight_only};
  signature.a_types = a_types;
  signature.b_formats = formats;
  signature.features = {Feature::beta, Feature::groups, Feature::transposed_b};
  return signature;
}

constexpr GemmSignature int16_signature(Set<Architecture> architectures) {
  GemmSignature signature = real_signature(architectures, {ScalarType::bf16});
  signature.b_formats = {Format::mxfp4};
  signature.features = {Feature::beta, Feature::groups};
  return signature;
}

// Cycles are counts of vector operations over the ports that take them: three, or two at 512 bits.
constexpr Microkernel<IntegerBlock> avx2_int8{
    .takes = integer_signature(with_avx2, {Format::mxfp4, Format::mxfp6}),
    .multiply = {multiply_avx2},
    .costs = costs_of<IntegerBlock>(/*rows_at_once=*/4, /*decode_cycles=*/31, /*row_cycles=*/25)};
constexpr Microkernel<IntegerBlock> avx512_int8{
    .takes = integer_signature(with_avx512, {Format::mxfp4, Format::mxfp6}),
    .multiply = {multiply_avx512},
    .costs = costs_of<IntegerBlock>(/*rows_at_once=*/4, /*decode_cycles=*/23, /*row_cycles=*/10)};
constexpr Microkernel<WideIntegerBlock> avx2_mxint8{
    .takes = integer_signature(with_avx2, {Format::mxint8}),
    .multiply = {multiply_avx2},
    .costs =
        costs_of<WideIntegerBlock>(/*rows_at_once=*/4, /*decode_cycles=*/31, /*row_cycles=*/27)};
constexpr Microkernel<WideIntegerBlock> avx512_mxint8{
    .takes = integer_signature(with_avx512, {Format::mxint8}),
    .multiply = {multiply_avx512},
    .costs =
        costs_of<WideIntegerBlock>(/*rows_at_once=*/4, /*decode_cycles=*/23, /*row_cycles=*/10)};
// These count two strays in each block, and a row's share of decoding B again. A tall A then goes
// to floats, whose time does not depend on the values of A.
constexpr Microkernel<Int16Block> avx2_int16{
    .takes = int16_signature(with_avx2),
    .multiply = {multiply_avx2},
    .costs = costs_of<Int16Block>(/*rows_at_once=*/4, /*decode_cycles=*/40, /*row_cycles=*/80)};
constexpr Microkernel<Int16Block> avx512_int16{
    .takes = int16_signature(with_avx512),
    .multiply = {multiply_avx512},
    .costs = costs_of<Int16Block>(/*rows_at_once=*/4, /*decode_cycles=*/20, /*row_cycles=*/38)};
constexpr Microkernel<FloatBlock> avx2_f32{
    .takes = real_signature(with_avx2, narrow_types),
    .multiply = {multiply_avx2, multiply_avx2},
    .costs = costs_of<FloatBlock>(/*rows_at_once=*/6, /*decode_cycles=*/155, /*row_cycles=*/64)};
constexpr Microkernel<FloatBlock> avx512_f32{
    .takes = real_signature(with_avx512, narrow_types),
    .multiply = {multiply_avx512, multiply_avx512},
    .costs = costs_of<FloatBlock>(/*rows_at_once=*/12, /*decode_cycles=*/96, /*row_cycles=*/32)};
constexpr Microkernel<DoubleBlock> avx2_f64{
    .takes = real_signature(with_avx2, {ScalarType::f64}),
    .multiply = {multiply_avx2, multiply_avx2},
    .costs = costs_of<DoubleBlock>(/*rows_at_once=*/6, /*decode_cycles=*/310, /*row_cycles=*/128)};
constexpr Microkernel<DoubleBlock> avx512_f64{
    .takes = real_signature(with_avx512, {ScalarType::f64}),
    .multiply = {multiply_avx512, multiply_avx512},
    .costs = costs_of<DoubleBlock>(/*rows_at_once=*/12, /*decode_cycles=*/192, /*row_cycles=*/64)};

// For each byte of a WeightTile that the codec decodes.
constexpr double weight_tile_byte_cycles = 0.12;

template <const auto& microkernel, Staging staging>
std::optional<KernelPlan> plan(const GemmProblem& problem, const Device& device) {
  const bool is_packed = problem.a.kind == OperandKind::prequantized;
  if (!is_accessible(problem.b) || (is_packed && !is_accessible(problem.a.packed))) return {};
  const Shape shape{.rows = problem.m(),
                    .panels = panels_per_group(problem),
                    .blocks = blocks_in(problem.k()),
                    .groups = problem.groups.matrices()};
  MicrokernelCosts costs = microkernel.costs;
  if (needs_weight_tiles(problem)) {
    costs.decode_cycles =
        weight_tile_byte_cycles * block_size * static_cast<double>(costs.accumulator_row_bytes);
  }
  const Schedule schedule = make_schedule(shape, costs, staging, device.processors);
  return KernelPlan({.cost = schedule.cycles, .workspace_bytes = schedule.workspace_bytes},
                    schedule);
}

template <const auto& microkernel>
void launch(const GemmProblem& problem, const KernelPlan& plan, const Context& context) {
  run_schedule(plan.choices<Schedule>(), microkernel.multiply, problem, context);
}

template <const auto& microkernel, Staging staging>
constexpr GemmKernel gemm_kernel(const char* name) {
  return {name, microkernel.takes, plan<microkernel, staging>, launch<microkernel>};
}

constexpr GemmKernel gemm_kernels[] = {
    gemm_kernel<avx512_int8, Staging::workspace>("avx512_int8_gemm"),
    gemm_kernel<avx512_int8, Staging::stack>("avx512_int8_gemm_stack"),
    gemm_kernel<avx512_mxint8, Staging::workspace>("avx512_mxint8_gemm"),
    gemm_kernel<avx512_mxint8, Staging::stack>("avx512_mxint8_gemm_stack"),
    gemm_kernel<avx512_int16, Staging::workspace>("avx512_int16_gemm"),
    gemm_kernel<avx512_int16, Staging::stack>("avx512_int16_gemm_stack"),
    gemm_kernel<avx512_f32, Staging::workspace>("avx512_f32_gemm"),
    gemm_kernel<avx512_f32, Staging::stack>("avx512_f32_gemm_stack"),
    gemm_kernel<avx512_f64, Staging::workspace>("avx512_f64_gemm"),
    gemm_kernel<avx512_f64, Staging::stack>("avx512_f64_gemm_stack"),
    gemm_kernel<avx2_int8, Staging::workspace>("avx2_int8_gemm"),
    gemm_kernel<avx2_int8, Staging::stack>("avx2_int8_gemm_stack"),
    gemm_kernel<avx2_mxint8, Staging::workspace>("avx2_mxint8_gemm"),
    gemm_kernel<avx2_mxint8, Staging::stack>("avx2_mxint8_gemm_stack"),
    gemm_kernel<avx2_int16, Staging::workspace>("avx2_int16_gemm"),
    gemm_kernel<avx2_int16, Staging::stack>("avx2_int16_gemm_stack"),
    gemm_kernel<avx2_f32, Staging::workspace>("avx2_f32_gemm"),
    gemm_kernel<avx2_f32, Staging::stack>("avx2_f32_gemm_stack"),
    gemm_kernel<avx2_f64, Staging::workspace>("avx2_f64_gemm"),
    gemm_kernel<avx2_f64, Staging::stack>("avx2_f64_gemm_stack"),
};

using x86::is_accessible;

template <class Void>
bool is_accessible(const Dense<Void>& /*matrix*/) {
  return true;
}

template <class Problem>
std::optional<double> conversion_cost(const Problem& problem, const Device& /*device*/) {
  if (!is_accessible(problem.from) || !is_accessible(problem.to)) return {};
  return 0;
}

constexpr PassSignature conversions{.architectures = with_avx2,
                                    .types = scalar_types,
                                    .formats = formats,
                                    .features = {Feature::hadamard}};
constexpr PassSignature repacks{.architectures = with_avx2, .formats = {Format::mxfp4}};
constexpr PassSignature copies{
    .architectures = with_avx2, .types = narrow_types, .features = {Feature::hadamard}};

constexpr PassKernel<QuantizeProblem> quantize_kernels[] = {
    {"avx2_quantize", conversions, conversion_cost, convert}};
constexpr PassKernel<DequantizeProblem> dequantize_kernels[] = {
    {"avx2_dequantize", conversions, conversion_cost, convert}};
constexpr PassKernel<RepackProblem> repack_kernels[] = {
    {"avx2_repack", repacks, conversion_cost, convert}};
constexpr PassKernel<CopyProblem> copy_kernels[] = {
    {"avx2_copy", copies, conversion_cost, convert}};

constexpr Backend tables{.native = Packing::x86,
                         .gemm = gemm_kernels,
                         .quantize = quantize_kernels,
                         .dequantize = dequantize_kernels,
                         .repack = repack_kernels,
                         .copy = copy_kernels};

}  // namespace

const Backend& backend() { return tables; }

}  // namespace MXKernels::detail::x86
