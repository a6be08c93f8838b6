// One product, for any launch of the x86 kernels to be held against the model.
#pragma once

#include <functional>

#include "backends/x86/gemm.hpp"
#include "support/gemm_case.hpp"

namespace MXKernels::test {

class Job {
 public:
  // A watcher is given a launch, to run it and to watch it.
  using Watcher = std::function<void(const std::function<void()>&)>;

  Job(const GemmCase& test, const GemmForm& form)
      : Job(test, form, model_product(test, form.kind)) {}
  Job(GemmCase test, const GemmForm& form, Product expected);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  void expect_every_kernel_right(
      const Context& context, const Watcher& watch = [](const auto& launch) { launch(); }) const;

  // Runs a schedule on a quantised A. The schedule's workspace is filled in here.
  void expect_right_by_schedule(const Context& context, x86::Schedule schedule,
                                x86::Multiply<x86::IntegerBlock> multiply = {
                                    x86::multiply_avx2}) const;

 private:
  // The workspace starts as NaN, and has an inaccessible page behind it.
  void expect_right(Context context, std::size_t workspace_bytes,
                    const std::function<void(const GemmProblem&, const Context&)>& launch) const;

  GemmCase test_;
  GemmOperands operands_;
  Product expected_;
};

// A schedule in which nothing divides evenly, and every pass has three tasks.
x86::Schedule ragged_schedule(Index k_slices);

// A case with a bias, and with beta unless it is gated, so that a cell that is stored twice shows.
// Any offsets make it a grouped product of `n` columns.
GemmCase layer_case(Index m, Index n, Index k, const std::vector<Index>& offsets = {},
                    Activation activation = Activation::none);

GemmForm float_c_form(OperandKind kind, Packing packing);

}  // namespace MXKernels::test
