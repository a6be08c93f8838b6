// Chooses among the kernels of one table: a pure function of problem, device and workspace size.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "backends/backend.hpp"

namespace MXKernels::detail {

template <class Problem>
struct Candidate {
  const Kernel<Problem>* kernel;
  Estimate estimate;
};

template <class Problem, class Visitor>
void for_each_candidate(KernelTable<Problem> table, const Problem& problem, const Device& device,
                        std::size_t workspace_bytes, const Visitor& visit) {
  for (const Kernel<Problem>& kernel : table) {
    const std::optional<Estimate> estimate = kernel.estimate(problem, device);
    if (estimate && estimate->workspace_bytes <= workspace_bytes) {
      visit(Candidate<Problem>{.kernel = &kernel, .estimate = *estimate});
    }
  }
}

// Cheapest first; of equals, the earlier in the table.
template <class Problem>
std::vector<Candidate<Problem>> rank_kernels(KernelTable<Problem> table, const Problem& problem,
                                             const Device& device, std::size_t workspace_bytes) {
  std::vector<Candidate<Problem>> ranked;
  for_each_candidate(table, problem, device, workspace_bytes, [&](const Candidate<Problem>& next) {
    const auto dearer = [&](const auto& other) { return other.estimate.cost > next.estimate.cost; };
    ranked.insert(std::find_if(ranked.begin(), ranked.end(), dearer), next);
  });
  return ranked;
}

// The first of rank_kernels, or null, without allocating.
template <class Problem>
const Kernel<Problem>* cheapest_kernel(KernelTable<Problem> table, const Problem& problem,
                                       const Device& device, std::size_t workspace_bytes) {
  Candidate<Problem> best{};
  for_each_candidate(table, problem, device, workspace_bytes, [&](const Candidate<Problem>& next) {
    if (best.kernel == nullptr || next.estimate.cost < best.estimate.cost) best = next;
  });
  return best.kernel;
}

}  // namespace MXKernels::detail
