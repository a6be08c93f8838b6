// The backend's tables, over a `Launcher` with two function templates: multiply<Real> and pass.
#pragma once

#include "backends/backend.hpp"

namespace MXKernels::detail::portable {

template <class Launcher>
class Tables {
  static constexpr auto anywhere = Set<Architecture>::all();

  static std::optional<KernelPlan> plan(const GemmProblem& /*problem*/, const Device& /*device*/) {
    return KernelPlan{};
  }

  static void multiply(const GemmProblem& problem, const KernelPlan& /*plan*/,
                       const Context& context) {
    if (problem.a.sum_type() == ScalarType::f64) {
      Launcher::template multiply<double>(problem, context);
    } else {
      Launcher::template multiply<float>(problem, context);
    }
  }

  template <class Problem>
  static std::optional<double> cost(const Problem& /*problem*/, const Device& /*device*/) {
    return 0;
  }

  static constexpr GemmKernel gemm[] = {
      {"portable", GemmSignature::anything_on(anywhere), plan, multiply}};

  template <class Problem>
  static constexpr PassKernel<Problem> pass[] = {{"portable", PassSignature::anything_on(anywhere),
                                                  cost<Problem>, Launcher::template pass<Problem>}};

 public:
  static constexpr Backend backend{.gemm = gemm,
                                   .quantize = pass<QuantizeProblem>,
                                   .dequantize = pass<DequantizeProblem>,
                                   .repack = pass<RepackProblem>,
                                   .interleave = pass<InterleaveProblem>,
                                   .copy = pass<CopyProblem>,
                                   .epilogue = pass<EpilogueProblem>,
                                   .rebase = pass<RebaseProblem>,
                                   .zero = pass<ZeroProblem>,
                                   .dispatch = pass<DispatchProblem>,
                                   .combine = pass<CombineProblem>};
};

}  // namespace MXKernels::detail::portable
