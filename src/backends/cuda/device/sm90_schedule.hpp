// Which part of the product each warp works on. Small problems feel every instruction of this.
//
//   grid (tile along N, rank in the cluster, tile along M)
//   thread block (128, warpgroup tile, split-K slice)
//
// A persistent grid has only the first dimension, and strides through the tiles, N first.
#pragma once

#include <cstddef>

#include "backends/cuda/sm90_batch.hpp"
#include "backends/cuda/sm90_tiling.hpp"
#include "sm90_ptx.hpp"
#include "sm90_runtime.hpp"
#include "tile.hpp"

namespace MXKernels::detail::cuda {

// The number of a tile along N and along M. It starts as the thread block's own.
struct TileIndex {
  __device__ TileIndex() : n(blockIdx.x), m(blockIdx.z) {}
  int n;
  int m;
};

// A warp's part of any tile.
struct WarpWork {
  SharedAddress shared;
  int cta_slice;
  int warpgroup_tile;
  int warpgroup;  // in the thread block
  int warp;       // in the warpgroup
  int first_cta_step;
  int cta_steps;
  int first_step;  // of the slice's; either count may be 0 or less
  int steps;
};

// Divides numbers below 1024 by one of at most 32, with a multiplication.
struct SmallDivisor {
  explicit SmallDivisor(int divisor) : inverse(ceil_div(1 << 16, divisor)) {}
  __device__ int quotient(int dividend) const { return dividend * inverse >> 16; }
  int inverse;
};

struct Schedule {
  Schedule(const Tiling& chosen, const Batch& launched, Index cols, Index k)
      : n(static_cast<int>(cols)),
        m(launched.count),
        has_groups(launched.groups.count > 0),
        steps(static_cast<int>(ceil_div(k, step_size))),
        cta_steps(static_cast<int>(chosen.cta_steps(k))),
        slice_steps(static_cast<int>(chosen.slice_steps(k))),
        weights_offset(chosen.weights_offset()),
        tiling(chosen),
        n_tiles(static_cast<int>(ceil_div(cols, chosen.block_n()))),
        m_tiles(static_cast<int>(launched.max_tiles(chosen.block_m))),
        reduction_bytes(chosen.reduction_bytes()),
        reduction_offset(chosen.slices() > 1 && chosen.operand_bytes() +
                                                        chosen.cta_slices * reduction_bytes +
                                                        chosen.barrier_bytes() <=
                                                    max_shared_bytes
                             ? chosen.operand_bytes()
                             : 0),
        barriers_offset(
            larger(chosen.operand_bytes(), reduction_offset + chosen.cta_slices * reduction_bytes)),
        by_slices(chosen.slices()),
        by_cta_slices(chosen.cta_slices),
        batch(launched) {}

  // Unpaired thread blocks take too much shared memory for two, or those that start early would
  // pile up on the multiprocessors that fall idle first.
  LaunchShape launch_shape(int processors) const {
    const bool is_paired = tiling.residency == Residency::paired;
    return {.grid = tiling.residency == Residency::persistent
                        ? dim3(smaller<Index>(Index{n_tiles} * m_tiles, processors))
                        : dim3(n_tiles, tiling.cluster_size, m_tiles),
            .block = dim3(warpgroup_threads, tiling.warpgroup_tiles, tiling.cta_slices),
            .cluster_size = tiling.cluster_size,
            .shared_bytes = larger(barriers_offset + tiling.barrier_bytes(),
                                   is_paired ? 0 : max_paired_shared_bytes + 1024)};
  }

  __device__ WarpWork warp_work() const {
    extern __shared__ __align__(1024) std::byte memory[];  // the swizzle's period
    WarpWork own;
    own.shared = warp_uniform(cvta_shared(memory));
    own.cta_slice = warp_uniform(threadIdx.z);
    own.warpgroup_tile = warp_uniform(threadIdx.y);
    own.warp = warp_uniform(threadIdx.x / 32);
    own.warpgroup = own.cta_slice * tiling.warpgroup_tiles + own.warpgroup_tile;
    own.first_cta_step = blockIdx.y * cta_steps;
    own.cta_steps = smaller(cta_steps, steps - own.first_cta_step);
    own.first_step = own.first_cta_step + own.cta_slice * slice_steps;
    own.steps = smaller(slice_steps, own.cta_steps - own.cta_slice * slice_steps);
    return own;
  }

  __device__ SharedAddress ring_barriers(const WarpWork& work) const {
    return work.shared + barriers_offset + tiling.reduction_barrier_bytes();
  }

  // The first of the warp's 16 columns of the product, and its row of B.
  __device__ int first_col(const WarpWork& work, const Tile& tile) const {
    return (tile.n_tile * tiling.warpgroup_tiles + work.warpgroup_tile) * warpgroup_tile_n +
           work.warp * 16;
  }
  __device__ int first_b_row(const WarpWork& work, const Tile& tile) const {
    return tile.group * n + first_col(work, tile);
  }

  template <int BlockM>
  __device__ Tile plain_tile(const TileIndex& index) const {
    const int first_row = index.m * BlockM;
    return {.n_tile = index.n, .first_row = first_row, .rows = smaller(m - first_row, BlockM)};
  }

  // This reads the offsets.
  template <int BlockM>
  __device__ Tile grouped_tile(const TileIndex& index) const {
    const Tile found = tile_in_groups(batch, BlockM, index.m);
    return {.n_tile = index.n,
            .group = warp_uniform(found.group),
            .first_row = warp_uniform(found.first_row),
            .skipped = found.skipped,
            .rows = warp_uniform(found.rows)};
  }

  // Moves so many tiles on in a persistent grid.
  __device__ void advance(TileIndex& index, int distance) const {
#pragma unroll 1
    for (index.n += distance; index.n >= n_tiles; index.n -= n_tiles) ++index.m;
  }

  int n;  // of one group
  // These two repeat the batch, so that a plain product never reads its cache line.
  int m;
  bool has_groups;
  int steps;
  int cta_steps;
  int slice_steps;
  int weights_offset;
  Tiling tiling;
  int n_tiles;
  int m_tiles;  // with groups, at most
  int reduction_bytes;
  int reduction_offset;
  int barriers_offset;
  SmallDivisor by_slices;
  SmallDivisor by_cta_slices;
  Batch batch;
};

}  // namespace MXKernels::detail::cuda
