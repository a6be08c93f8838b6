// Which part of the product each warp works on. Small problems feel every instruction of this.
//
//   grid (tile of rows, split, tile of tokens), in clusters of all splits
//   thread block (128, slab, team)
//
// A persistent grid has only the first dimension, and strides through the tiles, rows first.
#pragma once

#include <cstddef>

#include "backends/cuda/batch.hpp"
#include "backends/cuda/tiling.hpp"
#include "ptx.hpp"
#include "runtime.hpp"

namespace MXKernels::detail::cuda {

// A tile of C. Only its tokens from `skipped` up to `tokens` are the group's.
struct Tile {
  int row_tile;
  int group;
  int first_token;
  int skipped;  // fewer than a strip
  int tokens;   // 0 or less if there is no such tile
};

// Every warp counts the tiles of 32 groups at a time, until it has passed its thread block's. This
// is out of line because a plain product would feel the jump over it.
__device__ __noinline__ inline Tile tile_in_groups(Batch batch, int width) {
  const int lane = threadIdx.x % 32;
  const auto groups = static_cast<int>(batch.groups.count);
  int index = blockIdx.z;
#pragma unroll 1
  for (int first = 0; first < groups; first += 32) {
    const Batch::Tiles own = batch.tiles_of(smaller(first + lane, groups - 1), width);
    const int through_own = sum_through_lane(first + lane < groups ? own.count : 0);
    const int owner = __popc(__ballot_sync(~0U, through_own <= index));
    if (owner < 32) {
      const int first_token = own.first_token + (index - through_own + own.count) * width;
      return {.group = first + owner,
              .first_token = from_lane(owner, first_token),
              .skipped = from_lane(owner, larger(own.begin - first_token, 0)),
              .tokens = from_lane(owner, smaller(own.end - first_token, width))};
    }
    index -= from_lane(31, through_own);
  }
  return {};
}

// A warp's part of any tile.
struct Share {
  SharedAddress shared;
  int team;
  int slab;
  int warpgroup;  // in the thread block
  int warp;       // in the warpgroup
  int first_block_step;
  int block_steps;
  int first_step;  // of the team's; either count may be 0 or less
  int steps;
};

// Divides numbers below 1024 by one of at most 32, with a multiplication.
struct SmallDivisor {
  explicit SmallDivisor(int divisor) : inverse(ceil_div(1 << 16, divisor)) {}
  __device__ int quotient(int dividend) const { return dividend * inverse >> 16; }
  int inverse;
};

struct Schedule {
  Schedule(const Tiling& chosen, const Batch& launched, Index n, Index k, bool keeps_halves)
      : rows(static_cast<int>(n)),
        tokens(launched.count),
        has_groups(launched.groups.count > 0),
        steps(static_cast<int>(ceil_div(k, step_size))),
        block_steps(static_cast<int>(chosen.block_steps(k))),
        team_steps(static_cast<int>(chosen.team_steps(k))),
        weights_offset(chosen.weights_offset()),
        tiling(chosen),
        row_tiles(static_cast<int>(ceil_div(n, chosen.rows()))),
        inbox_bytes(keeps_halves ? 4 * chosen.slabs * ceil_div(chosen.tokens, 16) * quad_bytes
                                 : chosen.inbox_bytes()),
        inbox_offset(chosen.parts() > 1 && chosen.operand_bytes() + chosen.teams * inbox_bytes +
                                                   chosen.barrier_bytes() <=
                                               most_shared_bytes
                         ? chosen.operand_bytes()
                         : 0),
        barriers_offset(larger(chosen.operand_bytes(), inbox_offset + chosen.teams * inbox_bytes)),
        by_parts(chosen.parts()),
        by_teams(chosen.teams),
        batch(launched) {}

  // Unpaired thread blocks take too much shared memory for two, or those that start early would
  // pile up on the multiprocessors that fall idle first.
  LaunchShape launch_shape(int processors) const {
    const Index token_tiles = batch.most_tiles(tiling.tokens);
    const bool is_paired = tiling.residency == Residency::paired;
    return {.grid = tiling.residency == Residency::persistent
                        ? dim3(smaller<Index>(row_tiles * token_tiles, processors))
                        : dim3(row_tiles, tiling.splits, token_tiles),
            .block = dim3(warpgroup_threads, tiling.slabs, tiling.teams),
            .cluster_height = tiling.splits,
            .shared_bytes = larger(barriers_offset + tiling.barrier_bytes(),
                                   is_paired ? 0 : most_paired_shared_bytes + 1024)};
  }

  __device__ Share share() const {
    extern __shared__ __align__(1024) std::byte memory[];  // the swizzle's period
    Share own;
    own.shared = warp_uniform(shared_address(memory));
    own.team = warp_uniform(threadIdx.z);
    own.slab = warp_uniform(threadIdx.y);
    own.warp = warp_uniform(threadIdx.x / 32);
    own.warpgroup = own.team * tiling.slabs + own.slab;
    own.first_block_step = blockIdx.y * block_steps;
    own.block_steps = smaller(block_steps, steps - own.first_block_step);
    own.first_step = own.first_block_step + own.team * team_steps;
    own.steps = smaller(team_steps, own.block_steps - own.team * team_steps);
    return own;
  }

  __device__ SharedAddress ring_barriers(const Share& share) const {
    return share.shared + barriers_offset + tiling.inbox_barrier_bytes();
  }

  // Of the warp's 16 columns of the product, and of their rows of B.
  __device__ int first_col(const Share& share, const Tile& tile) const {
    return (tile.row_tile * tiling.slabs + share.slab) * slab_rows + share.warp * 16;
  }
  __device__ int first_row(const Share& share, const Tile& tile) const {
    return tile.group * rows + first_col(share, tile);
  }

  // The thread block's own, in a plain product.
  template <int Tokens>
  __device__ Tile plain_tile() const {
    return plain_tile<Tokens>(blockIdx.x, blockIdx.z * Tokens);
  }

  // The same with groups. It reads the offsets.
  template <int Tokens>
  __device__ Tile grouped_tile() const {
    const Tile found = tile_in_groups(batch, Tokens);
    return {.row_tile = static_cast<int>(blockIdx.x),
            .group = warp_uniform(found.group),
            .first_token = warp_uniform(found.first_token),
            .skipped = found.skipped,
            .tokens = warp_uniform(found.tokens)};
  }

  // In a persistent grid.
  template <int Tokens>
  __device__ Tile tile_after(const Tile& tile, int distance) const {
    int row_tile = tile.row_tile + distance;
    int first_token = tile.first_token;
#pragma unroll 1
    for (; row_tile >= row_tiles; row_tile -= row_tiles) first_token += Tokens;
    return plain_tile<Tokens>(row_tile, first_token);
  }

  int rows;  // of one group
  // These two repeat the batch, so that a plain product never reads its cache line.
  int tokens;
  bool has_groups;
  int steps;
  int block_steps;
  int team_steps;
  int weights_offset;
  Tiling tiling;
  int row_tiles;
  int inbox_bytes;
  int inbox_offset;
  int barriers_offset;
  SmallDivisor by_parts;
  SmallDivisor by_teams;
  Batch batch;

 private:
  template <int Tokens>
  __device__ Tile plain_tile(int row_tile, int first_token) const {
    return {.row_tile = row_tile,
            .first_token = first_token,
            .tokens = smaller(tokens - first_token, Tokens)};
  }
};

}  // namespace MXKernels::detail::cuda
