// The store step of every GEMM kernel: adds up the parts of K in a fixed order, and writes C.
//
// Each quad of sums belongs to one part. The others send it theirs, to its team's inbox in shared
// memory. The quads of a team's warps are dealt out to the parts in turn, so that all get about as
// many. With three parts:
//
//   quad    0  1  2  3  4  5 ...      inbox of part 1  | quad 1 from 0, 1, 2 | quad 4 from ...
//   owner   0  1  2  0  1  2
#pragma once

#include "backends/cuda/tiling.hpp"
#include "output.hpp"
#include "ptx.hpp"
#include "schedule.hpp"

namespace MXKernels::detail::cuda {

// Whether each of two parts keeps every other quad in registers, which halves the inboxes.
MXKERNELS_INLINE constexpr bool exchanges_halves(const Tiling& tiling, bool has_simple_epilogue) {
  return tiling.parts() == 2 && has_simple_epilogue;
}

template <int Tokens>
class StoreStep {
 public:
  __device__ StoreStep(const Output& output, const Schedule& schedule, const Share& share,
                       const Tile& tile)
      : writer_(output, schedule, share, tile),
        output_(output),
        schedule_(schedule),
        tiling_(schedule.tiling),
        share_(share),
        part_(blockIdx.y * tiling_.teams + share.team),
        warp_(4 * share.slab + share.warp) {}

  // All threads of the cluster call this before they multiply, which hides its latencies.
  __device__ void prepare() {
    writer_.request_bias();
    if (tiling_.splits == 1) return;
    const int owned =
        keeps_halves() ? halves
                       : schedule_.by_parts.quotient(quads - 1 - first_owned() + tiling_.parts());
    expect_from_cluster(barrier(share_.team),
                        owned * (tiling_.parts() - tiling_.teams) * quad_bytes);
    if (schedule_.inbox_offset > 0) arrive_in_cluster();
  }

  // And this when they are done with the operands. With one part and a simple epilogue, it leaves
  // shared memory alone.
  __device__ void operator()(const float (&sums)[Tokens / 2]) const {
    const int parts = tiling_.parts();
    if (parts == 1 && output_.is_simple) {
#pragma unroll
      for (int j = 0; j < quads; ++j) writer_.write_simple(j, quad(sums, j));
      return;
    }

    wait_for_inboxes();
    if (keeps_halves()) return exchange_halves(sums);
    send_to_owners(sums);
    if (__builtin_expect(output_.is_simple, 1)) {
      gather<smaller((quads + 2) / 3, 2)>([&](int first, const auto& totals) {
#pragma unroll
        for (const float4& total : totals) {
          writer_.write_simple(first, total);
          first += parts;
        }
      });
    } else if (output_.matrix.type != ScalarType::f64) {
      gather<smaller((quads + 1) / 2, 4)>(
          [&](int first, const auto& totals) { writer_.write_any(first, parts, totals); });
    } else {
      gather<1>([&](int j, const auto& totals) { writer_.write_doubles(j, totals[0]); });
    }
  }

 private:
  static constexpr int quads = Tokens / strip_tokens;
  static constexpr int halves = (quads + 1) / 2;

  __device__ static float4 quad(const float (&sums)[Tokens / 2], int j) {
    if (j >= quads) return {};
    return {sums[4 * j], sums[4 * j + 1], sums[4 * j + 2], sums[4 * j + 3]};
  }

  __device__ bool keeps_halves() const { return exchanges_halves(tiling_, output_.is_simple); }

  __device__ SharedAddress inbox(int team) const {
    return share_.shared + schedule_.inbox_offset + team * schedule_.inbox_bytes;
  }

  // Of this warp's counterpart in a team.
  __device__ SharedAddress barrier(int team) const {
    return share_.shared + schedule_.barriers_offset + (team * 4 * tiling_.slabs + warp_) * 8;
  }

  __device__ int owner_of(int j) const {
    const int number = warp_ * quads + j;
    return number - schedule_.by_parts.quotient(number) * tiling_.parts();
  }

  __device__ int first_owned() const {
    const int distance = part_ - owner_of(0);
    return distance < 0 ? distance + tiling_.parts() : distance;
  }

