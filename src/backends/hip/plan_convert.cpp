// The costs and launches of conversions: on their own, or ahead of a GEMM.
#include "MXKernels/format/aiter.hpp"
#include "MXKernels/format/codec.hpp"
#include "operands.hpp"
#include "plan.hpp"

namespace MXKernels::detail::hip {
namespace {

bool can_write(const PackedOutput& to) {
  return as_packed_matrix(as_input(to)) &&
         ceil_div(blocks_in(to.cols), convert_blocks) <= grid_limit &&
         fits_grid_x(ceil_div(to.rows, convert_rows), convert_threads);
}

ConvertArguments arguments_for(const PackedOutput& to) {
  ConvertArguments arguments;
  arguments.to = as_packed_matrix(as_input(to)).value_or(PackedMatrix{});
  arguments.rows = static_cast<int>(to.rows);
  arguments.blocks = static_cast<int>(blocks_in(to.cols));
  return arguments;
}

Launch convert_launch(Function function, Index variant, const ConvertArguments& arguments) {
  return {.function = function,
          .variant = static_cast<int>(variant),
          .workgroups = {static_cast<std::uint32_t>(ceil_div(arguments.rows, convert_rows)),
                         static_cast<std::uint32_t>(ceil_div(arguments.blocks, convert_blocks)), 1},
          .threads = convert_threads,
          .arguments = arguments};
}

}  // namespace

std::optional<Cost> cost_of(const QuantizeProblem& problem, const Device& device) {
  if (!can_write(problem.to)) return {};
  const Index blocks = problem.to.rows * blocks_in(problem.to.cols);
  return pass_cost(blocks * block_size * size_of(problem.from.type), blocks * (block_bytes + 1),
                   device);
}

Launch launch_of(const QuantizeProblem& problem) {
  ConvertArguments arguments = arguments_for(problem.to);
  const std::optional<DenseRows> rows = as_dense_rows(problem.from);
  arguments.rule = problem.rule;
  arguments.scale_bump = scale_bump(problem.rule, 0x80U);
  arguments.contiguous = rows.value_or(DenseRows{});
  arguments.strided = problem.from;
  return convert_launch(rows ? Function::quantize_rows : Function::quantize_strided,
                        size_of(problem.from.type), arguments);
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
  if (!can_write(problem.to) || !as_packed_matrix(problem.from)) return {};
  const Index bytes =
      problem.to.rows * blocks_in(problem.to.cols) * (planes == Planes::both ? block_bytes + 1 : 1);
  return pass_cost(bytes, bytes, device);
}

Launch launch_of(const RepackProblem& problem, Planes planes) {
  ConvertArguments arguments = arguments_for(problem.to);
  arguments.packed = as_packed_matrix(problem.from).value_or(PackedMatrix{});
  arguments.has_elements = planes == Planes::both;
  return convert_launch(Function::repack, 0, arguments);
}

}  // namespace MXKernels::detail::hip
