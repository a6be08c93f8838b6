// Fills the arguments of a planned product's launches. Nothing is chosen here.
#include "MXKernels/format/codec.hpp"
#include "operands.hpp"
#include "plan.hpp"

namespace MXKernels::detail::hip {
namespace {

std::uint32_t flag_if_aiter(const Plane<const std::uint8_t>& plane, std::uint32_t flag) {
  return plane.packing == Packing::aiter ? flag : 0;
}

Quantizer quantizer_for(const Operand& a, const TileVariant& kernel) {
  const ElementFormat element = element_format(a.quantized_to);
  const auto power_of_two = [](int exponent) { return (exponent + 127U) * Ieee<float>::unit; };
  const std::uint32_t max_mantissa = element.max_code % (1U << element.mantissa_bits);
  const int dropped_bits = Ieee<float>::mantissa_bits - element.mantissa_bits;
  return {
      .scale_bump = scale_bump(a.rule, kernel.rotates ? Ieee<float>::unit : 0x80U, a.quantized_to),
      .hadamard = a.hadamard,
      .emax = static_cast<std::uint32_t>(element.emax),
      .min_normal = power_of_two(element.emin),
      .max = power_of_two(element.emax) | max_mantissa << dropped_bits,
      .rounder = power_of_two(dropped_bits) | Ieee<float>::unit / 2};
}

void set_a(const Operand& a, const GemmRecipe& recipe, GemmArguments& arguments) {
  GemmHead& head = arguments.head;
  if (a.kind == OperandKind::prequantized) {
    head.a = a.packed.elements.data;
    head.a_pitch = static_cast<std::uint32_t>(a.packed.elements.pitch);
    head.flags |= flag_if_aiter(a.packed.elements, GemmHead::aiter_a_elements) |
                  flag_if_aiter(a.packed.scales, GemmHead::aiter_a_scales);
    arguments.a_scales = a.packed.scales.data;
    arguments.a_scale_pitch = static_cast<std::uint32_t>(a.packed.scales.pitch);
    return;
  }
  head.a = static_cast<const std::uint8_t*>(a.dense.data);
  head.a_pitch = static_cast<std::uint32_t>(a.dense.row_stride * size_of(a.dense.type));
  if (!has_whole_pieces(a.dense)) head.flags |= GemmHead::strided_a;
  arguments.a_step = static_cast<std::uint32_t>(a.dense.col_stride * size_of(a.dense.type));
  if (a.kind == OperandKind::quantized) arguments.quantizer = quantizer_for(a, recipe.kernel());
}

GemmArguments gemm_arguments(const GemmProblem& problem, const GemmPlan& plan) {
  const PackedInput& b = problem.b;
  GemmArguments arguments;
  arguments.head = {.b_elements = b.elements.data,
                    .b_scales = b.scales.data,
                    .b_pitch = static_cast<std::uint32_t>(b.elements.pitch),
                    .b_scale_pitch = static_cast<std::uint32_t>(b.scales.pitch),
                    .flags = flag_if_aiter(b.elements, GemmHead::aiter_b_elements) |
                             flag_if_aiter(b.scales, GemmHead::aiter_b_scales) |
                             (problem.is_b_transposed ? GemmHead::transposed_b : 0) |
                             (problem.groups.count > 0 ? GemmHead::has_groups : 0),
                    .n = static_cast<int>(problem.n()),
                    .k = static_cast<int>(problem.k()),
                    .slice_blocks = plan.slice_blocks,
                    .m = static_cast<int>(problem.m())};
  set_a(problem.a, plan.recipe, arguments);
  arguments.code_format = as_code_format(plan.recipe.is_general() ? b.format : problem.a.format());
  arguments.output = as_output(problem.c, problem.epilogue);
  arguments.groups = problem.groups;
  return arguments;
}

// Points the product at partial sums, and returns the arguments of the launch that adds them.
SumArguments split_output(GemmArguments& product, std::uint8_t* partials, ScalarType type,
                          int slices) {
  const GemmHead& head = product.head;
  const Index cols = partial_sum_cols(head.n);
  const SumArguments sum{.head = {.partials = partials,
                                  .pitch = static_cast<std::uint32_t>(cols * size_of(type)),
                                  .slices = slices,
                                  .m = head.m,
                                  .n = head.n,
                                  .has_groups = head.flags & GemmHead::has_groups},
                         .groups = product.groups,
                         .output = product.output};
  product.output = as_output({.data = partials,
                              .type = type,
                              .rows = Index{slices} * head.m,
                              .cols = cols,
                              .row_stride = cols},
                             {});
  return sum;
}

Launch product_launch(const GemmPlan& plan, const GemmArguments& arguments) {
  const GemmRecipe& recipe = plan.recipe;
  return {.function = recipe.function,
          .variant = recipe.function == Function::tile_gemm
                         ? tile_kernel_number(recipe.variant, plan.is_b_read_once)
                         : recipe.variant,
          .workgroups = plan.workgroups,
          .threads = recipe.threads(),
          .arguments = arguments};
}

}  // namespace

Launches gemm_launches(const GemmPlan& plan, const GemmProblem& problem, std::byte* workspace) {
  auto* const scratch = reinterpret_cast<std::uint8_t*>(workspace);
  Launches launches;
  GemmProblem product = problem;
  const auto shuffle_scales = [&](PackedInput& matrix, std::optional<std::size_t> offset) {
    if (!offset) return;
    const RepackProblem shuffle = scale_shuffle(matrix, scratch + *offset);
    launches.add(launch_of(shuffle, Planes::scales));
    matrix.scales = as_input(shuffle.to).scales;
  };
  shuffle_scales(product.a.packed, plan.a_scales_offset);
  shuffle_scales(product.b, plan.b_scales_offset);

  GemmArguments arguments = gemm_arguments(product, plan);
  if (!plan.recipe.split_k) {
    launches.add(product_launch(plan, arguments));
    return launches;
  }
  const ScalarType type = problem.a.sum_type();
  const SumArguments sum =
      split_output(arguments, scratch, type, static_cast<int>(plan.workgroups[2]));
  launches.add(product_launch(plan, arguments));
  launches.add(
      {.function = type == ScalarType::f64 ? Function::sum_double_partials : Function::sum_partials,
       .workgroups = plan.sum_workgroups,
       .threads = wave_size,
       .arguments = sum});
  return launches;
}

}  // namespace MXKernels::detail::hip
