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

constexpr double parallel_pass_cycles = 4000;
constexpr double stage_block_cycles = 25;
constexpr double store_row_cycles = 20;

struct Pass {
  Index tasks;
  double cycles;
};

// Equal items on all threads, or on the calling one if that is sooner done.
Pass share_out(Index items, double item_cycles, int threads) {
  const Index tasks = std::min<Index>(items, threads);
  const double alone = static_cast<double>(items) * item_cycles;
  const double shared =
      parallel_pass_cycles + static_cast<double>(ceil_div(items, tasks)) * item_cycles;
  return shared < alone ? Pass{.tasks = tasks, .cycles = shared}
                        : Pass{.tasks = 1, .cycles = alone};
}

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
    const Pass stage = share_out(groups * shape.blocks, rows * stage_block_cycles, threads);
    plan.staging_tasks = stage.tasks;
    plan.cycles += stage.cycles;
    plan.workspace_bytes =
        round_up(plan.slab_rows * shape.blocks * costs.a_block_bytes, alignof(SumRow));
  }

  const auto split_blocks = static_cast<double>(ceil_div(shape.blocks, plan.splits));
  const Pass multiply =
      share_out(cells, split_blocks * block_cycles + rows * store_row_cycles, threads);
  plan.tasks = multiply.tasks;
  plan.cycles += multiply.cycles;

  if (plan.splits > 1) {
    const Pass add = share_out(groups * shape.panels,
                               rows * store_row_cycles * static_cast<double>(plan.splits), threads);
    plan.adding_tasks = add.tasks;
    plan.cycles += add.cycles;
    plan.partial_sums_offset = plan.workspace_bytes;
    plan.workspace_bytes += cells * plan.group_rows * sizeof(SumRow);
  }
  plan.cycles *= static_cast<double>(ceil_div(shape.rows, plan.slab_rows));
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
