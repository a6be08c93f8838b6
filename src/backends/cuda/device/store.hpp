// The store step of every GEMM kernel: adds up the parts of K in a fixed order, and writes C.
//
// A lane's sums come in quads, one for every 8 tokens: two adjacent rows of B by two adjacent
// tokens. If K was divided, all parts put their quads in shared memory. Then quad j is gathered
// from the whole cluster, and stored, by the same lane of part j % parts.
#pragma once

#include "backends/cuda/access.hpp"
#include "backends/cuda/tiling.hpp"
#include "backends/epilogue.hpp"
#include "ptx.hpp"
#include "schedule.hpp"

namespace MXKernels::detail::cuda {

struct Output {
  explicit Output(const GemmProblem& problem)
      : matrix(problem.c),
        epilogue(problem.epilogue),
        takes_pairs(problem.c.type == ScalarType::bf16 && has_vectors_of(2, problem.c) &&
                    problem.n() % 2 == 0 && problem.epilogue.beta == 0) {}

  DenseOutput matrix;
  Epilogue epilogue;
  bool takes_pairs;  // of bfloat16, as aligned words
};

template <int Tokens>
class StoreStep {
 public:
  __device__ StoreStep(const Output& output, const Tiling& tiling, const Share& share)
      : output_(output), tiling_(tiling), part_(blockIdx.y * tiling.teams + share.team) {
    const unsigned lane = threadIdx.x % 32;
    token_ = share.first_token + lane % 4 * 2;
    col_ = share.first_row + lane / 4 * 2;
    tokens_ = col_ < output.matrix.cols ? share.tokens - static_cast<int>(lane % 4 * 2) : 0;
    pairs_ = static_cast<bfloat16*>(output.matrix.data) + token_ * output.matrix.row_stride + col_;
    place_ = share.shared + share.slab * slab_bytes + threadIdx.x * 16;
    team_bytes_ = tiling.slabs * slab_bytes;
    own_place_ = place_ + share.team * team_bytes_;
    settle(pairs_);
  }

  // All threads of the cluster call this, when they are done with the operands in shared memory.
  __device__ void operator()(const float (&sums)[Tokens / 2]) const {
    const auto quad = [&](int j) {
      return float4{sums[4 * j], sums[4 * j + 1], sums[4 * j + 2], sums[4 * j + 3]};
    };
    const int parts = tiling_.parts();
    if (parts == 1 && output_.takes_pairs) {
#pragma unroll
      for (int j = 0; j < quads; ++j) store_pairs(j, quad(j));
      return;
    }

    __syncthreads();
#pragma unroll
    for (int j = 0; j < quads; ++j)
      store_shared(own_place_ + j * quad_bytes, bit_cast<uint4>(quad(j)));
    if (tiling_.splits > 1) {
      sync_cluster();
    } else {
      __syncthreads();
    }

    const auto as_pairs = [&](int j, const float4& total) { store_pairs(j, total); };
    if (!output_.takes_pairs) {
      gather<1, 4>([&](int j, const float4& total) { store_values(j, total); });
    } else if (parts == 2) {
      gather<smaller((quads + 1) / 2, 4), 2>(as_pairs);
    } else {
      gather<smaller((quads + 2) / 3, 2), 4>(as_pairs);
    }
    // A thread block's shared memory must outlive the others' reads.
    if (tiling_.splits > 1) meet_cluster();
  }

 private:
  static constexpr int quads = Tokens / 8;
  static constexpr int quad_bytes = warpgroup_threads * 16;
  static constexpr int slab_bytes = quads * quad_bytes;

  // The loads of `Quads` quads from `Parts` parts are in flight together.
  template <int Quads, int Parts, class Store>
  __device__ void gather(const Store& store) const {
    const int parts = tiling_.parts();
#pragma unroll 1
    for (int first = part_; first < quads; first += Quads * parts) {
      float4 totals[Quads] = {};
      int split = 0;
      int team = 0;
#pragma unroll 1
      do {
        float4 loaded[Parts][Quads] = {};
#pragma unroll
        for (int p = 0; p < Parts; ++p) {
          const SharedAddress from = in_block(split, place_ + team * team_bytes_);
#pragma unroll
          for (int q = 0; q < Quads; ++q) {
            const int j = first + q * parts;
            if (split < tiling_.splits && j < quads)
              loaded[p][q] = load_from_cluster(from + j * quad_bytes);
          }
          team = team + 1 < tiling_.teams ? team + 1 : 0;
          split += team == 0 ? 1 : 0;
        }
#pragma unroll
        for (int i = 0; i < Parts * Quads; ++i)
          add_to(totals[i % Quads], loaded[i / Quads][i % Quads]);
      } while (split < tiling_.splits);
#pragma unroll
      for (int q = 0; q < Quads; ++q) {
        if (first + q * parts < quads) store(first + q * parts, totals[q]);
      }
    }
  }

  __device__ static void add_to(float4& total, const float4& part) {
    total = {total.x + part.x, total.y + part.y, total.z + part.z, total.w + part.w};
  }

  __device__ void store_pairs(int j, const float4& quad) const {
    const float alpha = output_.epilogue.alpha;
    const Word pairs[] = {round_to_pair(alpha * quad.x, alpha * quad.z),
                          round_to_pair(alpha * quad.y, alpha * quad.w)};
#pragma unroll
    for (int e = 0; e < 2; ++e) {
      bfloat16* to = pairs_ + (8 * j + e) * output_.matrix.row_stride;
      if (8 * j + e < tokens_) *reinterpret_cast<Word*>(to) = pairs[e];
    }
  }

  __device__ void store_values(int j, const float4& quad) const {
    const float values[] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int token = 8 * j + i % 2;
      if (token < tokens_ && col_ + i / 2 < output_.matrix.cols) {
        store_result(output_.epilogue, output_.matrix, token_ + token, col_ + i / 2, values[i]);
      }
    }
  }

  const Output& output_;
  const Tiling& tiling_;
  int part_;
  int token_;
  int col_;
  int tokens_;  // from token_ to the end of C
  bfloat16* pairs_;
  SharedAddress place_;  // in the first team's sums
  SharedAddress own_place_;
  int team_bytes_;
};

}  // namespace MXKernels::detail::cuda
