#include "MXKernels/detail/calls.hpp"
#include "MXKernels/detail/region.hpp"
#include "backends/portable/backend.hpp"
#include "context.hpp"
#include "core/choice.hpp"
#include "core/tuned.hpp"
#include "core/validate.hpp"

namespace MXKernels::detail {
namespace {

template <class Problem>
void convert(const char* call, const Instance& instance, const Problem& problem,
             KernelTable<Problem> Backend::* table) {
  const Region call_region(call);
  validate(call, problem);
  if (problem.to.rows == 0 || problem.to.cols == 0) return;

  const Context context = context_of(instance);
  const Kernel<Problem>* tuned =
      cheapest_kernel(tuned_backend(context.device).*table, problem, context.device, 0);
  const Kernel<Problem>& kernel = tuned != nullptr ? *tuned : (portable::backend().*table).front();
  const Region kernel_region(kernel.name);
  kernel.launch(problem, context);
}

}  // namespace

void run_quantize(const Instance& instance, const QuantizeProblem& problem) {
  convert("MXKernels::quantize", instance, problem, &Backend::quantize);
}

void run_dequantize(const Instance& instance, const DequantizeProblem& problem) {
  convert("MXKernels::dequantize", instance, problem, &Backend::dequantize);
}

void run_repack(const Instance& instance, const RepackProblem& problem) {
  convert("MXKernels::repack", instance, problem, &Backend::repack);
}

void run_interleave(const Instance& instance, const InterleaveProblem& problem) {
  constexpr const char* call = "MXKernels::interleave";
  const Region call_region(call);
  validate(call, problem);
  const Region kernel_region("portable");
  portable::interleave(problem, context_of(instance));
}

void run_zero_fill(const Instance& instance, void* data, Index bytes) {
  portable::fill_with_zeros(context_of(instance), data, bytes);
}

}  // namespace MXKernels::detail
