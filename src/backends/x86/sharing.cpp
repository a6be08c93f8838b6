#include "sharing.hpp"

#include <algorithm>

namespace MXKernels::detail::x86 {
namespace {

constexpr double parallel_pass_cycles = 4000;
// Long beside a contended atomic, and beside starting with cold prefetchers.
constexpr double min_batch_cycles = 20000;
constexpr double max_rounds = 24;

}  // namespace

Sharing choose_sharing(Index cells, double cell_cycles, int threads, Index min_batch) {
  const Index tasks = std::min<Index>(cells, threads);
  const double alone = static_cast<double>(cells) * cell_cycles;
  const double task_cycles = static_cast<double>(ceil_div(cells, tasks)) * cell_cycles;
  if (alone <= parallel_pass_cycles + task_cycles) return {.cycles = alone};

  const auto rounds = static_cast<Index>(std::min(task_cycles / min_batch_cycles, max_rounds));
  return {.tasks = tasks,
          .rounds = std::max<Index>(std::min(rounds, cells / (tasks * min_batch)), 1),
          .cycles = parallel_pass_cycles + task_cycles};
}

}  // namespace MXKernels::detail::x86
