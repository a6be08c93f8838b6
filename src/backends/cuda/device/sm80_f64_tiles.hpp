// A's tiles as doubles in shared memory, and their product with a patch of B on the fp64 matrix
// cores. A stage is [block][row][pair of elements]. The members are those of Bf16Tiles.
#pragma once

#include "sm80_fragments.hpp"
#include "tile.hpp"

namespace MXKernels::detail::cuda::sm80 {

template <int BlockM>
class F64Tiles {
 public:
  using Operand = DenseInput;
  using Real = double;
  static constexpr int block_m = BlockM;
  static constexpr int strips = BlockM / mma_rows;

  __device__ F64Tiles(const DenseInput& a, const Tiling& tiling, const Tile& tile,
                      SharedAddress shared)
      : a_(a), tiling_(tiling), tile_(tile), shared_(shared) {}

  // Neighbouring threads follow A's contiguous direction. A thread takes the same elements of
  // every block.
  __device__ void request(int first_block, int stage) const {
    const bool runs_down = a_.row_stride < a_.col_stride;
    const Index block_stride = block_size * a_.col_stride;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < BlockM * block_size; i += tiling_.threads()) {
      const int row = runs_down ? i % BlockM : i / block_size;
      const int element = runs_down ? i / BlockM : i % block_size;
      if (row >= tile_.rows) continue;
      const int col = first_block * block_size + element;
      const int cols_left = static_cast<int>(a_.cols) - col;
      const auto* from =
          static_cast<const double*>(a_.data) + a_.offset(tile_.first_row + row, col);
      const SharedAddress to = shared_ + stage + offset_of(row, element);
#pragma unroll 2
      for (int block = 0; block < tiling_.step_blocks; ++block, from += block_stride) {
        cp_async_8(to + block * tile_block_bytes, from, block * block_size < cols_left);
      }
    }
  }

  __device__ void convert(int /*first_block*/, int /*blocks*/, int /*stage*/) const {}

  __device__ void multiply(double (&accumulators)[strips][2][4], const Fragments& weights,
                           int block, int stage) const {
    const unsigned lane = threadIdx.x % 32;
    const SharedAddress from =
        shared_ + stage + block * tile_block_bytes + offset_of(lane / 4, lane % 4 * 8);
#pragma unroll
    for (int p = 0; p < 4; ++p) {
      double2 pairs[strips];
#pragma unroll
      for (int s = 0; s < strips; ++s)
        pairs[s] = bit_cast<double2>(ld_shared_v4(from + offset_of(s * mma_rows, 2 * p)));
#pragma unroll
      for (int j = 0; j < 2; ++j) {
        const Word upper = weights.pairs[2 * j][p];
        const Word lower = weights.pairs[2 * j + 1][p];
        const double wide[] = {low_half(upper), low_half(lower), high_half(upper),
                               high_half(lower)};
#pragma unroll
        for (int s = 0; s < strips; ++s)
          mma_m16n8k8(accumulators[s][j], wide, {pairs[s].x, pairs[s].y});
      }
    }
  }

 private:
  static constexpr int tile_block_bytes = f64_block_bytes(BlockM);

  // This order keeps the reads of neighbouring lanes from bank conflicts.
  __device__ static constexpr Word offset_of(unsigned row, unsigned element) {
    return row * f64_block_bytes(1) + (element / 4 % 2 * 16 + element / 8 * 4 + element % 4) * 8;
  }

  const DenseInput& a_;
  const Tiling& tiling_;
  const Tile& tile_;
  SharedAddress shared_;
};

}  // namespace MXKernels::detail::cuda::sm80
