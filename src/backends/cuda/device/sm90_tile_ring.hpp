// Streams a split-K slice's tiles of A from the workspace to shared memory, with bulk copies.
//
// The last warp to finish with a stage refills it, so none waits for another. A warp set aside for
// that would cost the others a quarter of their registers.
#pragma once

#include <cstddef>

#include "sm90_schedule.hpp"
#include "sm90_wgmma.hpp"

namespace MXKernels::detail::cuda {

template <int BlockM, int RowBytes>
class TileRing {
 public:
  // All threads make their rings together. The slices' barriers lie from `barriers` on.
  __device__ TileRing(const std::byte* staged, int staged_rows, const Tiling& tiling,
                      const WarpWork& work, SharedAddress barriers)
      : step_bytes_(staged_rows * RowBytes),
        staged_(staged + Index{work.first_step} * step_bytes_),
        stages_(tiling.stages),
        steps_(work.steps),
        warps_(4 * tiling.warpgroup_tiles),
        leads_(work.warpgroup_tile == 0 && work.warp == 0),
        tiles_(work.shared + work.cta_slice * stages_ * stage_bytes),
        first_tile_(tile_address(tiles_)),
        barriers_(barriers + work.cta_slice * stages_ * stage_barrier_bytes) {
    if (leads_ && threadIdx.x < stages_) {
      mbarrier_init(barrier(threadIdx.x));
      st_shared_b32(counter(threadIdx.x), 0);
      fence_proxy_async();
    }
    __syncthreads();
  }

  __device__ void start(const Tile& tile) const {
    if (!leads_) return;
#pragma unroll 1
    for (int step = 0; step < smaller(stages_, steps_); ++step)
      request(tile.first_row, tile.rows, step, step);
  }

  __device__ TileAddress take() const {
    mbarrier_wait_parity(barrier(stage_), parity_);
    return first_tile_ + stage_ * (stage_bytes / 16);
  }

  // Call once in every step, when the step before it is done. It runs on into the next tile of C.
  __device__ void advance(int step, const Tile& tile, const Tile& next) {
    const int ahead = step - 1 + stages_;
    const bool is_own = ahead < steps_;
    if (has_advanced_ && (is_own || next.rows > 0)) {
      const int freed = (stage_ > 0 ? stage_ : stages_) - 1;
      const bool is_last =
          threadIdx.x % 32 == 0 && atom_shared_inc(counter(freed), warps_) == warps_ - 1;
      if (__any_sync(~0U, is_last)) {
        request(is_own ? tile.first_row : next.first_row, is_own ? tile.rows : next.rows,
                is_own ? ahead : ahead - steps_, freed);
      }
    }
    has_advanced_ = true;
    if (++stage_ == stages_) {
      stage_ = 0;
      parity_ ^= 1;
    }
  }

 private:
  static constexpr int stage_bytes = BlockM * RowBytes;

  __device__ SharedAddress barrier(int stage) const {
    return barriers_ + stage * stage_barrier_bytes;
  }
  __device__ SharedAddress counter(int stage) const { return barrier(stage) + 8; }

  // The rest of the stage keeps what it held, which reaches only rows that are never stored.
  __device__ void request(int first_row, int rows, int step, int stage) const {
    const std::byte* from = staged_ + Index{step} * step_bytes_ + first_row * RowBytes;
    const int bytes = ((rows + strip_rows - 1) & -strip_rows) * RowBytes;
    cp_async_bulk(tiles_ + stage * stage_bytes, from, bytes, barrier(stage));
  }

  int step_bytes_;
  const std::byte* staged_;  // at the slice's first step
  int stages_;
  int steps_;
  int warps_;
  bool leads_;
  SharedAddress tiles_;
  TileAddress first_tile_;
  SharedAddress barriers_;
  int stage_ = 0;
  Word parity_ = 0;
  bool has_advanced_ = false;
};

}  // namespace MXKernels::detail::cuda
