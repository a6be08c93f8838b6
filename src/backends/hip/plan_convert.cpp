// The costs and launches of conversions: on their own, or ahead of a GEMM.
#include "MXKernels/format/aiter.hpp"
#include "MXKernels/format/codec.hpp"
#include "operands.hpp"
#include "plan.hpp"

namespace MXKernels::detail::hip {
namespace {

bool is_within_reach(const PackedInput& matrix) {
  return as_packed_matrix(matrix) &&
         ceil_div(blocks_in(matrix.cols), convert_blocks) <= grid_limit &&
         fits_grid_x(ceil_div(matrix.rows, convert_rows), convert_threads);
}

PackedMatrix reached(const PackedInput& matrix) {
  return as_packed_matrix(matrix).value_or(PackedMatrix{});
}

Index bytes_of(const PackedInput& matrix, Planes planes = Planes::both) {
  return matrix.rows * blocks_in(matrix.cols) *
         (planes == Planes::both ? bytes_per_block(matrix.format) + 1 : 1);
}

Launch convert_launch(ConvertKernel kernel, const PackedInput& matrix, ConvertArguments arguments) {
  arguments.rows = static_cast<int>(matrix.rows);
  arguments.blocks = static_cast<int>(blocks_in(matrix.cols));
  arguments.format = matrix.format;
  return {.function = Function::convert,
          .variant = static_cast<int>(kernel),
          .workgroups = {static_cast<std::uint32_t>(ceil_div(arguments.rows, convert_rows)),
                         static_cast<std::uint32_t>(ceil_div(arguments.blocks, convert_blocks)), 1},
          .threads = convert_threads,
          .arguments = arguments};
}

bool is_plain_mxfp4(const QuantizeProblem& problem) {
  return problem.to.format == Format::mxfp4 && problem.hadamard == 0;
}

ConvertKernel kernel_for(const QuantizeProblem& problem, bool has_rows) {
  using enum ConvertKernel;
  const bool has_pieces = has_rows && is_plain_mxfp4(problem);
  switch (problem.from.type) {
    case ScalarType::bf16:
      if (has_pieces) return bf16_rows_to_mxfp4;
      break;
    case ScalarType::f32:
      if (has_pieces) return f32_rows_to_mxfp4;
      break;
    case ScalarType::f16:
      break;
    case ScalarType::f64:
      return doubles_to_mxfp4;
  }
  return has_rows ? quantize_rows : quantize_strided;
}

}  // namespace

std::optional<Cost> cost_of(const QuantizeProblem& problem, const Device& device) {
  const DenseInput& from = problem.from;
  if (!is_within_reach(as_input(problem.to))) return {};
  if (from.type == ScalarType::f64 && !is_plain_mxfp4(problem)) return {};
  return pass_cost(from.rows * from.cols * size_of(from.type), bytes_of(as_input(problem.to)),
                   device);
}

Launch launch_of(const QuantizeProblem& problem) {
  const std::optional<DenseRows> rows = as_dense_rows(problem.from);
  ConvertArguments arguments;
  arguments.to = reached(as_input(problem.to));
  arguments.rule = problem.rule;
  arguments.scale_bump = scale_bump(problem.rule, 0x80U);
  arguments.hadamard = problem.hadamard;
  arguments.contiguous = rows.value_or(DenseRows{});
  arguments.strided = problem.from;
  return convert_launch(kernel_for(problem, rows.has_value()), as_input(problem.to), arguments);
}

std::optional<Cost> cost_of(const DequantizeProblem& problem, const Device& device) {
  const DenseOutput& to = problem.to;
  if (!is_within_reach(problem.from) || !as_dense_rows(as_input(to))) return {};
  return pass_cost(bytes_of(problem.from), to.rows * to.cols * size_of(to.type), device);
}

Launch launch_of(const DequantizeProblem& problem) {
  ConvertArguments arguments;
  arguments.packed = reached(problem.from);
  arguments.contiguous = as_dense_rows(as_input(problem.to)).value_or(DenseRows{});
  return convert_launch(ConvertKernel::dequantize_to_bf16_rows, problem.from, arguments);
}

RepackProblem scale_shuffle(const PackedInput& matrix, std::uint8_t* to) {
  const Extents extents = AiterLayout::scale_extents(matrix.rows, blocks_in(matrix.cols));
  return {.from = matrix,
          .to = {.elements = {},
                 .scales = {.data = to, .pitch = extents.bytes_per_row, .packing = Packing::aiter},
                 .rows = matrix.rows,
                 .cols = matrix.cols,
                 .format = matrix.format}};
}

std::optional<Cost> cost_of(const RepackProblem& problem, const Device& device, Planes planes) {
  if (!is_within_reach(as_input(problem.to)) || !is_within_reach(problem.from)) return {};
  const Index bytes = bytes_of(problem.from, planes);
  return pass_cost(bytes, bytes, device);
}

Launch launch_of(const RepackProblem& problem, Planes planes) {
  ConvertArguments arguments;
  arguments.to = reached(as_input(problem.to));
  arguments.packed = reached(problem.from);
  arguments.has_elements = planes == Planes::both;
  return convert_launch(ConvertKernel::repack, problem.from, arguments);
}

}  // namespace MXKernels::detail::hip
