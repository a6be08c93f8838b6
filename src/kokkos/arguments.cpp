// Turns the arguments that are checked at run time alone into their records.
#include <limits>

#include "MXKernels/detail/bias.hpp"
#include "MXKernels/detail/calls.hpp"
#include "MXKernels/gemm.hpp"
#include "core/errors.hpp"

namespace MXKernels::detail {

DenseInput Bias::checked_record(const char* call, const char* name, const Instance& instance,
                                Index length, const char* things) const {
  if (space_ == nullptr) return {};
  if (!is_accessible_(instance)) {
    reject(call, name, " is in the memory space ", space_, ", which ",
           std::visit([](const auto& exec) { return exec.name(); }, instance.space),
           " cannot access; copy it there with Kokkos::deep_copy");
  }
  if (record_.cols != length) {
    reject(call, name, " has ", record_.cols, " entries, but needs one for each of the ", length,
           " ", things, record_.cols == 0 ? "; for no bias, leave it unset" : "");
  }
  if (length == 0) return {};
  if (record_.data == nullptr) reject(call, name, " has a null data pointer");
  return record_;
}

void set_options(const char* call, const Instance& instance, const GemmOptions& options,
                 GemmProblem& problem) {
  const PackedInput& b = problem.b;
  const bool is_transposed = problem.is_b_transposed;
  problem.epilogue = {
      .alpha = options.alpha,
      .beta = options.beta,
      .bias = options.bias.checked_record(
          call, "bias", instance, is_transposed ? problem.groups.matrices() * b.cols : b.rows,
          is_transposed ? "rows of transposed(B)" : "rows of B"),
      .activation = options.activation,
      .has_swiglu_limit = options.swiglu_limit.has_value(),
      .swiglu_limit = options.swiglu_limit.value_or(0)};
  problem.accumulation = options.accumulation;
}

void check_offsets(const char* call, const Groups& groups, Index m) {
  if (groups.count < 1) {
    reject(call, "offsets has ", groups.count + 1,
           " entries, but needs at least 2: the first row of each group, then the end of the last");
  }
  if (groups.offsets == nullptr) reject(call, "offsets has a null data pointer");
  if (!groups.is_wide && m > std::numeric_limits<std::int32_t>::max()) {
    reject(call, "offsets must hold 64-bit integers to reach all ", m, " rows of C");
  }
}

}  // namespace MXKernels::detail
