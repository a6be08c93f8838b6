// Chooses the kernel for a conversion, or another pass over memory.
#pragma once

#include <tuple>

#include "needs.hpp"
#include "platform.hpp"

namespace MXKernels::detail {

template <class Problem>
PassTable<Problem> table_of(const Backend& backend) {
  return std::get<const PassTable<Problem>&>(std::tie(
      backend.quantize, backend.dequantize, backend.repack, backend.interleave, backend.copy,
      backend.epilogue, backend.rebase, backend.zero, backend.dispatch, backend.combine));
}

template <class Problem>
struct PassPlan {
  const PassKernel<Problem>* kernel = nullptr;
  std::optional<double> cost = {};  // none for `portable`, which no backend has a model of
};

// The cheapest tuned kernel, or else `portable`. The problem is valid and not empty.
template <class Problem>
PassPlan<Problem> plan_pass(const Problem& problem, const Platform& platform) {
  const Device& device = platform.context.device;
  const PassSignature needed = needs(problem, device.architecture);
  PassPlan<Problem> best{.kernel = &table_of<Problem>(*platform.portable).front()};
  for (const PassKernel<Problem>& kernel : table_of<Problem>(*platform.tuned)) {
    if (!kernel.takes.covers(needed)) continue;
    const std::optional<double> cost = kernel.cost(problem, device);
    if (cost && (!best.cost || *cost < *best.cost)) best = {.kernel = &kernel, .cost = cost};
  }
  return best;
}

template <class Problem>
void run_pass(const Problem& problem, const Platform& platform) {
  plan_pass(problem, platform).kernel->launch(problem, platform.context);
}

}  // namespace MXKernels::detail
