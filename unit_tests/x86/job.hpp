// One product, for any launch of the x86 kernels to be held against the model.
#pragma once

#include <functional>

#include "backends/x86/plan.hpp"
#include "dispatch/choice.hpp"
#include "support/gemm_case.hpp"

namespace MXKernels::test {

class Job {
 public:
  Job(GemmCase test, const GemmForm& form);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  // The workspace starts as NaN, and has an inaccessible page behind it.
  void expect_right(Context context, std::size_t workspace_bytes,
                    const std::function<void(const GemmProblem&, const Context&)>& launch) const;

  void expect_every_kernel_right(const Context& context) const;

  // By a plan for a quantised A in which nothing divides evenly: slabs of 20 rows, bands of 7, and
  // three tasks in every pass.
  void expect_right_by_ragged_plan(const Context& context, Index splits) const;

  std::vector<Candidate<GemmProblem>> kernels(const Device& device) const;

 private:
  GemmCase test_;
  GemmOperands operands_;
  Product expected_;
};

// With a bias, and with beta unless it is gated, so that a cell that is stored twice shows. Any
// offsets make it a grouped product of `n` columns.
GemmCase layer_case(Index m, Index n, Index k, const std::vector<Index>& offsets = {},
                    Activation activation = Activation::none);

GemmForm float_c_form(OperandKind kind, Packing packing);

}  // namespace MXKernels::test
