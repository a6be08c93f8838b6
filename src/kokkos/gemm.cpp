#include "MXKernels/gemm.hpp"

#include "MXKernels/detail/region.hpp"
#include "blas.hpp"
#include "core/choice.hpp"
#include "core/validate.hpp"
#include "platform.hpp"
#include "workspace.hpp"

namespace MXKernels::detail {
namespace {

Platform checked_platform(const char* name, const Instance& instance, const GemmProblem& problem,
                          const Workspace& workspace) {
  validate(name, problem);
  Platform platform = platform_of(instance);
  platform.context.scratch = WorkspaceState::scratch_for(name, workspace, instance);
  return platform;
}

}  // namespace

void run_gemm(const char* name, const Instance& instance, const GemmProblem& problem,
              const GemmOptions& options) {
  const Region call_region(name);
  const Platform platform = checked_platform(name, instance, problem, options.workspace);
  const CallPlan plan = options.kernel == blas_name
                            ? choose_blas(name, problem, platform)
                            : choose_plan(name, problem, platform, options.kernel);
  const Region plan_region([&] { return plan.name(); });
  launch(plan, problem, platform);
}

std::vector<KernelInfo> list_gemm_kernels(const char* name, const Instance& instance,
                                          const GemmProblem& problem, const GemmOptions& options) {
  const Platform platform = checked_platform(name, instance, problem, options.workspace);
  if (options.kernel != blas_name) return list_plans(name, problem, platform, options.kernel);
  // It is listed only where it is named, since a program may capture or time all that are listed.
  const CallPlan plan = choose_blas(name, problem, platform);
  std::vector<KernelInfo> kernels = list_plans(name, problem, platform, {});
  kernels.insert(kernels.begin(), {options.kernel, plan.estimate.workspace_bytes});
  return kernels;
}

}  // namespace MXKernels::detail
