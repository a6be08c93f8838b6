// Finds the Int8Scaling of a lane's two rows of a native B, over its slice's steps.
//
// A step has 8 bytes for those rows, which alternate. Lane 4g + t reads every fourth step.
#pragma once

#include "sm90_gemm_arguments.hpp"
#include "sm90_int8.hpp"

namespace MXKernels::detail::cuda {

struct RowScalings {
  __device__ bool fit() const { return of[0].unit != 0 && of[1].unit != 0; }

  Int8Scaling of[2];
};

class ScaleScan {
 public:
  // Starts the first loads.
  __device__ ScaleScan(const GemmArguments& arguments, const WarpWork& work, const Tile& tile)
      : blocks_(arguments.weights.blocks),
        step_(work.first_step),
        end_(work.first_step + work.steps) {
    const auto& [weights, schedule, output] = arguments;
    const int lane = threadIdx.x % 32;
    const unsigned row = smaller(schedule.first_b_row(work, tile), weights.last_tile_row);
    scales_ = weights.matrix.scales.data + row * weights.matrix.scales.pitch +
              lane % 4 * HopperLayout::tile_scales + lane / 4 * 8;
    rows_ = schedule.n - schedule.first_col(work, tile) - lane / 4 * 2;
    load();
  }

  __device__ RowScalings finish() {
    compare();
#pragma unroll 1
    while ((step_ += 4 * at_once) < end_) {
      load();
      compare();
    }
    return {{scaling(0), scaling(1)}};
  }

 private:
  static constexpr int at_once = 8;

  __device__ int own_step(int i) const { return step_ + 4 * i + static_cast<int>(threadIdx.x % 4); }

  __device__ void load() {
    const std::uint8_t* first = scales_ + step_ * HopperLayout::tile_scales;
#pragma unroll
    for (int i = 0; i < at_once; ++i) {
      bytes_[i] = ld_global_b64(first + 4 * i * HopperLayout::tile_scales, own_step(i) < end_);
    }
  }

  // Each byte is compared as the upper half of 16 bits. Taking 1 from it makes byte 0 the highest.
  __device__ void compare() {
#pragma unroll
    for (int i = 0; i < at_once; ++i) {
      if (step_ + 4 * i >= end_) break;
      const int padding = larger((own_step(i) + 1) * step_blocks - blocks_, 0);
      const std::uint64_t bytes = bytes_[i] & ~std::uint64_t{0} >> (16 * padding % 64);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const int h = j % 2;
        const Word two = static_cast<Word>(bytes >> (j / 2 * 32)) << (h == 0 ? 8 : 0);
        lowest_[h] = __viaddmin_u16x2(two, 0xFF00FF00, lowest_[h]);
        highest_[h] = __vmaxu2(two, highest_[h]);
      }
    }
  }

  __device__ Int8Scaling scaling(int h) const {
    Word extremes =
        __vmaxu2(low_halves(~lowest_[h], highest_[h]), high_halves(~lowest_[h], highest_[h]));
    extremes = __vmaxu2(extremes, __shfl_xor_sync(~0U, extremes, 1));
    extremes = __vmaxu2(extremes, __shfl_xor_sync(~0U, extremes, 2));
    if (h >= rows_) extremes = 0;  // padding has no say
    return Int8Scaling(256 - (extremes >> 8 & 0xFF), extremes >> 24);
  }

  const std::uint8_t* scales_;
  int blocks_;
  int step_;
  int end_;
  int rows_;  // from the lane's first to the end of its group
  std::uint64_t bytes_[at_once];
  Word lowest_[2] = {~0U, ~0U};
  Word highest_[2] = {};
};

}  // namespace MXKernels::detail::cuda
