#pragma once

#include <type_traits>
#include <vector>

#include "MXKernels_GemmOptions.hpp"
#include "MXKernels_Matrix.hpp"
#include "dispatch/calls.hpp"
#include "dispatch/matrix_records.hpp"

namespace MXKernels {
namespace detail {

template <class Format, class View>
struct QuantizedView {
  View view;
  ScaleRule rule;
};

template <class Exec, class Format, class View>
void set_a(GemmProblem& problem, const QuantizedView<Format, View>& a) {
  problem.a_kind = OperandKind::quantized;
  problem.a_dense = dense_record<Exec, const void>(a.view);
  problem.rule = a.rule;
}

template <class Exec, class A>
void set_a(GemmProblem& problem, const A& a) {
  if constexpr (is_matrix<A>) {
    problem.a_kind = OperandKind::prequantized;
    problem.a_packed = packed_input<Exec>(a);
  } else {
    problem.a_kind = OperandKind::weight_only;
    problem.a_dense = dense_record<Exec, const void>(a);
  }
}

template <class Exec, class A, class B, class C>
GemmProblem gemm_problem(const A& a, const B& b, const C& c, const GemmOptions& options) {
  GemmProblem problem;
  set_a<Exec>(problem, a);
  problem.b = packed_input<Exec>(b);
  problem.c = dense_record<Exec, void>(c);
  problem.epilogue = {.alpha = options.alpha, .beta = options.beta};
  return problem;
}

}  // namespace detail

/// Marks a View as an A that gemm quantises inside the call.
template <class Format, class View>
[[nodiscard]] detail::QuantizedView<Format, View> quantized(const View& view,
                                                            ScaleRule rule = ScaleRule::even) {
  static_assert(std::is_same_v<Format, mxfp4>, "MXKernels: the format must be MXKernels::mxfp4");
  return {.view = view, .rule = rule};
}

/// C[m, n] = alpha * A[m, k] * B[n, k]^T + beta * C, asynchronously on `exec`.
/// A is quantized(view), a Matrix, or a View that is used as it is. B is a Matrix and C a View.
template <class Exec, class A, class B, class C>
void gemm(const Exec& exec, const A& a, const B& b, const C& c, const GemmOptions& options = {}) {
  const detail::Instance instance = detail::instance_of(exec);
  detail::run_gemm(instance, detail::gemm_problem<Exec>(a, b, c, options), options.workspace,
                   options.kernel);
}

/// The kernels that can run the same call to gemm, the one that it would use first.
template <class Exec, class A, class B, class C>
[[nodiscard]] std::vector<KernelInfo> gemm_kernels(const Exec& exec, const A& a, const B& b,
                                                   const C& c, const GemmOptions& options = {}) {
  const detail::Instance instance = detail::instance_of(exec);
  return detail::list_gemm_kernels(instance, detail::gemm_problem<Exec>(a, b, c, options),
                                   options.workspace, options.kernel);
}

}  // namespace MXKernels
