// A patch of B as bfloat16 in the registers of a warp, which is what both readers give.
#pragma once

#include "MXKernels/format/native_hopper.hpp"
#include "backends/cuda/sm80_tiling.hpp"
#include "sm80_ptx.hpp"

namespace MXKernels::detail::cuda::sm80 {

// ldmatrix takes row 8a + 2i + b of a patch as its stored row 8i + 2a + b, and the other way round.
// A transposition then pairs up the same elements along K as a lane that reads 8 neighbours in A.
__device__ constexpr unsigned stored_row(unsigned row) {
  return row / 2 % 4 * 8 + row / 8 * 2 + row % 2;
}

// In lane 4g + t, pairs[i][p] has elements 8t + 2p and the next of stored row 8i + g.
struct Fragments {
  template <class Function>
  __device__ void for_each(const Function& function) {
#pragma unroll
    for (int j = 0; j < 16; ++j) function(pairs[j / 4][j % 4], j / 4, j % 4);
  }

  // The patch's columns take the place of its rows, in the same order.
  __device__ void transpose() {
    const Fragments before = *this;
    for_each([&](Word& pair, int i, int p) { pair = movmatrix_trans(before.pairs[p][i]); });
  }

  // From a word of native codes for each row. The values come out 2^126 times too small.
  __device__ void decode_native(const uint4& codes) {
    const Word words[] = {codes.x, codes.y, codes.z, codes.w};
    for_each([&](Word& pair, int i, int p) {
      pair = HopperLayout::pair_in(words[i], p % 2 * 2 + p / 2);
    });
  }

  Word pairs[4][4];
};

// A reader makes the weights smaller by this power of two, for A's first part.
constexpr int first_part_shift(const Operand& a) { return part_shift * (parts_of(a) - 1); }

// Where a warp works.
struct WarpWork {
  int first_block;  // of its thread block, along K
  int slice;
  int warp_tile;
  int warp;
  Word lane;
};

}  // namespace MXKernels::detail::cuda::sm80
