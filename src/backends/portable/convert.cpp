// quantize, dequantize and repack, one block to a work item.
#include "backends/instance.hpp"
#include "format/dense_blocks.hpp"
#include "format/packed_blocks.hpp"
#include "kernels.hpp"

namespace MXKernels::detail::portable {
namespace {

KOKKOS_INLINE_FUNCTION void convert(const QuantizeProblem& problem, Index row, Index block) {
  store_block(problem.to, row, block, quantize_block(problem.from, row, block, problem.rule));
}

KOKKOS_INLINE_FUNCTION void convert(const DequantizeProblem& problem, Index row, Index block) {
  dequantize_block(load_block(problem.from, row, block), problem.to, row, block);
}

KOKKOS_INLINE_FUNCTION void convert(const RepackProblem& problem, Index row, Index block) {
  store_block(problem.to, row, block, load_block(problem.from, row, block));
}

template <class Problem>
struct ConvertBlocks {
  Problem problem;
  bool down_columns;  // whether neighbouring work items take neighbouring rows

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index run = down_columns ? problem.to.rows : blocks_in(problem.to.cols);
    const Index fast = item % run;
    const Index slow = item / run;
    convert(problem, down_columns ? fast : slow, down_columns ? slow : fast);
  }
};

template <class Problem>
void convert_blocks(const Problem& problem, const Context& context, bool down_columns) {
  const Index items = problem.to.rows * blocks_in(problem.to.cols);
  const auto run = [&]<class Exec>(const Exec& exec) {
    Kokkos::parallel_for("MXKernels::conv",
                         Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>>(exec, 0, items),
                         ConvertBlocks<Problem>{.problem = problem, .down_columns = down_columns});
  };
  std::visit(run, context.instance->space);
}

}  // namespace

void launch(const QuantizeProblem& problem, const Context& context) {
  convert_blocks(problem, context, problem.from.row_stride < problem.from.col_stride);
}

void launch(const DequantizeProblem& problem, const Context& context) {
  convert_blocks(problem, context, problem.to.row_stride < problem.to.col_stride);
}

void launch(const RepackProblem& problem, const Context& context) {
  convert_blocks(problem, context, false);
}

}  // namespace MXKernels::detail::portable
