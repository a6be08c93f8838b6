// Stores a warp's accumulators straight to a C of bfloat16, in vectors along its rows or its
// columns. A tall, thin product would otherwise spend most of its time in the general store.
#pragma once

#include "backends/linear_part.hpp"
#include "e2m1.hpp"
#include "sm80_fragments.hpp"
#include "sm80_output.hpp"
#include "tile.hpp"

namespace MXKernels::detail::cuda::sm80 {

inline constexpr int direct_scratch_bytes = 32 * sizeof(uint4);  // for one warp

// In lane 4g + t, `bias` is for stored rows g, 8 + g, 16 + g and 24 + g of the patch.
template <int Strips>
__device__ inline void store_directly(const Output& output, const Tile& tile, int first_col,
                                      const float (&accumulators)[Strips][2][4],
                                      const float (&bias)[4], SharedAddress scratch,
                                      unsigned lane) {
  const int g = lane / 4;
  const int t = lane % 4;
  const Word floor = output.epilogue.activation == Activation::relu ? 0 : both(-INFINITY);
  // Rows 2t and 2t + 1 of strip s, in the column of stored row 8i + g.
  const auto pair = [&](int s, int i) {
    const auto value = [&](int e) {
      return linear_part(output.epilogue.alpha, accumulators[s][i / 2][i % 2 * 2 + e], bias[i]);
    };
    return max_bf16x2(cvt_bf16x2(value(0), value(1)), floor);
  };
  const DenseOutput& c = output.matrix;
  const auto place = [&](int row, int col) {
    return static_cast<bfloat16*>(c.data) + c.offset(tile.first_row + row, col);
  };
  if (output.has_vectors) {
    const int col = first_col + run_size * t;
    const int rows = col < output.n ? tile.rows - g : 0;
    bfloat16* to = place(g, col);
#pragma unroll
    for (int s = 0; s < Strips; ++s, to += mma_rows * c.row_stride) {
      const auto turned = [&](int i) { return movmatrix_trans(pair(s, i)); };
      const uint4 run{turned(0), turned(1), turned(2), turned(3)};
      if (s * mma_rows < rows && (s > 0 || g >= tile.skipped)) *reinterpret_cast<uint4*>(to) = run;
    }
    return;
  }
  // Through shared memory, each of four lanes trades its pairs of four strips for one whole strip.
  const int col = first_col + stored_row(g);
  const int rows = col < output.n ? tile.rows - t * mma_rows : 0;
  const SharedAddress own = scratch + (8 * t + (g ^ 2 * t)) * sizeof(uint4);
  const SharedAddress traded = scratch + (lane ^ lane / 8 * 2) * sizeof(uint4);
  bfloat16* to = place(t * mma_rows, col);
#pragma unroll
  for (int i = 0; i < 4; ++i, to += 2 * c.col_stride) {
#pragma unroll
    for (int s = 0; s < Strips; s += 4) {
      st_shared_v4(own, {pair(s, i), pair(s + 1, i), pair(s + 2, i), pair(s + 3, i)});
      __syncwarp();
      const uint4 strip = ldmatrix_x4(traded);
      __syncwarp();
      if (s * mma_rows < rows) *reinterpret_cast<uint4*>(to + s * mma_rows) = strip;
    }
  }
}

}  // namespace MXKernels::detail::cuda::sm80
