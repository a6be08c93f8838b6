// What an activation is given: alpha * product + beta * C + bias. `Value` is a number, or a
// compiler's vector of them.
#pragma once

#include "MXKernels/format/arithmetic.hpp"

namespace MXKernels::detail {

// For beta = 0.
template <class Value>
MXKERNELS_INLINE Value linear_part(float alpha, Value product, Value bias) {
  return product * alpha + bias;
}

// With beta = 0, `read_c` is not called, so that C may hold NaN.
#if defined(__NVCC__)
#pragma nv_exec_check_disable  // `read_c` exists only on the side that calls this
#endif
template <class Value, class ReadC>
MXKERNELS_INLINE Value linear_part(float alpha, Value product, Value bias, float beta,
                                   const ReadC& read_c) {
  const Value value = linear_part(alpha, product, bias);
  return beta == 0 ? value : linear_part<Value>(beta, read_c(), value);
}

}  // namespace MXKernels::detail
