// Launches a pass's work items on a device.
#pragma once

#include <Kokkos_Core.hpp>

#include "backends/backend.hpp"
#include "dispatch.hpp"
#include "launch.hpp"
#include "passes.hpp"

#ifdef MXKERNELS_LAUNCHES_DIRECTLY
#include "team_dequantize.hpp"
#include "thread_block.hpp"
#endif

namespace MXKernels::detail::portable {

// Kokkos 3.4 counts a launch's threads in 32 bits, and hangs beyond that. HIP counts them so too.
inline constexpr Index max_launch_items = Index{1} << 30;

#ifdef MXKERNELS_LAUNCHES_DIRECTLY
template <class Problem>
__global__ void run_items(const Problem problem, Index first, Index end) {
  const Index item = first + Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (item < end) run(problem, item);
}

template <class Exec, class Problem>
void launch_items(const Exec& /*exec*/, const Problem& problem, Interval items,
                  const Context& context) {
  constexpr int threads = 128;
  launch_kernel(run_items<Problem>, ceil_div(items.size(), threads), threads, context, problem,
                items.begin, items.end);
}

// A thread block counts together for one item, and then each row is copied by so many threads.
template <int Lanes>
__global__ void dispatch_in_blocks(const DispatchProblem problem, Index first_item) {
  constexpr int entries = Dispatch::entries_per_item;
  __shared__ Dispatch::Counts totals;
  const auto thread = static_cast<int>(threadIdx.x);
  const Index item = first_item + blockIdx.x;
  if (thread < entries) totals[thread] = 0;
  __syncthreads();

  const Dispatch dispatch(problem);
  Dispatch::Counts counts;
  dispatch.count_earlier(item, thread, entries * Lanes, counts);
  for (int i = 0; i < entries; ++i) atomicAdd(&totals[i], counts[i]);
  __syncthreads();
  dispatch.place(item * entries + thread / Lanes, totals[thread / Lanes], thread % Lanes, Lanes);
}

template <class Exec>
void launch_items(const Exec& /*exec*/, const DispatchProblem& problem, Interval items,
                  const Context& context) {
  constexpr int lanes = 32;
  launch_kernel(dispatch_in_blocks<lanes>, items.size(), Dispatch::entries_per_item * lanes,
                context, problem, items.begin);
}

template <class Exec>
void run_on_device(const Exec& /*exec*/, const DequantizeProblem& problem, const Context& context) {
  if (problem.to.type == ScalarType::f64) {
    launch_teams(TeamDequantize<double>(problem), context);
  } else {
    launch_teams(TeamDequantize<float>(problem), context);
  }
}
#else
template <class Exec, class Problem>
void launch_items(const Exec& exec, const Problem& problem, Interval items,
                  const Context& /*context*/) {
  Kokkos::parallel_for(
      "MXKernels::item",
      Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>>(exec, items.begin, items.end),
      KOKKOS_LAMBDA(Index item) { run(problem, item); });
}
#endif

template <class Exec, class Problem>
void run_on_device(const Exec& exec, const Problem& problem, const Context& context) {
  const Index items = count(problem);
  for (Index first = 0; first < items; first += max_launch_items) {
    launch_items(exec, problem, {first, smaller(first + max_launch_items, items)}, context);
  }
}

}  // namespace MXKernels::detail::portable
