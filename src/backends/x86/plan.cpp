#include "plan.hpp"

#include <algorithm>

namespace MXKernels::detail::x86 {
namespace {

// One panel's sums for this many rows take half of a small first-level cache.
constexpr Index most_group_rows = 128;
// On the stack, fewer rows leave room for more panels, which share the cost of staging A.
constexpr Index most_stack_group_rows = 32;
// Half of a small second-level cache.
constexpr Index chunk_bytes = Index{256} << 10;
// A quarter of the default workspace.
constexpr Index slab_bytes = Index{16} << 20;
constexpr Index least_split_blocks = 8;

constexpr double stage_block_cycles = 25;
constexpr double store_row_cycles = 20;

// The size of the fewest equal pieces of about `most` or less, a multiple of `step` if several.
Index even_piece(Index total, Index most, Index step) {
  return std::min(total, round_up(ceil_div(total, ceil_div(total, most)), step));
}

// Fills in all that follows from the plan's slab, groups and splits.
Plan complete(Plan plan, const Shape& shape, const TileCosts& costs, Staging staging, int threads) {
  const Index groups = ceil_div(plan.slab_rows, plan.group_rows);
  const Index cells = groups * plan.splits * shape.panels;
  const auto rows = static_cast<double>(plan.group_rows);
  const Index a_bytes = staging == Staging::stack ? stack_a_bytes : chunk_bytes;
  plan.chunk_blocks = a_bytes / (plan.group_rows * costs.a_block_bytes);
  plan.tile_panels = stack_sum_rows / plan.group_rows;

  double block_cycles = costs.decode_cycles + rows * costs.row_cycles;
  if (staging == Staging::stack) {
    const Index sharing = std::min({plan.tile_panels, shape.panels, ceil_div(cells, threads)});
    block_cycles += rows * stage_block_cycles / static_cast<double>(sharing);
  } else {
    plan.staging =
        plan_sharing(groups * shape.blocks, rows * stage_block_cycles, threads, longest_run);
    plan.workspace_bytes =
        round_up(plan.slab_rows * shape.blocks * costs.a_block_bytes, alignof(SumRow));
  }

  const auto split_blocks = static_cast<double>(ceil_div(shape.blocks, plan.splits));
  plan.multiplying = plan_sharing(cells, split_blocks * block_cycles + rows * store_row_cycles,
                                  threads, staging == Staging::stack ? 2 * plan.tile_panels : 1);

  if (plan.splits > 1) {
    plan.adding = plan_sharing(groups * shape.panels,
                               rows * store_row_cycles * static_cast<double>(plan.splits), threads);
    plan.partial_sums_offset = plan.workspace_bytes;
    plan.workspace_bytes += cells * plan.group_rows * sizeof(SumRow);
  }
  plan.cycles = (plan.staging.cycles + plan.multiplying.cycles + plan.adding.cycles) *
                static_cast<double>(ceil_div(shape.rows, plan.slab_rows));
  return plan;
}

}  // namespace

// Starts from the largest cells, and tries smaller ones only while there are too few to share well.
Plan make_plan(const Shape& shape, const TileCosts& costs, Staging staging, int threads) {
  const bool on_stack = staging == Staging::stack;
  const Index step = costs.rows_at_once;
  const Index rows_that_fit = std::max(slab_bytes / (shape.blocks * costs.a_block_bytes), step);
  const Index slab_rows = on_stack ? shape.rows : even_piece(shape.rows, rows_that_fit, step);
  const Index most_splits = on_stack ? 1 : std::max<Index>(shape.blocks / least_split_blocks, 1);
  const Index enough_cells = 8 * Index{threads};

  Plan best;
  for (Index steps = (on_stack ? most_stack_group_rows : most_group_rows) / step; steps > 0;
       steps /= 2) {
    const Index group_rows = even_piece(slab_rows, steps * step, step);
    const Index cells = ceil_div(slab_rows, group_rows) * shape.panels;
    for (Index splits = 1; splits <= most_splits; splits *= 2) {
      const Plan plan =
          complete({.slab_rows = slab_rows, .group_rows = group_rows, .splits = splits}, shape,
                   costs, staging, threads);
      if (best.slab_rows == 0 || plan.cycles < best.cycles) best = plan;
      if (cells * splits >= enough_cells) break;
    }
    if (cells >= enough_cells) break;
  }
  return best;
}

}  // namespace MXKernels::detail::x86
