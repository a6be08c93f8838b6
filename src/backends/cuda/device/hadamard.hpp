// The Hadamard rotation, with every rounding that the contract prescribes and no other.
#pragma once

#include "MXKernels/format/block.hpp"
#include "MXKernels/format/hadamard.hpp"
#include "ptx.hpp"

namespace MXKernels::detail::cuda {

class Hadamard {
 public:
  explicit Hadamard(int size) : size_(size), factor_(size == 0 ? 1 : hadamard_factor(size)) {}

  __device__ bool is_on() const { return size_ != 0; }

  // All live lanes of the warp call this. Each has one block, and neighbouring lanes have a run's.
  __device__ void apply(float (&values)[block_size]) const {
#pragma unroll
    for (int distance = 1; distance < block_size; distance *= 2) {
#pragma unroll
      for (int j = 0; j < block_size; ++j) {
        if ((j & distance) != 0) continue;
        const float a = values[j];
        const float b = values[j + distance];
        values[j] = __fadd_rn(a, b);
        values[j + distance] = __fsub_rn(a, b);
      }
    }
#pragma unroll 1
    for (int lanes = 1; lanes * block_size < size_; lanes *= 2) {
      const float sign = (threadIdx.x & lanes) == 0 ? 1 : -1;
#pragma unroll
      for (float& value : values)
        value = __fmaf_rn(value, sign, __shfl_xor_sync(~0U, value, lanes));
    }
#pragma unroll
    for (float& value : values) value = __fmul_rn(value, factor_);
  }

 private:
  int size_;
  float factor_;
};

}  // namespace MXKernels::detail::cuda
