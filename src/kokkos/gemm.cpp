#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "MXKernels/detail/region.hpp"
#include "MXKernels/gemm.hpp"
#include "backends/portable/backend.hpp"
#include "backends/reference/backend.hpp"
#include "context.hpp"
#include "core/choice.hpp"
#include "core/errors.hpp"
#include "core/tuned.hpp"
#include "core/validate.hpp"
#include "workspace.hpp"

namespace MXKernels::detail {
namespace {

// A valid problem, with all that is needed to choose its kernel.
class GemmCall {
 public:
  GemmCall(const char* name, const Instance& instance, const GemmProblem& problem,
           const Workspace& workspace)
      : name_(name), problem_(problem), context_(context_of(instance)) {
    validate(name, problem);
    context_.scratch = WorkspaceState::scratch_for(name, workspace, instance);
  }

  const Context& context() const { return context_; }
  bool has_no_output() const { return problem_.m() == 0 || problem_.n() == 0; }

  const Kernel<GemmProblem>& choose(std::string_view forced) const {
    if (!forced.empty()) return find(forced);
    const Kernel<GemmProblem>* tuned =
        cheapest_kernel(tables()[0], problem_, context_.device, context_.scratch.bytes);
    return tuned != nullptr ? *tuned : portable::backend().gemm.front();
  }

  std::vector<KernelInfo> ranked() const {
    std::vector<KernelInfo> kernels;
    for (const auto table : tables()) {
      for (const auto& [kernel, estimate] :
           rank_kernels(table, problem_, context_.device, context_.scratch.bytes)) {
        kernels.push_back({.name = kernel->name, .workspace_bytes = estimate.workspace_bytes});
      }
    }
    return kernels;
  }

 private:
  // In order of preference.
  std::array<KernelTable<GemmProblem>, 3> tables() const {
    const bool is_empty = has_no_output() || problem_.k() == 0;
    return {is_empty ? KernelTable<GemmProblem>{} : tuned_backend(context_.device).gemm,
            portable::backend().gemm, reference::backend().gemm};
  }

  const Kernel<GemmProblem>& find(std::string_view forced) const {
    // Any kernel can do nothing, and a caller who has pinned one may meet an empty batch.
    if (has_no_output()) {
      for (const Kernel<GemmProblem>& kernel : tuned_backend(context_.device).gemm) {
        if (kernel.name == forced) return kernel;
      }
    }
    for (const auto table : tables()) {
      for (const Kernel<GemmProblem>& kernel : table) {
        if (kernel.name != forced) continue;
        const std::optional<Estimate> estimate = kernel.estimate(problem_, context_.device);
        if (!estimate) continue;
        if (estimate->workspace_bytes <= context_.scratch.bytes) return kernel;
        reject(name_, "kernel \"", forced, "\" needs a workspace of ", estimate->workspace_bytes,
               " bytes, but was given ", context_.scratch.bytes);
      }
    }
    std::string able;
    for (const KernelInfo& kernel : ranked()) able += (able.empty() ? "" : ", ") + kernel.name;
    reject(name_, "kernel \"", forced, "\" is not among those that can run this ", problem_.m(),
           " x ", problem_.n(), " x ", problem_.k(), " call: ", able);
  }

  const char* name_;
  const GemmProblem& problem_;
  Context context_;
};

}  // namespace

void run_gemm(const char* name, const Instance& instance, const GemmProblem& problem,
              const GemmOptions& options) {
  const Region call_region(name);
  const GemmCall call(name, instance, problem, options.workspace);
  const Kernel<GemmProblem>& kernel = call.choose(options.kernel);
  const Region kernel_region(kernel.name);
  if (!call.has_no_output()) kernel.launch(problem, call.context());
}

std::vector<KernelInfo> list_gemm_kernels(const char* name, const Instance& instance,
                                          const GemmProblem& problem, const GemmOptions& options) {
  const GemmCall call(name, instance, problem, options.workspace);
  const char* chosen = call.choose(options.kernel).name;
  std::vector<KernelInfo> kernels = call.ranked();
  const auto at = std::find_if(kernels.begin(), kernels.end(),
                               [&](const KernelInfo& kernel) { return kernel.name == chosen; });
  if (at == kernels.end()) {
    kernels.insert(kernels.begin(), {.name = chosen});
  } else {
    std::rotate(kernels.begin(), at, at + 1);
  }
  return kernels;
}

}  // namespace MXKernels::detail
