#include "call_plan.hpp"

#include <algorithm>

#include "pass.hpp"

namespace MXKernels::detail {
namespace {

template <class Pass, class Product>
void for_each_step(const Steps& steps, const Pass& pass, const Product& product) {
  if (steps.rebase) pass(*steps.rebase);
  if (steps.quantize) pass(*steps.quantize);
  if (steps.dequantize) pass(*steps.dequantize);
  if (steps.copy) pass(*steps.copy);
  product();
  if (steps.epilogue) pass(*steps.epilogue);
}

std::optional<SlabPlan> plan_slab(const GemmKernel& kernel, const Route& route,
                                  const GemmProblem& problem, Interval rows,
                                  const Platform& platform) {
  const Device& device = platform.context.device;
  const Steps steps = steps_for(problem, route, rows, *platform.tuned, nullptr);
  if (!kernel.takes.covers(needs(steps.product, device.architecture))) return {};
  const std::optional<KernelPlan> product = kernel.plan(steps.product, device);
  if (!product) return {};

  SlabPlan slab{.product = *product, .estimate = product->estimate()};
  slab.estimate.workspace_bytes += steps.staged_bytes;
  const auto add_pass = [&]<class Problem>(const Problem& pass) {
    const auto [chosen, cost] = plan_pass(pass, platform);
    std::get<const PassKernel<Problem>*>(slab.passes) = chosen;
    slab.estimate.cost += cost.value_or(0);
    // Every grouped plan of several slabs needs its offsets, so that pass tells none apart.
    slab.has_portable_pass |= !cost && !std::is_same_v<Problem, RebaseProblem>;
  };
  for_each_step(steps, add_pass, [] {});
  return slab;
}

// At most `limit`, in whole tiles where there is room, and evenly shared. Or 0 if there is none.
Index slab_rows_within(Index limit, const GemmProblem& problem) {
  const Index least = problem.a.kind == OperandKind::prequantized ? packed_slab_alignment : 2;
  for (const Index multiple : {Index{256}, packed_slab_alignment, least}) {
    if (limit < multiple) continue;
    const Index slabs = ceil_div(problem.m(), limit / multiple * multiple);
    return round_up(ceil_div(problem.m(), slabs), multiple);
  }
  return 0;
}

std::optional<CallPlan> plan_in_slabs(const GemmKernel& kernel, const Route& route,
                                      const GemmProblem& problem, Index rows,
                                      const Platform& platform) {
  const std::optional<SlabPlan> full = plan_slab(kernel, route, problem, {0, rows}, platform);
  if (!full) return {};
  CallPlan plan{.kernel = &kernel,
                .route = route,
                .slab_rows = rows,
                .full_slab = *full,
                .estimate = full->estimate};
  const Index m = problem.m();
  if (rows == m) return plan;

  const Index full_slabs = m / rows;
  plan.estimate.cost *= static_cast<double>(full_slabs);
  if (m % rows == 0) return plan;
  plan.short_slab = plan_slab(kernel, route, problem, {full_slabs * rows, m}, platform);
  if (!plan.short_slab) return {};
  const auto [cost, workspace_bytes] = plan.short_slab->estimate;
  plan.estimate = {.cost = plan.estimate.cost + cost,
                   .workspace_bytes = std::max(plan.estimate.workspace_bytes, workspace_bytes)};
  return plan;
}

void launch_slab(const CallPlan& plan, const SlabPlan& slab, const GemmProblem& problem,
                 Interval rows, const Platform& platform) {
  const Scratch& scratch = platform.context.scratch;
  const Steps steps = steps_for(problem, plan.route, rows, *platform.tuned, scratch.data);
  Context context = platform.context;
  context.scratch = {.data = scratch.data + steps.staged_bytes,
                     .bytes = scratch.bytes - steps.staged_bytes};
  for_each_step(
      steps,
      [&]<class Problem>(const Problem& pass) {
        std::get<const PassKernel<Problem>*>(slab.passes)->launch(pass, context);
      },
      [&] { plan.kernel->launch(steps.product, slab.product, context); });
}

}  // namespace

std::optional<CallPlan> plan_call(const GemmKernel& kernel, const Route& route,
                                  const GemmProblem& problem, const Platform& platform) {
  const std::size_t budget = platform.slab_budget;
  if (!suits(route, problem.a)) return {};
  std::optional<CallPlan> whole = plan_in_slabs(kernel, route, problem, problem.m(), platform);
  // A kernel that runs alone bounds its own workspace.
  if (!whole || route == Route{} || whole->estimate.workspace_bytes <= budget) return whole;

  // The workspace grows about in proportion to the rows, so few guesses are needed.
  for (std::optional<CallPlan> plan = whole; plan;) {
    if (plan->estimate.workspace_bytes <= budget) return plan;
    const double share =
        static_cast<double>(budget) / static_cast<double>(plan->estimate.workspace_bytes);
    const auto limit = static_cast<Index>(static_cast<double>(plan->slab_rows) * share);
    const Index rows = slab_rows_within(std::min(limit, plan->slab_rows - 1), problem);
    if (rows == 0) break;
    plan = plan_in_slabs(kernel, route, problem, rows, platform);
  }
  return whole;
}

void launch(const CallPlan& plan, const GemmProblem& problem, const Platform& platform) {
  const Index m = problem.m();
  if (m == 0 || problem.n() == 0) return;
  Index row = 0;
  for (; row + plan.slab_rows <= m; row += plan.slab_rows) {
    launch_slab(plan, plan.full_slab, problem, {row, row + plan.slab_rows}, platform);
  }
  if (plan.short_slab) launch_slab(plan, *plan.short_slab, problem, {row, m}, platform);
}

}  // namespace MXKernels::detail
