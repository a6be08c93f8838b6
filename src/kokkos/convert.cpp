#include "MXKernels/detail/calls.hpp"
#include "MXKernels/detail/region.hpp"
#include "core/pass.hpp"
#include "core/validate.hpp"
#include "platform.hpp"

namespace MXKernels::detail {
namespace {

template <class Problem>
void convert(const char* call, const Instance& instance, const Problem& problem) {
  const Region call_region(call);
  validate(call, problem);
  if (problem.to.rows == 0 || problem.to.cols == 0) return;

  const Platform platform = platform_of(instance);
  const PassKernel<Problem>& kernel = *plan_pass(problem, platform).kernel;
  const Region kernel_region(kernel.name);
  kernel.launch(problem, platform.context);
}

}  // namespace

void run_quantize(const Instance& instance, const QuantizeProblem& problem) {
  convert("MXKernels::quantize", instance, problem);
}

void run_dequantize(const Instance& instance, const DequantizeProblem& problem) {
  convert("MXKernels::dequantize", instance, problem);
}

void run_hadamard(const Instance& instance, const CopyProblem& problem) {
  convert("MXKernels::hadamard", instance, problem);
}

void run_repack(const Instance& instance, const RepackProblem& problem) {
  convert("MXKernels::repack", instance, problem);
}

void run_interleave(const Instance& instance, const InterleaveProblem& problem) {
  convert("MXKernels::interleave", instance, problem);
}

void run_zero_fill(const Instance& instance, void* data, Index bytes) {
  if (bytes == 0) return;
  run_pass(ZeroProblem{.to = static_cast<std::uint8_t*>(data), .bytes = bytes},
           platform_of(instance));
}

}  // namespace MXKernels::detail
