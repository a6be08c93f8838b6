// Which part of the product each warp works on. Small problems feel every instruction of this.
//
//   grid (tile of rows, split, tile of tokens), in clusters of all splits
//   thread block (128, slab, team)
#pragma once

#include <cstddef>

#include "backends/cuda/tiling.hpp"
#include "ptx.hpp"
#include "runtime.hpp"

namespace MXKernels::detail::cuda {

struct Share {
  SharedAddress shared;
  int team;
  int slab;
  int warpgroup;  // in the thread block
  int warp;       // in the warpgroup
  int first_token;
  int tokens;     // from the first to the end of A
  int first_row;  // of the warp's 16
  int first_block_step;
  int block_steps;
  int first_step;  // of the team's; either count may be 0 or less
  int steps;
};

struct Schedule {
  Schedule(const Tiling& chosen, Index m, Index n, Index k)
      : tiling(chosen),
        tokens(static_cast<int>(m)),
        rows(static_cast<int>(n)),
        steps(static_cast<int>(ceil_div(k, step_size))),
        block_steps(static_cast<int>(chosen.block_steps(k))),
        team_steps(static_cast<int>(chosen.team_steps(k))),
        weights_offset(chosen.weights_offset()),
        barriers_offset(chosen.barriers_offset()) {}

  // Over half of the shared memory, or thread blocks that start early would pile up on the
  // multiprocessors that fall idle first.
  LaunchShape launch_shape() const {
    return {
        .grid = dim3(ceil_div(rows, tiling.rows()), tiling.splits, ceil_div(tokens, tiling.tokens)),
        .block = dim3(warpgroup_threads, tiling.slabs, tiling.teams),
        .cluster_height = tiling.splits,
        .shared_bytes = larger(tiling.shared_bytes(), most_shared_bytes / 2 + 1024)};
  }

  template <int Tokens>
  __device__ Share share() const {
    extern __shared__ __align__(1024) std::byte memory[];  // the swizzle's period
    Share own;
    own.shared = warp_uniform(shared_address(memory));
    own.team = warp_uniform(threadIdx.z);
    own.slab = warp_uniform(threadIdx.y);
    own.warp = warp_uniform(threadIdx.x / 32);
    own.warpgroup = own.team * tiling.slabs + own.slab;
    own.first_token = blockIdx.z * Tokens;
    own.tokens = tokens - own.first_token;
    own.first_row = (blockIdx.x * tiling.slabs + own.slab) * slab_rows + own.warp * 16;
    own.first_block_step = blockIdx.y * block_steps;
    own.block_steps = smaller(block_steps, steps - own.first_block_step);
    own.first_step = own.first_block_step + own.team * team_steps;
    own.steps = smaller(team_steps, own.block_steps - own.team * team_steps);
    return own;
  }

  Tiling tiling;
  int tokens;
  int rows;
  int steps;
  int block_steps;
  int team_steps;
  int weights_offset;
  int barriers_offset;
};

}  // namespace MXKernels::detail::cuda
