// The conversions, one block to a work item; and the zeros of a new matrix.
#include "MXKernels/detail/instance.hpp"
#include "MXKernels/format/dense_blocks.hpp"
#include "MXKernels/format/packed_blocks.hpp"
#include "backend.hpp"
#include "backends/host_threads.hpp"
#include "kernels.hpp"

namespace MXKernels::detail::portable {
namespace {

KOKKOS_INLINE_FUNCTION void convert(const QuantizeProblem& problem, Index row, Index block) {
  store_block(problem.to, row, block, quantize_block(problem.from, row, block, problem.rule));
}

KOKKOS_INLINE_FUNCTION void convert(const DequantizeProblem& problem, Index row, Index block) {
  dequantize_block(load_block(problem.from, row, block), problem.to, row, block);
}

// Row i goes to row first + i * step.
struct RowCopy {
  PackedInput from;
  PackedOutput to;
  Index first = 0;
  Index step = 1;
};

KOKKOS_INLINE_FUNCTION void convert(const RowCopy& copy, Index row, Index block) {
  store_block(copy.to, copy.first + row * copy.step, block, load_block(copy.from, row, block));
}

template <class Problem>
struct ConvertBlocks {
  Problem problem;
  bool down_columns;  // whether neighbouring work items take neighbouring rows

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index run = down_columns ? problem.from.rows : blocks_in(problem.from.cols);
    const Index fast = item % run;
    const Index slow = item / run;
    convert(problem, down_columns ? fast : slow, down_columns ? slow : fast);
  }
};

struct ZeroBytes {
  std::uint8_t* data;
  Index bytes;
  static constexpr Index run = 16;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    std::uint8_t* const first = data + item * run;
    const Index left = bytes - item * run;
    if (left >= run) {
      for (Index at = 0; at < run; ++at) first[at] = 0;  // a fixed length makes one wide store
    } else {
      for (Index at = 0; at < left; ++at) first[at] = 0;
    }
  }
};

template <class Functor>
void for_each_item(const Context& context, Index items, const Functor& functor) {
  const auto run = [&]<class Exec>(const Exec& exec) {
    if constexpr (runs_on_host<Exec>) {
      constexpr Index task_items = 256;
      for_each_task(context, ceil_div(items, task_items), [&](Index task) {
        const Index end = smaller((task + 1) * task_items, items);
        for (Index item = task * task_items; item < end; ++item) functor(item);
      });
    } else {
      // Kokkos 3.4 counts a launch's threads in 32 bits, and hangs beyond that.
      constexpr Index launch_items = Index{1} << 30;
      for (Index first = 0; first < items; first += launch_items) {
        const Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>> policy(
            exec, first, smaller(first + launch_items, items));
        Kokkos::parallel_for("MXKernels::item", policy, functor);
      }
    }
  };
  std::visit(run, context.instance->space);
}

template <class Problem>
void convert_blocks(const Problem& problem, const Context& context, bool down_columns) {
  for_each_item(context, problem.from.rows * blocks_in(problem.from.cols),
                ConvertBlocks<Problem>{.problem = problem, .down_columns = down_columns});
}

}  // namespace

void launch(const QuantizeProblem& problem, const Context& context) {
  convert_blocks(problem, context, problem.from.row_stride < problem.from.col_stride);
}

void launch(const DequantizeProblem& problem, const Context& context) {
  convert_blocks(problem, context, problem.to.row_stride < problem.to.col_stride);
}

void launch(const RepackProblem& problem, const Context& context) {
  convert_blocks(RowCopy{.from = problem.from, .to = problem.to}, context, false);
}

void interleave(const InterleaveProblem& problem, const Context& context) {
  const auto& [even, odd, to] = problem;
  convert_blocks(RowCopy{.from = even, .to = to, .first = 0, .step = 2}, context, false);
  convert_blocks(RowCopy{.from = odd, .to = to, .first = 1, .step = 2}, context, false);
}

void fill_with_zeros(const Context& context, void* data, Index bytes) {
  for_each_item(context, ceil_div(bytes, ZeroBytes::run),
                ZeroBytes{.data = static_cast<std::uint8_t*>(data), .bytes = bytes});
}

}  // namespace MXKernels::detail::portable
