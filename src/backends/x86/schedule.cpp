#include "schedule.hpp"

#include <algorithm>

namespace MXKernels::detail::x86 {
namespace {

// For one panel: half of a small first-level cache, and half of a tile, so that two panels share
// each chunk of A.
constexpr Index band_accumulator_bytes = stack_accumulator_bytes / 2;
// On the stack, fewer rows leave room for more panels, which share the cost of staging A.
constexpr Index max_stack_band_rows = 32;
// Half of a small second-level cache.
constexpr Index chunk_bytes = Index{256} << 10;
// A quarter of the default workspace.
constexpr Index slab_bytes = Index{16} << 20;
constexpr Index min_slice_blocks = 8;

constexpr double stage_block_cycles = 25;
constexpr double store_row_cycles = 20;

// A slab's bands, if the groups are equal.
struct Bands {
  Index count;
  Index rows;
};

Bands bands_of(const Schedule& schedule, const Shape& shape) {
  const Index group_rows = std::min(ceil_div(shape.rows, shape.groups), schedule.slab_rows);
  const Index rows = even_piece(group_rows, schedule.band_rows, schedule.row_step);
  return {.count = ceil_div(schedule.slab_rows, rows), .rows = rows};
}

// Fills in all that follows from the schedule's slab, bands and split-K slices.
Schedule complete(Schedule schedule, const Shape& shape, const MicrokernelCosts& costs,
                  Staging staging, int threads) {
  const Bands bands = bands_of(schedule, shape);
  const Index cells = bands.count * schedule.k_slices * shape.panels;
  const auto rows = static_cast<double>(bands.rows);
  schedule.tile_accumulator_rows = stack_accumulator_bytes / costs.accumulator_row_bytes;
  const Index tile_panels = schedule.tile_accumulator_rows / bands.rows;
  const Index a_bytes = staging == Staging::stack ? stack_a_bytes : chunk_bytes;
  schedule.chunk_a_blocks = a_bytes / costs.a_block_bytes;
  schedule.decode_rows = static_cast<Index>(costs.decode_cycles / costs.row_cycles);

  double block_cycles = costs.decode_cycles + rows * costs.row_cycles;
  if (staging == Staging::stack) {
    const Index sharing = std::min({tile_panels, shape.panels, ceil_div(cells, threads)});
    block_cycles += rows * stage_block_cycles / static_cast<double>(sharing);
  } else {
    schedule.staging = choose_sharing(bands.count * shape.blocks, rows * stage_block_cycles,
                                      threads, max_run_blocks);
    schedule.workspace_bytes = round_up(schedule.slab_rows * shape.blocks * costs.a_block_bytes,
                                        alignof(AccumulatorRow<double>));
  }

  const auto slice_blocks = static_cast<double>(ceil_div(shape.blocks, schedule.k_slices));
  schedule.multiplying =
      choose_sharing(cells, slice_blocks * block_cycles + rows * store_row_cycles, threads,
                     staging == Staging::stack ? 2 * tile_panels : 1);

  if (schedule.k_slices > 1) {
    schedule.reducing =
        choose_sharing(bands.count * shape.panels,
                       rows * store_row_cycles * static_cast<double>(schedule.k_slices), threads);
    schedule.reduction_buffer_offset = schedule.workspace_bytes;
    schedule.workspace_bytes +=
        schedule.slab_rows * schedule.k_slices * shape.panels * costs.accumulator_row_bytes;
  }
  schedule.cycles =
      (schedule.staging.cycles + schedule.multiplying.cycles + schedule.reducing.cycles) *
      static_cast<double>(ceil_div(shape.rows, schedule.slab_rows));
  return schedule;
}

}  // namespace

// Starts from the largest cells, and tries smaller ones only while there are too few to share well.
Schedule make_schedule(const Shape& shape, const MicrokernelCosts& costs, Staging staging,
                       int threads) {
  const bool on_stack = staging == Staging::stack;
  const Index step = costs.rows_at_once;
  const Index rows_that_fit = std::max(slab_bytes / (shape.blocks * costs.a_block_bytes), step);
  const Index slab_rows = on_stack ? shape.rows : even_piece(shape.rows, rows_that_fit, step);
  const Index max_k_slices = on_stack ? 1 : std::max<Index>(shape.blocks / min_slice_blocks, 1);
  const Index max_band_rows = band_accumulator_bytes / costs.accumulator_row_bytes;
  const Index enough_cells = 8 * Index{threads};

  Schedule best;
  for (Index steps = (on_stack ? max_stack_band_rows : max_band_rows) / step; steps > 0;
       steps /= 2) {
    Schedule cut{.slab_rows = slab_rows, .band_rows = steps * step, .row_step = step};
    const Index cells = bands_of(cut, shape).count * shape.panels;
    for (; cut.k_slices <= max_k_slices; cut.k_slices *= 2) {
      const Schedule schedule = complete(cut, shape, costs, staging, threads);
      if (best.slab_rows == 0 || schedule.cycles < best.cycles) best = schedule;
      if (cells * cut.k_slices >= enough_cells) break;
    }
    if (cells >= enough_cells) break;
  }
  return best;
}

}  // namespace MXKernels::detail::x86
