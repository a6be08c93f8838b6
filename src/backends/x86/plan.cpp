#include "plan.hpp"

#include <algorithm>

namespace MXKernels::detail::x86 {
namespace {

// One panel's sums for this many rows take half of a small first-level cache.
constexpr Index most_band_rows = 128;
// On the stack, fewer rows leave room for more panels, which share the cost of staging A.
constexpr Index most_stack_band_rows = 32;
// Half of a small second-level cache.
constexpr Index chunk_bytes = Index{256} << 10;
// A quarter of the default workspace.
constexpr Index slab_bytes = Index{16} << 20;
constexpr Index least_split_blocks = 8;

constexpr double stage_block_cycles = 25;
constexpr double store_row_cycles = 20;

// A slab's bands, if the groups are equal.
struct Bands {
  Index count;
  Index rows;
};

Bands bands_of(const Plan& plan, const Shape& shape) {
  const Index group_rows = std::min(ceil_div(shape.rows, shape.groups), plan.slab_rows);
  const Index rows = even_piece(group_rows, plan.band_rows, plan.row_step);
  return {.count = ceil_div(plan.slab_rows, rows), .rows = rows};
}

// Fills in all that follows from the plan's slab, bands and splits.
Plan complete(Plan plan, const Shape& shape, const TileCosts& costs, Staging staging, int threads) {
  const Bands bands = bands_of(plan, shape);
  const Index cells = bands.count * plan.splits * shape.panels;
  const auto rows = static_cast<double>(bands.rows);
  const Index tile_panels = plan.tile_sum_rows / bands.rows;
  const Index a_bytes = staging == Staging::stack ? stack_a_bytes : chunk_bytes;
  plan.chunk_a_blocks = a_bytes / costs.a_block_bytes;
  plan.decode_rows = static_cast<Index>(costs.decode_cycles / costs.row_cycles);

  double block_cycles = costs.decode_cycles + rows * costs.row_cycles;
  if (staging == Staging::stack) {
    const Index sharing = std::min({tile_panels, shape.panels, ceil_div(cells, threads)});
    block_cycles += rows * stage_block_cycles / static_cast<double>(sharing);
  } else {
    plan.staging =
        plan_sharing(bands.count * shape.blocks, rows * stage_block_cycles, threads, longest_run);
    plan.workspace_bytes =
        round_up(plan.slab_rows * shape.blocks * costs.a_block_bytes, alignof(SumRow));
  }

  const auto split_blocks = static_cast<double>(ceil_div(shape.blocks, plan.splits));
  plan.multiplying = plan_sharing(cells, split_blocks * block_cycles + rows * store_row_cycles,
                                  threads, staging == Staging::stack ? 2 * tile_panels : 1);

  if (plan.splits > 1) {
    plan.adding = plan_sharing(bands.count * shape.panels,
                               rows * store_row_cycles * static_cast<double>(plan.splits), threads);
    plan.partial_sums_offset = plan.workspace_bytes;
    plan.workspace_bytes += plan.slab_rows * plan.splits * shape.panels * sizeof(SumRow);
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
  for (Index steps = (on_stack ? most_stack_band_rows : most_band_rows) / step; steps > 0;
       steps /= 2) {
    Plan cut{.slab_rows = slab_rows, .band_rows = steps * step, .row_step = step};
    const Index cells = bands_of(cut, shape).count * shape.panels;
    for (; cut.splits <= most_splits; cut.splits *= 2) {
      const Plan plan = complete(cut, shape, costs, staging, threads);
      if (best.slab_rows == 0 || plan.cycles < best.cycles) best = plan;
      if (cells * cut.splits >= enough_cells) break;
    }
    if (cells >= enough_cells) break;
  }
  return best;
}

}  // namespace MXKernels::detail::x86
