// The activations in fp32, for host and device. Each keeps a NaN, and its relative accuracy near 0
// and in its tails. `Float` is float, or a compiler's vector of floats with a `Math` of its own.
#pragma once

#include "MXKernels/format/arithmetic.hpp"
#include "MXKernels/records/problem.hpp"

namespace MXKernels::detail {

// Both are good to 2 ulp, may flush subnormals, and are right for NaN, infinities and overflow.
struct ScalarMath {
  MXKERNELS_INLINE static float exp2(float x) {
#if defined(__CUDA_ARCH__)
    return exp2f(x);
#elif defined(__HIP_DEVICE_COMPILE__)
    return __builtin_amdgcn_exp2f(x);
#else
    return __builtin_exp2f(x);
#endif
  }
  MXKERNELS_INLINE static float reciprocal(float x) {
#if defined(__CUDA_ARCH__)
    return __fdividef(1, x);
#elif defined(__HIP_DEVICE_COMPILE__)
    return __builtin_amdgcn_rcpf(x);
#else
    return 1 / x;
#endif
  }
};

// Not a maximum, which would drop a NaN.
template <class Real>
MXKERNELS_INLINE Real relu(Real x) {
  return x < 0 ? Real{} : x;
}

// Inf if there is none.
MXKERNELS_INLINE float swiglu_limit(const Epilogue& epilogue) {
  const float own = epilogue.activation == Activation::swiglu_gpt_oss ? 7 : 0;
  const float limit = epilogue.has_swiglu_limit ? epilogue.swiglu_limit : own;
  return limit > 0 ? limit : __builtin_huge_valf();
}

template <class Float = float, class Math = ScalarMath>
struct Activations {
  MXKERNELS_INLINE static Float sigmoid(Float x) {
    return Math::reciprocal(1 + Math::exp2(x * -log2_e));
  }

  MXKERNELS_INLINE static Float silu(Float x) { return bounded_below(x) * sigmoid(x); }

  MXKERNELS_INLINE static Float tanh(Float x) {
    const Float square = x * x;
    // The quotient cancels near 0, so a minimax polynomial serves up to 0.625.
    const Float near =
        x +
        x * square * polynomial(square, -0.333323747F, 0.133087113F, -0.0519714542F, 0.0152266473F);
    return square < 0.625F * 0.625F ? near : 2 * sigmoid(2 * x) - 1;
  }

  // x * Phi(x). The normal distribution's tail is exp(-x^2 / 2) times a minimax polynomial in t.
  MXKERNELS_INLINE static Float gelu(Float x) {
    const Float t = Math::reciprocal(1 + 0.3125F * (x < 0 ? -x : x));
    const Float tail = Math::exp2(x * x * (-log2_e / 2)) * t *
                       polynomial(t, 0.124663383F, 0.124888256F, 0.109761812F, 0.105121911F,
                                  -0.00401967205F, 0.139836296F, -0.13551344F, 0.0352615677F);
    return bounded_below(x) * (x < 0 ? tail : 1 - tail);
  }

  // For an activation that is not gated.
  MXKERNELS_INLINE static Float apply(Activation activation, Float x) {
    switch (activation) {
      case Activation::relu:
        return relu(x);
      case Activation::gelu:
        return gelu(x);
      case Activation::silu:
        return silu(x);
      case Activation::tanh:
        return tanh(x);
      case Activation::sigmoid:
        return sigmoid(x);
      case Activation::none:
      case Activation::swiglu:
      case Activation::swiglu_gpt_oss:
        break;
    }
    return x;
  }

  // For a gated activation, with its swiglu_limit().
  MXKERNELS_INLINE static Float apply(Activation activation, Float gate, Float up, float limit) {
    const Float top = Float{} + limit;
    const Float g = gate > top ? top : gate;
    const Float u = up > top ? top : (up < -top ? -top : up);
    // Adding -0 changes nothing, not even a zero's sign.
    const bool is_gpt_oss = activation == Activation::swiglu_gpt_oss;
    return bounded_below(g) * sigmoid((is_gpt_oss ? 1.702F : 1) * g) *
           (u + (is_gpt_oss ? 1 : -0.F));
  }

 private:
  static constexpr float log2_e = 1.44269504F;

  // For a factor of a tail, which is 0 at -Inf. A NaN is lost here, but the tail has it.
  MXKERNELS_INLINE static Float bounded_below(Float x) {
    const Float lowest = Float{} - 0x1p127F;
    return x > lowest ? x : lowest;
  }

  template <class... Rest>
  MXKERNELS_INLINE static Float polynomial(Float x, float constant, Rest... rest) {
    if constexpr (sizeof...(rest) == 0) {
      return Float{} + constant;
    } else {
      return constant + x * polynomial(x, rest...);
    }
  }
};

}  // namespace MXKernels::detail
