// One parallel pass over grids of cells.
#pragma once

#include <atomic>

#include "backends/host_threads.hpp"
#include "patch.hpp"

namespace MXKernels::detail::x86 {

// The cells are cut into tasks * rounds batches of equal weight. Each task starts with the batch of
// its own number, and then takes whichever is next, so that a slow core or a busy one holds nobody
// up for long. No result depends on who takes which.
struct Sharing {
  Index tasks = 1;
  Index rounds = 1;
  double cycles = 0;  // a rough figure for the whole pass
};

// A pass stays on the calling thread if that is sooner done. Batches shorter than `min_batch` cells
// are made only to give every thread one.
Sharing choose_sharing(Index cells, double cell_cycles, int threads, Index min_batch = 1);

struct Grid {
  Index lines;
  Index line_length;
  Index cell_weight = 1;

  constexpr Index weight() const { return lines * line_length * cell_weight; }
};

// for_each_grid(take) calls take(grid, visit) for each grid, and this covers each with calls of
// visit(line, a part of it). The grids lie end to end by weight, and a cell belongs to the batch in
// which it begins. A task's batches only go forward, so it walks the grids once and stores none.
template <class ForEachGrid>
void share_grids(const Context& context, const Sharing& sharing, const ForEachGrid& for_each_grid) {
  Index total = 0;
  for_each_grid([&](const Grid& grid, const auto& /*visit*/) { total += grid.weight(); });
  const Index batches = sharing.tasks * sharing.rounds;
  alignas(64) std::atomic<Index> next_batch = sharing.tasks;
  const auto take_batch = [&] {
    const Index next =
        sharing.rounds > 1 ? next_batch.fetch_add(1, std::memory_order_relaxed) : batches;
    return next < batches ? share_of(total, batches, next) : Interval{.begin = total, .end = total};
  };

  for_each_task(context, sharing.tasks, [&](Index task) {
    Interval batch = share_of(total, batches, task);
    Interval span;
    for_each_grid([&](const Grid& grid, const auto& visit) {
      span = {.begin = span.end, .end = span.end + grid.weight()};
      for (; batch.begin < span.end; batch = take_batch()) {
        const auto [begin, end] = overlap(batch, span) - span.begin;
        for_each_line({ceil_div(begin, grid.cell_weight), ceil_div(end, grid.cell_weight)},
                      grid.line_length, visit);
        if (batch.end > span.end) break;
      }
    });
  });
}

}  // namespace MXKernels::detail::x86