  __device__ void wait_for_inboxes() const {
    const bool replace_operands = schedule_.inbox_offset == 0;
    if (tiling_.splits > 1) {
      if (replace_operands) arrive_in_cluster();
      wait_for_cluster();
    } else if (replace_operands) {
      __syncthreads();
    }
  }

  __device__ void wait_for_quads() const {
    if (tiling_.teams > 1) __syncthreads();
    if (tiling_.splits > 1) wait_for_bytes_from_cluster(barrier(share_.team));
  }

  __device__ void exchange_halves(const float (&sums)[Tokens / 2]) const {
    const int place = warp_ * halves * quad_bytes + threadIdx.x % 32 * 16;
    const auto given = [&](int i) {
      return bit_cast<uint4>(part_ == 0 ? quad(sums, 2 * i + 1) : quad(sums, 2 * i));
    };
    if (tiling_.splits > 1) {
      const SharedAddress to = in_block(1 - part_, inbox(0) + place);
      const SharedAddress their_barrier = in_block(1 - part_, barrier(0));
#pragma unroll
      for (int i = 0; i < halves; ++i) send_to_block(to + i * quad_bytes, given(i), their_barrier);
    } else {
#pragma unroll
      for (int i = 0; i < halves; ++i)
        store_shared(inbox(1 - part_) + place + i * quad_bytes, given(i));
    }
    wait_for_quads();
    float4 totals[halves];
#pragma unroll
    for (int i = 0; i < halves; ++i) {
      totals[i] = part_ == 0 ? quad(sums, 2 * i) : quad(sums, 2 * i + 1);
      add_to(totals[i], inbox(share_.team) + place + i * quad_bytes);
    }
#pragma unroll
    for (int i = 0; i < halves; ++i) writer_.write_simple(2 * i + part_, totals[i]);
  }

  // Lane j works out where quad j goes.
  __device__ void send_to_owners(const float (&sums)[Tokens / 2]) const {
    const int lane = threadIdx.x % 32;
    const int owner = owner_of(smaller(lane, quads - 1));
    const int split = schedule_.by_teams.quotient(owner);
    const int team = owner - split * tiling_.teams;
    SharedAddress place = inbox(team) + (warp_ * quads + lane - owner + part_) * quad_bytes;
    SharedAddress remote_barrier = 0;
    if (split != blockIdx.y) {
      place = in_block(split, place);
      remote_barrier = in_block(split, barrier(team));
    }
#pragma unroll
    for (int j = 0; j < quads; ++j) {
      const SharedAddress to = from_lane(j, place) + lane * 16;
      const SharedAddress their_barrier = from_lane(j, remote_barrier);
      if (their_barrier == 0) {
        store_shared(to, bit_cast<uint4>(quad(sums, j)));
      } else {
        send_to_block(to, bit_cast<uint4>(quad(sums, j)), their_barrier);
      }
    }
    wait_for_quads();
  }

  // `Quads` of the warp's quads at a time. Those beyond the last have no tokens, so the writer
  // drops them.
  template <int Quads, class Write>
  __device__ void gather(const Write& write) const {
    constexpr int parts_at_once = Quads > 2 ? 1 : 4;
    const int parts = tiling_.parts();
    const SharedAddress from =
        inbox(share_.team) + (warp_ * quads - part_) * quad_bytes + threadIdx.x % 32 * 16;
#pragma unroll 1
    for (int first = first_owned(); first < quads; first += Quads * parts) {
      float4 totals[Quads] = {};
#pragma unroll parts_at_once
      for (int part = 0; part < parts; ++part) {
#pragma unroll
        for (int q = 0; q < Quads; ++q) {
          const int j = first + q * parts < quads ? first + q * parts : first;
          add_to(totals[q], from + (j + part) * quad_bytes);
        }
      }
      write(first, totals);
    }
  }

  __device__ static void add_to(float4& total, SharedAddress from) {
    const auto part = bit_cast<float4>(load_shared(from));
    total = {total.x + part.x, total.y + part.y, total.z + part.z, total.w + part.w};
  }

  QuadWriter writer_;
  const Output& output_;
  const Schedule& schedule_;
  const Tiling& tiling_;
  const Share& share_;
  int part_;
  int warp_;  // in the team
};

}  // namespace MXKernels::detail::cuda
