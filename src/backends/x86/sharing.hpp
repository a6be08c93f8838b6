// One parallel pass over a grid of equal cells.
#pragma once

#include <atomic>

#include "backends/host_threads.hpp"
#include "patch.hpp"

namespace MXKernels::detail::x86 {

// The cells are cut into tasks * rounds runs. Each task starts with the run of its own number, and
// then takes whichever is next, so that a slow core or a busy one holds nobody up for long. No
// result depends on who takes which.
struct Sharing {
  Index tasks = 1;
  Index rounds = 1;
  double cycles = 0;  // a rough figure for the whole pass
};

// Stays on the calling thread if that is sooner done. Runs shorter than `least_run` cells are made
// only to give every thread one.
Sharing plan_sharing(Index cells, double cell_cycles, int threads, Index least_run = 1);

// Covers the grid with calls of visit(line, a part of it).
template <class Visit>
void share_grid(const Context& context, const Sharing& sharing, Index lines, Index line_length,
                const Visit& visit) {
  const Index runs = sharing.tasks * sharing.rounds;
  alignas(64) std::atomic<Index> next_run = sharing.tasks;
  for_each_task(context, sharing.tasks, [&](Index run) {
    while (run < runs) {
      for_each_line(share_of(lines * line_length, runs, run), line_length, visit);
      run = sharing.rounds > 1 ? next_run.fetch_add(1, std::memory_order_relaxed) : runs;
    }
  });
}

}  // namespace MXKernels::detail::x86
