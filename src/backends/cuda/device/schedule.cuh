// Which part of the product each warp works on.
//
//   grid (tile of C, split of K), in clusters of all splits; thread block (128, slab, team)
#pragma once

#include "backends/cuda/tiling.hpp"
#include "ptx.cuh"

namespace MXKernels::detail::cuda {

struct Share {
  Index first_token;
  Index first_row;  // of the warpgroup's slab
  int token_tile;
  int tokens;  // those of the tile that exist
  int first_step;
  int steps;
  int split;
  int team;
  int slab;
  int warp;  // in its warpgroup
};

class Schedule {
 public:
  Schedule(const Tiling& tiling, Index m, Index n, Index k)
      : m_(m),
        token_tiles_(static_cast<unsigned>(ceil_div(m, tiling.tokens))),
        row_tiles_(static_cast<unsigned>(ceil_div(n, tiling.rows()))),
        steps_(static_cast<int>(ceil_div(k, step_size))),
        steps_per_part_(steps_ / tiling.parts()),
        longer_parts_(steps_ % tiling.parts()) {}

  unsigned tiles() const { return token_tiles_ * row_tiles_; }
  __device__ int steps() const { return steps_; }

  __device__ Share share(const Tiling& tiling) const {
    Share share;
    share.split = static_cast<int>(blockIdx.y);
    share.team = warp_uniform(threadIdx.z);
    share.slab = warp_uniform(threadIdx.y);
    share.warp = warp_uniform(threadIdx.x / 32);

    // Tiles go down a band of tokens first, so those that run together share A and B in the L2.
    const unsigned band_start = blockIdx.x / (band * row_tiles_) * band;
    const unsigned in_band = blockIdx.x - band_start * row_tiles_;
    const unsigned height = smaller(token_tiles_ - band_start, unsigned{band});
    share.token_tile = static_cast<int>(band_start + in_band % height);
    share.first_token = Index{share.token_tile} * tiling.tokens;
    share.tokens = static_cast<int>(smaller<Index>(m_ - share.first_token, tiling.tokens));
    share.first_row = Index{in_band / height} * tiling.rows() + share.slab * slab_rows;

    const int part = share.team * tiling.splits + share.split;
    share.first_step = part * steps_per_part_ + smaller(part, longer_parts_);
    share.steps = steps_per_part_ + (part < longer_parts_ ? 1 : 0);
    return share;
  }

 private:
  static constexpr unsigned band = 8;

  Index m_;
  unsigned token_tiles_;
  unsigned row_tiles_;
  int steps_;
  int steps_per_part_;
  int longer_parts_;
};

}  // namespace MXKernels::detail::cuda
