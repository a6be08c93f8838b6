#include "MXKernels/expert_layer.hpp"

#include "MXKernels/detail/region.hpp"
#include "core/expert_layer.hpp"
#include "core/validate.hpp"
#include "platform.hpp"
#include "workspace.hpp"

namespace MXKernels::detail {

void run_expert_layer(const Instance& instance, ExpertLayerProblem problem,
                      const ExpertLayerOptions& options) {
  constexpr const char* call = "MXKernels::expert_layer";
  const Region region(call);
  problem.up_epilogue = {.bias = options.up_bias.checked_record(call, "up_bias", instance,
                                                                problem.up.rows, "rows of up"),
                         .activation = options.activation,
                         .has_swiglu_limit = options.swiglu_limit.has_value(),
                         .swiglu_limit = options.swiglu_limit.value_or(0)};
  problem.down_bias = options.down_bias.checked_record(call, "down_bias", instance,
                                                       problem.down.rows, "rows of down");
  problem.accumulation = options.accumulation;
  validate(call, problem);

  Platform platform = platform_of(instance);
  platform.context.scratch = WorkspaceState::scratch_for(call, options.workspace, instance);
  launch_expert_layer(call, problem, platform);
}

}  // namespace MXKernels::detail
