// All that planning may know of a product, so that equal jobs have equal plans.
#pragma once

#include "access.hpp"
#include "sm90_tiling.hpp"

namespace MXKernels::detail::cuda {

// For a problem whose extents fit 32 bits.
struct Job {
  Job() = default;
  Job(Method chosen, const GemmProblem& problem)
      : groups(problem.groups.count),
        m(static_cast<int>(problem.m())),
        n(static_cast<int>(problem.n())),
        k(static_cast<int>(problem.k())),
        hadamard(problem.a.hadamard),
        method(chosen),
        is_b_native(is_native(problem.b)),
        is_lopsided(cuda::is_lopsided(problem)),
        needs_general_quantizer(cuda::needs_general_quantizer(problem.a)),
        has_unrolled_epilogue(cuda::has_unrolled_epilogue(problem)) {}

  bool operator==(const Job&) const = default;

  constexpr int steps() const { return (k + step_size - 1) / step_size; }

  Index groups = 0;  // 0 for a plain product
  int m = 0;
  int n = 0;
  int k = 0;
  int hadamard = 0;
  Method method = Method::fused;
  bool is_b_native = false;
  bool is_lopsided = false;
  bool needs_general_quantizer = false;
  bool has_unrolled_epilogue = false;
};

}  // namespace MXKernels::detail::cuda
