// The store step of every GEMM kernel: adds up the parts of K in a fixed order, and writes C.
//
// If K was divided, the parts pass their quads of sums through shared memory. Quad j is gathered
// from the whole cluster, and written, by the same lane of part j % parts.
#pragma once

#include "backends/cuda/tiling.hpp"
#include "output.hpp"
#include "ptx.hpp"
#include "schedule.hpp"

namespace MXKernels::detail::cuda {

template <int Tokens>
class StoreStep {
 public:
  __device__ StoreStep(const Output& output, const Schedule& schedule, const Share& share,
                       const Tile& tile)
      : writer_(output, schedule, share, tile),
        output_(output),
        tiling_(schedule.tiling),
        part_(blockIdx.y * tiling_.teams + share.team),
        place_(share.shared + share.slab * slab_bytes + threadIdx.x * 16),
        team_bytes_(tiling_.slabs * slab_bytes),
        own_place_(place_ + share.team * team_bytes_) {}

  __device__ void request_bias() { writer_.request_bias(); }

  // All threads of the cluster call this, when they are done with the operands in shared memory.
  // With one part and a simple epilogue, it leaves shared memory alone.
  __device__ void operator()(const float (&sums)[Tokens / 2]) const {
    const int parts = tiling_.parts();
    if (parts == 1 && output_.is_simple) {
#pragma unroll
      for (int j = 0; j < quads; ++j) writer_.write_simple(j, quad(sums, j));
      return;
    }

    __syncthreads();
    if (parts == 2 && output_.is_simple) {
      exchange_halves(sums);
    } else {
#pragma unroll
      for (int j = 0; j < quads; ++j) put(j, quad(sums, j));
      sync_parts();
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
    // A thread block's shared memory must outlive the others' reads.
    if (tiling_.splits > 1) meet_cluster();
  }

 private:
  static constexpr int quads = Tokens / 8;
  static constexpr int quad_bytes = warpgroup_threads * 16;
  static constexpr int slab_bytes = quads * quad_bytes;

  __device__ static float4 quad(const float (&sums)[Tokens / 2], int j) {
    if (j >= quads) return {};
    return {sums[4 * j], sums[4 * j + 1], sums[4 * j + 2], sums[4 * j + 3]};
  }

  __device__ void put(int j, const float4& value) const {
    store_shared(own_place_ + j * quad_bytes, bit_cast<uint4>(value));
  }

  __device__ void sync_parts() const {
    if (tiling_.splits > 1) {
      sync_cluster();
    } else {
      __syncthreads();
    }
  }

  // Each of two parts keeps its own quads in registers.
  __device__ void exchange_halves(const float (&sums)[Tokens / 2]) const {
    constexpr int count = (quads + 1) / 2;
    float4 totals[count];
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const float4 even = quad(sums, 2 * i);
      const float4 odd = quad(sums, 2 * i + 1);
      put(i, part_ == 0 ? odd : even);
      totals[i] = part_ == 0 ? even : odd;
    }
    sync_parts();
    const int other = 1 - part_;
    const SharedAddress from =
        tiling_.splits > 1 ? in_block(other, place_) : in_block(0, place_ + other * team_bytes_);
#pragma unroll
    for (int i = 0; i < count; ++i) add_to(totals[i], load_from_cluster(from + i * quad_bytes));
#pragma unroll
    for (int i = 0; i < count; ++i) writer_.write_simple(2 * i + part_, totals[i]);
  }

  // The loads of `Quads` quads from four parts are in flight together. Quads beyond the last
  // have no tokens, so the writer drops them.
  template <int Quads, class Write>
  __device__ void gather(const Write& write) const {
    constexpr int at_once = 4;
    const int parts = tiling_.parts();
#pragma unroll 1
    for (int first = part_; first < quads; first += Quads * parts) {
      float4 totals[Quads] = {};
      int split = 0;
      int team = 0;
#pragma unroll 1
      do {
        float4 loaded[at_once][Quads] = {};
#pragma unroll
        for (auto& part : loaded) {
          const SharedAddress from = in_block(split, place_ + team * team_bytes_);
#pragma unroll
          for (int q = 0; q < Quads; ++q) {
            const int j = first + q * parts;
            if (split < tiling_.splits && j < quads)
              part[q] = load_from_cluster(from + j * quad_bytes);
          }
          team = team + 1 < tiling_.teams ? team + 1 : 0;
          split += team == 0 ? 1 : 0;
        }
#pragma unroll
        for (int i = 0; i < at_once * Quads; ++i)
          add_to(totals[i % Quads], loaded[i / Quads][i % Quads]);
      } while (split < tiling_.splits);
      write(first, totals);
    }
  }

  __device__ static void add_to(float4& total, const float4& part) {
    total = {total.x + part.x, total.y + part.y, total.z + part.z, total.w + part.w};
  }

  QuadWriter writer_;
  const Output& output_;
  const Tiling& tiling_;
  int part_;
  SharedAddress place_;  // in the first team's sums
  int team_bytes_;
  SharedAddress own_place_;
};

}  // namespace MXKernels::detail::cuda
