#pragma once

#include <optional>
#include <type_traits>

#include "MXKernels/gemm.hpp"
#include "MXKernels/records/experts.hpp"

namespace MXKernels {

/// Set these by name: members may come between them. They mean what GemmOptions' do.
struct ExpertLayerOptions {
  /// Rank-1 Views, with an entry for each row of `up` and of `down`.
  detail::Bias up_bias = {};
  detail::Bias down_bias = {};
  Activation activation = Activation::none;
  std::optional<float> swiglu_limit = {};
  Accumulation accumulation = Accumulation::fp32;
  /// It holds the hidden values, so there must be one. A small one takes a few tokens at a time.
  Workspace workspace = {};
};

namespace detail {

// For a problem that has its operands, and none of the options yet.
void run_expert_layer(const Instance& instance, ExpertLayerProblem problem,
                      const ExpertLayerOptions& options);

template <class View>
concept IndexMatrix =
    AnyView<View> && View::traits::rank == 2 && std::is_integral_v<typename View::value_type> &&
    (sizeof(typename View::value_type) == 4 || sizeof(typename View::value_type) == 8);

template <class Exec, class View>
auto choices_record(const View& experts) {
  static_assert(IndexMatrix<View>,
                "MXKernels: experts must be a rank-2 Kokkos::View of 32-bit or 64-bit integers, "
                "with a row for each token");
  require_access<Exec, typename View::memory_space>();
  return Choices{.data = experts.data(),
                 .rows = static_cast<Index>(experts.extent(0)),
                 .cols = static_cast<Index>(experts.extent(1)),
                 .row_stride = static_cast<Index>(experts.stride(0)),
                 .col_stride = static_cast<Index>(experts.stride(1)),
                 .is_wide = sizeof(typename View::value_type) == 8};
}

}  // namespace detail

/// y[t] = the sum over c of weights(t, c) * down_e * activation(up_e * x[t]), asynchronously on
/// `exec`, with e = experts(t, c). Only `exec` reads the choices, and it drops one outside 0..E-1.
/// `up` and `down` are stacked as for grouped_gemm, and E is down.rows() over y's width. x is a
/// View or quantized(view); the hidden values have its type, and are quantised as it is.
template <class Exec, class X, class Experts, class Weights, class Up, class Down, class Y>
void expert_layer(const Exec& exec, const X& x, const Experts& experts, const Weights& weights,
                  const Up& up, const Down& down, const Y& y,
                  const ExpertLayerOptions& options = {}) {
  static_assert(!detail::is_matrix<X>,
                "MXKernels: x must be a View or quantized(view), since the hidden values take its "
                "type");
  const detail::Instance instance = detail::instance_of(exec);
  detail::ExpertLayerProblem problem;
  detail::set_a<Exec>(problem.x, x);
  problem.choices = detail::choices_record<Exec>(experts);
  problem.weights = detail::dense_record<Exec, const void>(weights);
  problem.up = detail::packed_input<Exec>(up);
  problem.down = detail::packed_input<Exec>(down);
  problem.y = detail::dense_record<Exec, void>(y);
  detail::run_expert_layer(instance, problem, options);
}

}  // namespace MXKernels
