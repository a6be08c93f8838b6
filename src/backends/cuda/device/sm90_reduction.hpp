// The split-K reduction: adds up the slices' accumulators in shared memory, in a fixed order.
//
// Each fragment has one slice as its owner. The other slices send theirs to the owner's reduction
// buffer. Fragments are dealt out to the slices in turn, so that all own about as many. With three
// slices:
//
//   fragment  0  1  2  3  4  5 ...      buffer of slice 1  | fragment 1 from 0, 1, 2 | 4 from ...
//   owner     0  1  2  0  1  2
#pragma once

#include "backends/cuda/sm90_tiling.hpp"
#include "sm90_ptx.hpp"
#include "sm90_schedule.hpp"

namespace MXKernels::detail::cuda {

// Fragment j of a lane's accumulators, or zeros if there is none.
template <int Count>
__device__ inline float4 fragment(const float (&accumulators)[Count], int j) {
  if (j >= Count / 4) return {};
  return {accumulators[4 * j], accumulators[4 * j + 1], accumulators[4 * j + 2],
          accumulators[4 * j + 3]};
}

// All threads of the cluster call `prepare`, and `wait_for_buffers` when they are done with the
// operands. Two slices then call `exchange_halves`; more call `send_to_owners` and `add_up`.
template <int BlockM>
class Reduction {
 public:
  static constexpr int fragments = BlockM / strip_rows;
  static constexpr int halves = (fragments + 1) / 2;

  __device__ Reduction(const Schedule& schedule, const WarpWork& work)
      : schedule_(schedule),
        tiling_(schedule.tiling),
        work_(work),
        slice_(blockIdx.y * tiling_.cta_slices + work.cta_slice),
        warp_(4 * work.warpgroup_tile + work.warp) {}

  __device__ int slice() const { return slice_; }

  __device__ void prepare() const {
    if (tiling_.cluster_size == 1) return;
    const int owned =
        tiling_.slices() == 2
            ? halves
            : schedule_.by_slices.quotient(fragments - 1 - first_owned() + tiling_.slices());
    mbarrier_init_expect_tx(barrier(work_.cta_slice),
                            owned * (tiling_.slices() - tiling_.cta_slices) * fragment_bytes);
    if (schedule_.reduction_offset > 0) barrier_cluster_arrive();
  }

  __device__ void wait_for_buffers() const {
    const bool replace_operands = schedule_.reduction_offset == 0;
    if (tiling_.cluster_size > 1) {
      if (replace_operands) barrier_cluster_arrive();
      barrier_cluster_wait();
    } else if (replace_operands) {
      __syncthreads();
    }
  }

  // Each of two slices keeps every other fragment in registers, which halves the buffers. The
  // total of fragment 2i + slice() replaces fragment i.
  __device__ void exchange_halves(float (&accumulators)[BlockM / 2]) const {
    const int place = warp_ * halves * fragment_bytes + threadIdx.x % 32 * 16;
    const auto given = [&](int i) {
      return bit_cast<uint4>(slice_ == 0 ? fragment(accumulators, 2 * i + 1)
                                         : fragment(accumulators, 2 * i));
    };
    if (tiling_.cluster_size > 1) {
      const SharedAddress to = mapa(1 - slice_, buffer(0) + place);
      const SharedAddress their_barrier = mapa(1 - slice_, barrier(0));
#pragma unroll
      for (int i = 0; i < halves; ++i)
        st_async_v4(to + i * fragment_bytes, given(i), their_barrier);
    } else {
#pragma unroll
      for (int i = 0; i < halves; ++i)
        st_shared_v4(buffer(1 - slice_) + place + i * fragment_bytes, given(i));
    }
    wait_for_fragments();
#pragma unroll
    for (int i = 0; i < halves; ++i) {
      float4 total =
          slice_ == 0 ? fragment(accumulators, 2 * i) : fragment(accumulators, 2 * i + 1);
      add_to(total, buffer(work_.cta_slice) + place + i * fragment_bytes);
      accumulators[4 * i] = total.x;
      accumulators[4 * i + 1] = total.y;
      accumulators[4 * i + 2] = total.z;
      accumulators[4 * i + 3] = total.w;
    }
  }

