#include "activation.hpp"

#include <algorithm>
#include <cmath>

namespace MXKernels::detail::reference {
namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

double activate(Activation activation, double x, double up) {
  switch (activation) {
    case Activation::relu:
      return x < 0 ? 0 : x;
    case Activation::gelu:
      return x * std::erfc(-x / std::sqrt(2.0)) / 2;
    case Activation::silu:
      return x * sigmoid(x);
    case Activation::tanh:
      return std::tanh(x);
    case Activation::sigmoid:
      return sigmoid(x);
    case Activation::swiglu:
      return x * sigmoid(x) * up;
    case Activation::swiglu_gpt_oss:
      x = x > 7 ? 7 : x;
      return x * sigmoid(1.702 * x) * (std::clamp(up, -7.0, 7.0) + 1);
    case Activation::none:
      break;
  }
  return x;
}

}  // namespace MXKernels::detail::reference
