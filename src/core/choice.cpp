#include "choice.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/reference/backend.hpp"
#include "errors.hpp"
#include "needs.hpp"

namespace MXKernels::detail {
namespace {

bool has_no_output(const GemmProblem& problem) { return problem.m() == 0 || problem.n() == 0; }
bool is_empty(const GemmProblem& problem) { return has_no_output(problem) || problem.k() == 0; }

bool fits(const CallPlan& plan, const Platform& platform) {
  return plan.estimate.workspace_bytes <= platform.context.scratch.bytes;
}

// A portable pass has no cost to compare, and is taken to outweigh any difference between kernels.
bool is_better(const CallPlan& a, const CallPlan& b) {
  return std::pair(a.full_slab.has_portable_pass, a.estimate.cost) <
         std::pair(b.full_slab.has_portable_pass, b.estimate.cost);
}

bool is_hopeless(const GemmKernel& kernel, const std::optional<CallPlan>& rival,
                 const GemmProblem& problem, const Device& device) {
  return rival && !rival->full_slab.has_portable_pass && kernel.min_cost != nullptr &&
         kernel.min_cost(problem, device) >= rival->estimate.cost;
}

// Visits the plans that fit, among the first routes that have any. It may skip those that cannot
// beat `rival`, which the visitor may change.
template <class Visitor>
void for_each_tuned_plan(const GemmProblem& problem, const Platform& platform,
                         const std::optional<CallPlan>& rival, const Visitor& visit) {
  if (is_empty(problem)) return;
  const Architecture architecture = platform.context.device.architecture;
  bool is_found = false;
  const auto needs_after = [&](const Route& route) {
    return needs(steps_for(problem, route, {0, problem.m()}, *platform.tuned, nullptr).product,
                 architecture);
  };
  // Returns whether any kernel opts in to what the route leaves.
  const auto offer = [&](const Route& route, const GemmSignature* unless_covered = nullptr) {
    if (!suits(route, problem.a)) return false;
    bool is_covered = false;
    const GemmSignature needed = needs_after(route);
    for (const GemmKernel& kernel : platform.tuned->gemm) {
      if (!kernel.takes.covers(needed)) continue;
      is_covered = true;
      if (unless_covered != nullptr && kernel.takes.covers(*unless_covered)) continue;
      if (is_hopeless(kernel, rival, problem, platform.context.device)) continue;
      const std::optional<CallPlan> plan = plan_call(kernel, route, problem, platform);
      if (!plan || !fits(*plan, platform)) continue;
      is_found = true;
      visit(*plan);
    }
    return is_covered;
  };
  for (const bool has_epilogue : {false, true}) {
    // Quantising A once may beat a kernel that does so for every tile, so these two compete.
    const Route direct{.has_epilogue = has_epilogue};
    const GemmSignature fused = needs_after(direct);
    offer(direct);
    if (!offer({.quantizes = true, .has_epilogue = has_epilogue}, &fused) && is_found) {
      // No kernel takes this format packed, so quantising once means expanding once too.
      offer({.quantizes = true, .dense_type = ScalarType::bf16, .has_epilogue = has_epilogue});
    }
    // The others write A out at full width, which pays only where the choice is `portable`.
    for (const ScalarType type : {ScalarType::bf16, ScalarType::f32}) {
      for (const bool quantizes : {false, true}) {
        if (is_found) return;
        offer({.quantizes = quantizes, .dense_type = type, .has_epilogue = has_epilogue});
      }
    }
    if (is_found) return;
  }
}

std::array<const GemmKernel*, 2> untuned_kernels(const Platform& platform) {
  return {&platform.portable->gemm.front(), &reference::backend().gemm.front()};
}

std::optional<CallPlan> find_plan(std::string_view name, const GemmProblem& problem,
                                  const Platform& platform) {
  for (const GemmKernel* kernel : untuned_kernels(platform)) {
    if (kernel->name == name) return plan_call(*kernel, {}, problem, platform);
  }
  const auto [route, kernel_name] = parse_name(name);
  for (const GemmKernel& kernel : platform.tuned->gemm) {
    if (kernel.name != kernel_name) continue;
    // Any kernel can do nothing, and a caller who has pinned one may meet an empty batch.
    if (has_no_output(problem)) return CallPlan{.kernel = &kernel, .route = route};
    if (!is_empty(problem)) return plan_call(kernel, route, problem, platform);
  }
  return {};
}

KernelInfo info_of(const CallPlan& plan) {
  return {.name = plan.name(), .workspace_bytes = plan.estimate.workspace_bytes};
}

}  // namespace

std::vector<CallPlan> rank_tuned_plans(const GemmProblem& problem, const Platform& platform) {
  std::vector<CallPlan> plans;
  for_each_tuned_plan(problem, platform, std::nullopt, [&](const CallPlan& plan) {
    plans.insert(std::ranges::upper_bound(plans, plan, is_better), plan);
  });
  return plans;
}

CallPlan choose_plan(const char* call, const GemmProblem& problem, const Platform& platform,
                     std::string_view forced) {
  if (forced.empty()) {
    std::optional<CallPlan> best;
    for_each_tuned_plan(problem, platform, best, [&](const CallPlan& plan) {
      if (!best || is_better(plan, *best)) best = plan;
    });
    return best ? *best : choose_plan(call, problem, platform, "portable");
  }
  const std::optional<CallPlan> plan = find_plan(forced, problem, platform);
  if (!plan) {
    std::string able;
    for (const KernelInfo& kernel : list_plans(call, problem, platform, {})) {
      able += (able.empty() ? "" : ", ") + kernel.name;
    }
    reject(call, "kernel \"", forced, "\" is not among those that can run this ", problem.m(),
           " x ", problem.n(), " x ", problem.k(), " call: ", able);
  }
  require_workspace(call, forced, *plan, platform);
  return *plan;
}

void require_workspace(const char* call, std::string_view name, const CallPlan& plan,
                       const Platform& platform) {
  if (fits(plan, platform)) return;
  reject(call, "kernel \"", name, "\" needs a workspace of ", plan.estimate.workspace_bytes,
         " bytes, but was given ", platform.context.scratch.bytes);
}

std::vector<KernelInfo> list_plans(const char* call, const GemmProblem& problem,
                                   const Platform& platform, std::string_view forced) {
  std::vector<KernelInfo> kernels;
  if (!forced.empty()) kernels.push_back(info_of(choose_plan(call, problem, platform, forced)));
  const auto add = [&](const CallPlan& plan) {
    if (plan.name() != forced) kernels.push_back(info_of(plan));
  };
  std::ranges::for_each(rank_tuned_plans(problem, platform), add);
  for (const GemmKernel* kernel : untuned_kernels(platform)) {
    if (const auto plan = plan_call(*kernel, {}, problem, platform)) add(*plan);
  }
  return kernels;
}

}  // namespace MXKernels::detail
