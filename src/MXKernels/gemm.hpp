#pragma once

#include <concepts>
#include <vector>

#include "MXKernels/detail/calls.hpp"
#include "MXKernels/detail/matrix_records.hpp"
#include "MXKernels/gemm_options.hpp"
#include "MXKernels/matrix.hpp"
#include "MXKernels/records/kernel_info.hpp"
#include "MXKernels/records/quantization.hpp"
#include "MXKernels/transposed.hpp"

namespace MXKernels {
namespace detail {

// `name` is the public function's name, for errors and for Kokkos Tools. Of the options, these two
// read only what the problem does not hold: the workspace and the kernel.
void run_gemm(const char* name, const Instance& instance, const GemmProblem& problem,
              const GemmOptions& options);
std::vector<KernelInfo> list_gemm_kernels(const char* name, const Instance& instance,
                                          const GemmProblem& problem, const GemmOptions& options);

namespace held {

template <class Format, class View>
struct QuantizedView {
  View view;
  Quantization quantization;
};

}  // namespace held

template <class Exec, class Format, class View>
void set_a(Operand& to, const held::QuantizedView<Format, View>& a) {
  to.kind = OperandKind::quantized;
  to.dense = dense_record<Exec, const void>(a.view);
  to.quantized_to = format_of<Format>;
  to.rule = rule_for(format_of<Format>, a.quantization);
  to.hadamard = a.quantization.hadamard;
}

template <class Exec, class A>
void set_a(Operand& to, const A& a) {
  if constexpr (is_matrix<A>) {
    to.kind = OperandKind::prequantized;
    to.packed = packed_input<Exec>(a);
  } else {
    to.kind = OperandKind::weight_only;
    to.dense = dense_record<Exec, const void>(a);
  }
}

template <class Exec, class B>
void set_b(GemmProblem& problem, const B& b) {
  problem.b = packed_input<Exec>(b);
}

template <class Exec, class B>
void set_b(GemmProblem& problem, const held::Transposed<B>& b) {
  problem.b = packed_input<Exec>(b.matrix);
  problem.is_b_transposed = true;
}

// For a problem that has its operands and groups.
void set_options(const char* call, const Instance& instance, const GemmOptions& options,
                 GemmProblem& problem);

// `offsets` is one View, or none for a plain product.
template <class Exec, class A, class B, class C, class... Offsets>
GemmProblem gemm_problem(const char* call, const Exec& exec, const A& a, const B& b, const C& c,
                         const GemmOptions& options, const Offsets&... offsets) {
  const Instance instance = instance_of(exec);
  GemmProblem problem;
  set_a<Exec>(problem.a, a);
  set_b<Exec>(problem, b);
  problem.c = dense_record<Exec, void>(c);
  if constexpr (sizeof...(offsets) > 0) {
    problem.groups = groups_record<Exec>(offsets...);
    check_offsets(call, problem.groups, problem.m());
  }
  set_options(call, instance, options, problem);
  return problem;
}

}  // namespace detail

/// Marks a View as an A that gemm quantises inside the call.
template <class Format, class View>
[[nodiscard]] detail::held::QuantizedView<Format, View> quantized(
    const View& view, const Quantization& quantization = {}) {
  static_assert(detail::AnyFormat<Format>,
                "MXKernels: the format must be MXKernels::mxfp4, or another of our format tags");
  return {.view = view, .quantization = quantization};
}

template <class Format, class View, std::convertible_to<ScaleRule> Rule>
[[nodiscard]] detail::held::QuantizedView<Format, View> quantized(const View& view, Rule&& rule) {
  return MXKernels::quantized<Format>(view, Quantization{.rule = static_cast<ScaleRule>(rule)});
}

/// C[m, n] = activation(alpha * A[m, k] * B[n, k]^T + beta * C + bias), asynchronously on `exec`.
/// A is quantized(view), a Matrix, or a View that is used as it is. B is a Matrix or
/// transposed(matrix), and C is a View.
template <class Exec, class A, class B, class C>
void gemm(const Exec& exec, const A& a, const B& b, const C& c, const GemmOptions& options = {}) {
  constexpr const char* call = "MXKernels::gemm";
  const auto problem = detail::gemm_problem(call, exec, a, b, c, options);
  detail::run_gemm(call, detail::instance_of(exec), problem, options);
}

/// The kernels that can run the same call to gemm, the one that it would use first.
template <class Exec, class A, class B, class C>
[[nodiscard]] std::vector<KernelInfo> gemm_kernels(const Exec& exec, const A& a, const B& b,
                                                   const C& c, const GemmOptions& options = {}) {
  constexpr const char* call = "MXKernels::gemm_kernels";
  const auto problem = detail::gemm_problem(call, exec, a, b, c, options);
  return detail::list_gemm_kernels(call, detail::instance_of(exec), problem, options);
}

/// A gemm for each of E groups. Group g has rows offsets(g) to offsets(g + 1) of A and C, and the
/// g-th of E equal parts of the rows of B and of the bias. Only `exec` reads the E + 1 offsets.
template <class Exec, class A, class B, class C, class Offsets>
void grouped_gemm(const Exec& exec, const A& a, const B& b, const C& c, const Offsets& offsets,
                  const GemmOptions& options = {}) {
  constexpr const char* call = "MXKernels::grouped_gemm";
  const auto problem = detail::gemm_problem(call, exec, a, b, c, options, offsets);
  detail::run_gemm(call, detail::instance_of(exec), problem, options);
}

/// The kernels that can run the same call to grouped_gemm, the one that it would use first.
template <class Exec, class A, class B, class C, class Offsets>
[[nodiscard]] std::vector<KernelInfo> grouped_gemm_kernels(const Exec& exec, const A& a, const B& b,
                                                           const C& c, const Offsets& offsets,
                                                           const GemmOptions& options = {}) {
  constexpr const char* call = "MXKernels::grouped_gemm_kernels";
  const auto problem = detail::gemm_problem(call, exec, a, b, c, options, offsets);
  return detail::list_gemm_kernels(call, detail::instance_of(exec), problem, options);
}

}  // namespace MXKernels
