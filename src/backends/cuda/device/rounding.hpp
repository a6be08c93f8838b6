// Rounds floats to the elements of any format, in float arithmetic.
#pragma once

#include "MXKernels/format/block.hpp"
#include "MXKernels/format/codec.hpp"
#include "ptx.hpp"

namespace MXKernels::detail::cuda {

MXKERNELS_INLINE constexpr float power_of_two(int exponent) {
  return bit_cast<float>((exponent + Ieee<float>::bias) << Ieee<float>::mantissa_bits);
}

// The largest element of a format, under a scale of 1.
MXKERNELS_INLINE constexpr float largest_value(Format format) {
  const ElementFormat element = element_format(format);
  const int steps = 1 << element.mantissa_bits;
  return static_cast<float>(steps + element.max_code % steps) *
         power_of_two(element.emax - element.mantissa_bits);
}

// NaN if a value is NaN.
__device__ inline float largest_magnitude(const float (&values)[block_size]) {
  float largest[4] = {};
#pragma unroll
  for (int j = 0; j < block_size; ++j) largest[j % 4] = max_f32(largest[j % 4], fabsf(values[j]));
  return max_f32(max_f32(largest[0], largest[1]), max_f32(largest[2], largest[3]));
}

// Rounds to nearest, ties to even, but does not saturate. Taking `shifter`, which is 2^(23 - p),
// times a value from it leaves p bits of its mantissa. Below `knee`, which is 1.5 times the
// smallest normal element, the elements are evenly spaced, and the knee stands in for the value.
__device__ inline float round_to_element(float value, float knee, float shifter) {
  const float floored = max_xorsign_abs_f32(value, knee);
  return fmaf(floored, shifter, fmaf(floored, -shifter, value));
}

}  // namespace MXKernels::detail::cuda
