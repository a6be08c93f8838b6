#include "convert.hpp"

#include "backends/host_threads.hpp"
#include "dense_access.hpp"
#include "packed_access.hpp"

namespace MXKernels::detail::x86 {
namespace {

// Fewer take less time than waking a thread does.
constexpr Index least_blocks_per_task = 512;

// Shares the matrix among the threads, as patches that each lie in one panel.
template <class Visit>
void for_each_patch(const Context& context, Index rows, Index cols, const Visit& visit) {
  const Index blocks = blocks_in(cols);
  const Index cells = ceil_div(rows, panel_width) * blocks;
  const Index tasks =
      std::clamp<Index>(rows * blocks / least_blocks_per_task, 1, context.device.processors);
  for_each_task(context, tasks, [&](Index task) {
    for_each_line(share_of(cells, tasks, task), blocks, [&](Index panel, Range part) {
      visit(Patch{.rows = rows_of_panel(panel, rows), .blocks = part});
    });
  });
}

}  // namespace

void convert(const QuantizeProblem& problem, const Context& context) {
  for_each_patch(context, problem.to.rows, problem.to.cols, [&](const Patch& patch) {
    for_each_run(problem.from, patch, [&](Index row, Range blocks, const void* values) {
      Block run[longest_run];
      encode_blocks(problem.from.type, values, blocks.size(), problem.rule, run);
      write_blocks(problem.to, row, blocks, run);
    });
  });
}

void convert(const DequantizeProblem& problem, const Context& context) {
  for_each_patch(context, problem.to.rows, problem.to.cols, [&](const Patch& patch) {
    for_each_run(problem.to, patch, [&](Index row, Range blocks, void* values) {
      Block run[longest_run];
      read_blocks(problem.from, row, blocks, run);
      decode_blocks(run, blocks.size(), problem.to.type, values);
    });
  });
}

void convert(const RepackProblem& problem, const Context& context) {
  for_each_patch(context, problem.to.rows, problem.to.cols, [&](const Patch& patch) {
    const Index panel = patch.rows.begin / panel_width;
    PanelReader reader;
    for_each_piece(patch.blocks, PanelReader::most_blocks, [&](Range blocks) {
      write_panel(problem.to, panel, blocks, reader.read(problem.from, panel, blocks));
    });
  });
}

}  // namespace MXKernels::detail::x86
