#include "sharing.hpp"

#include <algorithm>

namespace MXKernels::detail::x86 {
namespace {

constexpr double parallel_pass_cycles = 4000;
// Long beside a contended atomic, and beside starting with cold prefetchers.
constexpr double least_run_cycles = 20000;
constexpr double most_rounds = 24;

}  // namespace

Sharing plan_sharing(Index cells, double cell_cycles, int threads, Index least_run) {
  const Index tasks = std::min<Index>(cells, threads);
  const double alone = static_cast<double>(cells) * cell_cycles;
  const double task_cycles = static_cast<double>(ceil_div(cells, tasks)) * cell_cycles;
  if (alone <= parallel_pass_cycles + task_cycles) return {.cycles = alone};

  const auto rounds = static_cast<Index>(std::min(task_cycles / least_run_cycles, most_rounds));
  return {.tasks = tasks,
          .rounds = std::max<Index>(std::min(rounds, cells / (tasks * least_run)), 1),
          .cycles = parallel_pass_cycles + task_cycles};
}

}  // namespace MXKernels::detail::x86
