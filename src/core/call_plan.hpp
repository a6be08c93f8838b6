// All that is decided about one call: a kernel, its route, and the slabs of rows that take it.
#pragma once

#include <optional>
#include <string>
#include <tuple>

#include "platform.hpp"
#include "route.hpp"

namespace MXKernels::detail {

struct SlabPlan {
  KernelPlan product;
  std::tuple<const PassKernel<RebaseProblem>*, const PassKernel<QuantizeProblem>*,
             const PassKernel<DequantizeProblem>*, const PassKernel<CopyProblem>*,
             const PassKernel<EpilogueProblem>*>
      passes = {};
  Estimate estimate = {};  // of the product and the tuned passes
  bool has_portable_pass = false;
};

struct CallPlan {
  const GemmKernel* kernel = nullptr;
  Route route = {};
  Index slab_rows = 0;
  SlabPlan full_slab = {};
  std::optional<SlabPlan> short_slab = {};  // the last, if the slabs do not divide the rows
  Estimate estimate = {};

  std::string name() const { return name_of(route, kernel->name); }
};

// Nothing if the route does not suit the problem, or the kernel cannot run at the end of it.
// Where no slab is small enough for the platform's budget, the plan asks for more.
std::optional<CallPlan> plan_call(const GemmKernel& kernel, const Route& route,
                                  const GemmProblem& problem, const Platform& platform);

// The platform's scratch holds what the plan asks for.
void launch(const CallPlan& plan, const GemmProblem& problem, const Platform& platform);

}  // namespace MXKernels::detail
