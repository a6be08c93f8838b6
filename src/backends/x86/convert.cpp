#include "convert.hpp"

#include "dense_access.hpp"
#include "packed_access.hpp"
#include "sharing.hpp"

namespace MXKernels::detail::x86 {
namespace {

constexpr double block_cycles = 16;

// Shares the matrix among the threads, as patches that each lie in one panel.
template <class Visit>
void for_each_patch(const Context& context, Index rows, Index cols, const Visit& visit) {
  const Index blocks = blocks_in(cols);
  const Index panels = ceil_div(rows, panel_width);
  const double cell_cycles = block_cycles * static_cast<double>(ceil_div(rows, panels));
  const Sharing sharing =
      plan_sharing(panels * blocks, cell_cycles, context.device.processors, longest_run);
  share_grid(context, sharing, panels, blocks, [&](Index panel, Range part) {
    visit(Patch{.rows = rows_of_panel(panel, rows), .blocks = part});
  });
}

}  // namespace

void convert(const QuantizeProblem& problem, const Context& context) {
  for_each_patch(context, problem.to.rows, problem.to.cols, [&](const Patch& patch) {
    for_each_run(problem.from, patch, [&](Index row, Range blocks, const void* values) {
      std::uint8_t scales[longest_run];
      encode_blocks(problem.from.type, values, blocks.size(), problem.rule,
                    words_of(problem.to.elements, row, blocks.begin), scales);
      write_row_scales(problem.to.scales, row, blocks, scales);
    });
  });
}

void convert(const DequantizeProblem& problem, const Context& context) {
  for_each_patch(context, problem.to.rows, problem.to.cols, [&](const Patch& patch) {
    for_each_run(problem.to, patch, [&](Index row, Range blocks, void* values) {
      std::uint8_t scales[longest_run];
      read_row_scales(problem.from.scales, row, blocks, scales);
      decode_blocks(words_of(problem.from.elements, row, blocks.begin), scales, blocks.size(),
                    problem.to.type, values);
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
