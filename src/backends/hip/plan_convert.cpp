// Conversions as steps of a plan: on their own, or ahead of a GEMM.
#include "MXKernels/format/block.hpp"
#include "MXKernels/format/codec.hpp"
#include "cost.hpp"
#include "operands.hpp"
#include "plan.hpp"

namespace MXKernels::detail::hip {
namespace {

std::optional<ConvertArguments> arguments_for(const PackedOutput& to) {
  const std::optional<PackedMatrix> matrix = as_packed_matrix(as_input(to));
  const Index blocks = blocks_in(to.cols);
  if (!matrix || ceil_div(blocks, convert_blocks) > grid_limit ||
      !fits_grid_x(ceil_div(to.rows, convert_rows), convert_threads)) {
    return {};
  }
  ConvertArguments arguments;
  arguments.to = *matrix;
  arguments.rows = static_cast<int>(to.rows);
  arguments.blocks = static_cast<int>(blocks);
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

enum class Planes : std::uint8_t { both, scales };

bool add_repack_of(Planes planes, Plan& plan, const RepackProblem& problem, const Device& device) {
  std::optional<ConvertArguments> arguments = arguments_for(problem.to);
  const std::optional<PackedMatrix> from = as_packed_matrix(problem.from);
  if (!arguments || !from) return false;
  arguments->packed = *from;
  arguments->has_elements = planes == Planes::both;
  const Index bytes =
      problem.to.rows * arguments->blocks * (planes == Planes::both ? block_bytes + 1 : 1);
  plan.add(convert_launch(Function::repack, 0, *arguments), pass_cost(bytes, bytes, device));
  return true;
}

}  // namespace

bool add_quantize(Plan& plan, const QuantizeProblem& problem, const Device& device) {
  std::optional<ConvertArguments> arguments = arguments_for(problem.to);
  if (!arguments) return false;
  const std::optional<DenseRows> rows = as_dense_rows(problem.from);
  arguments->rule = problem.rule;
  arguments->scale_bump = scale_bump(problem.rule, 0x80U);
  arguments->contiguous = rows.value_or(DenseRows{});
  arguments->strided = problem.from;
  const Index size = size_of(problem.from.type);
  const Index blocks = problem.to.rows * arguments->blocks;
  plan.add(
      convert_launch(rows ? Function::quantize_rows : Function::quantize_strided, size, *arguments),
      pass_cost(blocks * block_size * size, blocks * (block_bytes + 1), device));
  return true;
}

bool add_repack(Plan& plan, const RepackProblem& problem, const Device& device) {
  return add_repack_of(Planes::both, plan, problem, device);
}

bool add_repack_of_scales(Plan& plan, const RepackProblem& problem, const Device& device) {
  return add_repack_of(Planes::scales, plan, problem, device);
}

}  // namespace MXKernels::detail::hip
