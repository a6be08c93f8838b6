// The product by its definition, summed in double.
#include <algorithm>
#include <array>

#include "backend.hpp"
#include "backends/epilogue.hpp"
#include "backends/host_threads.hpp"
#include "codec.hpp"
#include "format/packed_blocks.hpp"

namespace MXKernels::detail::reference {
namespace {

// A task takes a square of C only so that a block is not decoded again for every result.
constexpr Index tile = 32;

Values block_of_a(const GemmProblem& problem, Index row, Index block) {
  if (problem.a_kind == OperandKind::prequantized) {
    return decode(load_block(problem.a_packed, row, block));
  }
  const Values values = read_values(problem.a_dense, row, block);
  return problem.a_kind == OperandKind::quantized ? decode(encode(values, problem.rule)) : values;
}

void multiply_tile(const GemmProblem& problem, Index first_row, Index first_col) {
  const Index rows = std::min(tile, problem.m() - first_row);
  const Index cols = std::min(tile, problem.n() - first_col);
  std::array<std::array<double, tile>, tile> sums{};
  std::array<Values, tile> b{};

  for (Index block = 0; block < blocks_in(problem.k()); ++block) {
    for (Index j = 0; j < cols; ++j) b[j] = decode(load_block(problem.b, first_col + j, block));
    for (Index i = 0; i < rows; ++i) {
      const Values a = block_of_a(problem, first_row + i, block);
      for (int k = 0; k < block_size; ++k) {
        for (Index j = 0; j < cols; ++j) sums[i][j] += a[k] * b[j][k];
      }
    }
  }
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < cols; ++j) {
      store_result(problem.epilogue, problem.c, first_row + i, first_col + j, sums[i][j]);
    }
  }
}

std::optional<Estimate> estimate(const GemmProblem& /*problem*/, const Device& device) {
  if (!is_host(device.architecture)) return std::nullopt;
  return Estimate{};
}

void launch(const GemmProblem& problem, const Context& context) {
  const Index across = ceil_div(problem.n(), tile);
  for_each_task(context, ceil_div(problem.m(), tile) * across, [&](Index task) {
    multiply_tile(problem, task / across * tile, task % across * tile);
  });
}

constexpr Kernel<GemmProblem> kernels[] = {
    {.name = "reference", .estimate = estimate, .launch = launch}};
constexpr Backend tables{.gemm = kernels};

}  // namespace

const Backend& backend() { return tables; }

}  // namespace MXKernels::detail::reference
