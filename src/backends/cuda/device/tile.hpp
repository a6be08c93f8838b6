// A thread block's tile of C, and how it finds that among the groups.
#pragma once

#include "backends/cuda/batch.hpp"
#include "ptx.hpp"

namespace MXKernels::detail::cuda {

// A tile of C. Only its rows from `skipped` up to `rows` are the group's.
struct Tile {
  int n_tile;
  int group;
  int first_row;
  int skipped;  // fewer than a strip
  int rows;     // 0 or less if there is no such tile
};

// Every warp counts the tiles of 32 groups at a time, until it has passed its thread block's. This
// is out of line because a plain product would feel the jump over it.
__device__ __noinline__ inline Tile tile_in_groups(Batch batch, int block_m,
                                                   int index = blockIdx.z) {
  const int lane = threadIdx.x % 32;
  const auto groups = static_cast<int>(batch.groups.count);
#pragma unroll 1
  for (int first = 0; first < groups; first += 32) {
    const Batch::Tiles own = batch.tiles_of(smaller(first + lane, groups - 1), block_m);
    const int through_own = warp_inclusive_sum(first + lane < groups ? own.count : 0);
    const int owner = __popc(__ballot_sync(~0U, through_own <= index));
    if (owner < 32) {
      const int first_row = own.first_row + (index - through_own + own.count) * block_m;
      return {.group = first + owner,
              .first_row = shfl_idx(owner, first_row),
              .skipped = shfl_idx(owner, larger(own.begin - first_row, 0)),
              .rows = shfl_idx(owner, smaller(own.end - first_row, block_m))};
    }
    index -= shfl_idx(31, through_own);
  }
  return {};
}

}  // namespace MXKernels::detail::cuda
