// Splits a weight-only A into bfloat16 parts, without rounding it.
#pragma once

#include "backends/cuda/sm80_tiling.hpp"
#include "ptx.hpp"

namespace MXKernels::detail::cuda::sm80 {

// Calls write(part, pieces) for each part of a block, which `values` no longer holds afterwards.
// Part 0 is the least, so that it is added first. An Inf is all in the leading part, and a NaN
// whose payload that part cuts off shows in the next.
template <class Write>
__device__ inline void split(float (&values)[block_size], int parts, const Write& write) {
#pragma unroll 1
  for (int part = parts - 1;; --part) {
    uint4 pieces[4];
#pragma unroll
    for (int w = 0; w < 4; ++w) {
      const auto pair = [&](int j) {
        return high_halves(__float_as_uint(values[8 * w + j]),
                           __float_as_uint(values[8 * w + j + 1]));
      };
      pieces[w] = {pair(0), pair(2), pair(4), pair(6)};
    }
    write(part, pieces);
    if (part == 0) return;
#pragma unroll
    for (float& value : values) {
      const float leading = high_half(__float_as_uint(value));
      value = value == leading ? 0 : (value - leading) * part_gain;
    }
  }
}

}  // namespace MXKernels::detail::cuda::sm80
