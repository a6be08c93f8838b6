// The activations in double, for a product that is summed in double. Without
// them a network's energy would not be smooth enough to match its forces.
#pragma once

#include <cmath>

#include "activation.hpp"

namespace MXKernels::detail {

// In a SwiGLU, `x` is the gate. The other activations ignore `up`.
MXKERNELS_INLINE double activate_f64(const Epilogue& epilogue, double x, double up = 0) {
  const Activation activation = epilogue.activation;
  if (activation == Activation::none) return x;
  if (activation == Activation::relu) return relu(x);
  if (activation == Activation::tanh) return std::tanh(x);

  const bool is_gpt_oss = activation == Activation::swiglu_gpt_oss;
  double factor = 1;
  if (epilogue.is_gated()) {
    const double limit = swiglu_limit(epilogue);
    x = smaller(x, limit);
    factor = larger(smaller(up, limit), -limit) + (is_gpt_oss ? 1 : -0.0);
  }
  constexpr double root_of_half = 0.70710678118654752;
  const double tail = activation == Activation::gelu
                          ? std::erfc(-x * root_of_half) / 2
                          : 1 / (1 + std::exp((is_gpt_oss ? -1.702 : -1) * x));
  if (activation == Activation::sigmoid) return tail;
  return (tail == 0 ? -0.0 : x * tail) * factor;
}

}  // namespace MXKernels::detail