  // Lane j works out where fragment j goes.
  __device__ void send_to_owners(const float (&accumulators)[BlockM / 2]) const {
    const int lane = threadIdx.x % 32;
    const int owner = owner_of(smaller(lane, fragments - 1));
    const int rank = schedule_.by_cta_slices.quotient(owner);
    const int cta_slice = owner - rank * tiling_.cta_slices;
    SharedAddress place =
        buffer(cta_slice) + (warp_ * fragments + lane - owner + slice_) * fragment_bytes;
    SharedAddress remote_barrier = 0;
    if (rank != blockIdx.y) {
      place = mapa(rank, place);
      remote_barrier = mapa(rank, barrier(cta_slice));
    }
#pragma unroll
    for (int j = 0; j < fragments; ++j) {
      const SharedAddress to = shfl_idx(j, place) + lane * 16;
      const SharedAddress their_barrier = shfl_idx(j, remote_barrier);
      if (their_barrier == 0) {
        st_shared_v4(to, bit_cast<uint4>(fragment(accumulators, j)));
      } else {
        st_async_v4(to, bit_cast<uint4>(fragment(accumulators, j)), their_barrier);
      }
    }
    wait_for_fragments();
  }

  // After `send_to_owners`, the warp owns this fragment, and every `slices`-th one after it.
  __device__ int first_owned() const {
    const int distance = slice_ - owner_of(0);
    return distance < 0 ? distance + tiling_.slices() : distance;
  }

  // The totals of the warp's own fragments from `first` on. Those beyond the last mean nothing.
  template <int Count>
  __device__ void add_up(int first, float4 (&totals)[Count]) const {
    constexpr int slices_at_once = Count > 2 ? 1 : 4;
    const int slices = tiling_.slices();
    const SharedAddress from = buffer(work_.cta_slice) +
                               (warp_ * fragments - slice_) * fragment_bytes +
                               threadIdx.x % 32 * 16;
#pragma unroll
    for (float4& total : totals) total = {};
#pragma unroll slices_at_once
    for (int slice = 0; slice < slices; ++slice) {
#pragma unroll
      for (int q = 0; q < Count; ++q) {
        const int j = first + q * slices < fragments ? first + q * slices : first;
        add_to(totals[q], from + (j + slice) * fragment_bytes);
      }
    }
  }

 private:
  __device__ SharedAddress buffer(int cta_slice) const {
    return work_.shared + schedule_.reduction_offset + cta_slice * schedule_.reduction_bytes;
  }

  // The barrier of this warp's counterpart in a slice.
  __device__ SharedAddress barrier(int cta_slice) const {
    return work_.shared + schedule_.barriers_offset +
           (cta_slice * 4 * tiling_.warpgroup_tiles + warp_) * 8;
  }

  __device__ int owner_of(int j) const {
    const int number = warp_ * fragments + j;
    return number - schedule_.by_slices.quotient(number) * tiling_.slices();
  }

  __device__ void wait_for_fragments() const {
    if (tiling_.cta_slices > 1) __syncthreads();
    if (tiling_.cluster_size > 1) mbarrier_wait_cluster(barrier(work_.cta_slice));
  }

  __device__ static void add_to(float4& total, SharedAddress from) {
    const auto term = bit_cast<float4>(ld_shared_v4(from));
    total = {total.x + term.x, total.y + term.y, total.z + term.z, total.w + term.w};
  }

  const Schedule& schedule_;
  const Tiling& tiling_;
  const WarpWork& work_;
  int slice_;
  int warp_;  // in the slice
};

}  // namespace MXKernels::detail::cuda
