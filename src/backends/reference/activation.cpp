#include "activation.hpp"

#include <algorithm>
#include <cmath>

namespace MXKernels::detail::reference {
namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

// Every tail here falls faster than x grows, so the limit at -Inf is 0.
double times_tail(double x, double tail) { return tail == 0 ? -0.0 : x * tail; }

}  // namespace

double activate(const Epilogue& epilogue, double x, double up) {
  const Activation activation = epilogue.activation;
  double limit = activation == Activation::swiglu_gpt_oss ? 7 : 0;
  if (epilogue.has_swiglu_limit) limit = epilogue.swiglu_limit;
  if (epilogue.is_gated() && limit > 0) {
    x = std::min(x, limit);
    up = std::clamp(up, -limit, limit);
  }
  switch (activation) {
    case Activation::relu:
      return x < 0 ? 0 : x;
    case Activation::gelu:
      return times_tail(x, std::erfc(-x / std::sqrt(2.0)) / 2);
    case Activation::silu:
      return times_tail(x, sigmoid(x));
    case Activation::tanh:
      return std::tanh(x);
    case Activation::sigmoid:
      return sigmoid(x);
    case Activation::swiglu:
      return times_tail(x, sigmoid(x)) * up;
    case Activation::swiglu_gpt_oss:
      return times_tail(x, sigmoid(1.702 * x)) * (up + 1);
    case Activation::none:
      break;
  }
  return x;
}

}  // namespace MXKernels::detail::reference
