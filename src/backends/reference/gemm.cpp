// The product by its definition, summed in double.
#include <algorithm>
#include <array>

#include "MXKernels/format/dense_blocks.hpp"
#include "MXKernels/format/packed_blocks.hpp"
#include "activation.hpp"
#include "backend.hpp"
#include "backends/default_arithmetic.hpp"
#include "backends/host_threads.hpp"
#include "backends/linear_part.hpp"
#include "codec.hpp"

namespace MXKernels::detail::reference {
namespace {

// A task takes a square of C only so that a block is not decoded again for every result.
constexpr Index tile = block_size;

Values block_of(const PackedInput& matrix, Index row, Index block) {
  return decode(load_unpacked(matrix, row, block), matrix.format);
}

Values block_of(const Operand& a, Index row, Index block) {
  if (a.kind == OperandKind::prequantized) return block_of(a.packed, row, block);
  const Values values = read_values(a.dense, row, block, a.hadamard);
  if (a.kind == OperandKind::weight_only) return values;
  return decode(encode(values, a.rule, a.quantized_to), a.quantized_to);
}

// One block of K for each of the tile's columns of the product.
std::array<Values, tile> blocks_of_b(const GemmProblem& problem, Index group, Index first_col,
                                     Index block) {
  std::array<Values, tile> b{};
  if (problem.is_b_transposed) {
    for (int k = 0; k < block_length(problem.k(), block); ++k) {
      const Values row =
          block_of(problem.b, group * problem.k() + block * block_size + k, first_col / tile);
      for (Index j = 0; j < tile; ++j) b[j][k] = row[j];
    }
  } else {
    for (Index j = 0; j < std::min(tile, problem.n() - first_col); ++j) {
      b[j] = block_of(problem.b, group * problem.n() + first_col + j, block);
    }
  }
  return b;
}

void multiply_tile(const GemmProblem& problem, Index group, Interval band, Index first_col) {
  const Index first_row = band.begin;
  const Index rows = band.size();
  const Index cols = std::min(tile, problem.n() - first_col);
  std::array<std::array<double, tile>, tile> accumulators{};

  for (Index block = 0; block < blocks_in(problem.k()); ++block) {
    const auto b = blocks_of_b(problem, group, first_col, block);
    for (Index i = 0; i < rows; ++i) {
      const Values a = block_of(problem.a, first_row + i, block);
      for (int k = 0; k < block_size; ++k) {
        for (Index j = 0; j < cols; ++j) accumulators[i][j] += a[k] * b[j][k];
      }
    }
  }
  const Epilogue epilogue = problem.epilogue.from_row_of_b(group * problem.n() + first_col);
  const Index step = epilogue.is_gated() ? 2 : 1;
  for (Index i = 0; i < rows; ++i) {
    auto& values = accumulators[i];
    for (Index j = 0; j < cols; ++j) {
      const double entry = epilogue.has_bias() ? load_value<double>(epilogue.bias, 0, j) : -0.0;
      values[j] = linear_part(epilogue.alpha, values[j], entry, epilogue.beta, [&] {
        return load_value<double>(problem.c, first_row + i, first_col + j);
      });
    }
    for (Index j = 0; j < cols; j += step) {
      store_value(problem.c, first_row + i, (first_col + j) / step,
                  activate(epilogue, values[j], values[j + step - 1]));
    }
  }
}

std::optional<KernelPlan> plan(const GemmProblem& /*problem*/, const Device& /*device*/) {
  return KernelPlan{};
}

void launch(const GemmProblem& problem, const KernelPlan& /*plan*/, const Context& context) {
  const Index across = ceil_div(problem.n(), tile);
  for (Index group = 0; group < problem.groups.matrices(); ++group) {
    const Interval rows = problem.groups.rows(group, problem.m());
    for_each_task(context, ceil_div(rows.size(), tile) * across, [&](Index task) {
      const DefaultArithmetic arithmetic;
      const Index begin = rows.begin + task / across * tile;
      multiply_tile(problem, group, {.begin = begin, .end = std::min(begin + tile, rows.end)},
                    task % across * tile);
    });
  }
}

constexpr Set<Architecture> hosts{Architecture::other_host, Architecture::x86_avx2,
                                  Architecture::x86_avx512_vnni};
constexpr GemmKernel kernels[] = {{"reference", GemmSignature::anything_on(hosts), plan, launch}};
constexpr Backend tables{.gemm = kernels};

}  // namespace

const Backend& backend() { return tables; }

}  // namespace MXKernels::detail::reference
