// The activation of a lane's results, in fragments of four.
#pragma once

#include "backends/activation.hpp"
#include "ptx.hpp"

namespace MXKernels::detail::cuda {

// exp2f and __fdividef spend several instructions on subnormals, which an activation may flush.
struct FastMath {
  __device__ static float exp2(float x) { return ex2_approx_ftz(x); }
  __device__ static float reciprocal(float x) { return rcp_approx_ftz(x); }
};

// The activation is chosen once for all fragments, so that their long latencies overlap. A
// gated activation leaves its results in the first two of each.
template <int Count>
__device__ inline void activate(const Epilogue& epilogue, float (&fragments)[Count][4]) {
  const auto apply = [&](Activation activation) {
#pragma unroll
    for (auto& fragment : fragments) {
      if (Epilogue{.activation = activation}.is_gated()) {
        for (int e = 0; e < 2; ++e)
          fragment[e] = Activations<float, FastMath>::apply(
              activation, fragment[e], fragment[2 + e], swiglu_limit(epilogue));
      } else {
        for (float& value : fragment)
          value = Activations<float, FastMath>::apply(activation, value);
      }
    }
  };
  switch (epilogue.activation) {
    case Activation::none:
      return;
    case Activation::relu:
      return apply(Activation::relu);
    case Activation::gelu:
      return apply(Activation::gelu);
    case Activation::silu:
      return apply(Activation::silu);
    case Activation::tanh:
      return apply(Activation::tanh);
    case Activation::sigmoid:
      return apply(Activation::sigmoid);
    case Activation::swiglu:
      return apply(Activation::swiglu);
    case Activation::swiglu_gpt_oss:
      return apply(Activation::swiglu_gpt_oss);
  }
}

}  // namespace MXKernels::detail::cuda
