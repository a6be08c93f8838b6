// The store step of every GEMM kernel: adds up the parts of K in a fixed order, and writes C.
//
// wgmma leaves the sums transposed and spread over teams and thread blocks. Each team lays its own
// out in shared memory as [token][row]. Then every thread of the cluster gathers four adjacent
// rows of a token from all of them.
#pragma once

#include "backends/cuda/access.hpp"
#include "backends/cuda/tiling.hpp"
#include "backends/epilogue.hpp"
#include "ptx.cuh"
#include "schedule.cuh"

namespace MXKernels::detail::cuda {

struct Output {
  explicit Output(const GemmProblem& problem)
      : matrix(problem.c),
        epilogue(problem.epilogue),
        wide(has_vectors_of(4, problem.c) && problem.c.type != ScalarType::f64 &&
             problem.epilogue.beta == 0),
        tokens_adjacent(problem.c.row_stride < problem.c.col_stride) {}

  DenseOutput matrix;
  Epilogue epilogue;
  bool wide;
  bool tokens_adjacent;
};

// Columns `col` to `col + 3` of a row of C, as far as they exist.
__device__ inline void store_four(const Output& out, Index row, Index col, float4 sums) {
  const DenseOutput& c = out.matrix;
  if (out.wide && col + 4 <= c.cols) {
    const float alpha = out.epilogue.alpha;
    const float4 values{alpha * sums.x, alpha * sums.y, alpha * sums.z, alpha * sums.w};
    const Index at = row * c.row_stride + col;
    if (c.type == ScalarType::bf16) {
      *reinterpret_cast<uint2*>(static_cast<bfloat16*>(c.data) + at) = {
          round_to_pair(values.x, values.y), round_to_pair(values.z, values.w)};
    } else {
      *reinterpret_cast<float4*>(static_cast<float*>(c.data) + at) = values;
    }
    return;
  }
#pragma unroll 1
  for (const Index end = smaller(col + 4, c.cols); col < end; ++col) {
    store_result(out.epilogue, c, row, col, sums.x);
    sums = {sums.y, sums.z, sums.w, 0};
  }
}

__device__ inline void add_to(float4& total, const float4& part) {
  total = {total.x + part.x, total.y + part.y, total.z + part.z, total.w + part.w};
}

// Four loads are in flight at a time, since each may cross the cluster.
__device__ inline float4 gather_sums(const Tiling& tiling, SharedAddress place, int team_bytes) {
  if (tiling.parts() == 1) return bit_cast<float4>(load_shared(place));
  float4 total{};
  int split = 0;
  int team = 0;
#pragma unroll 1
  while (split < tiling.splits) {
    float4 parts[4] = {};
#pragma unroll
    for (float4& part : parts) {
      if (split < tiling.splits) part = load_from_block(split, place + team * team_bytes);
      if (++team == tiling.teams) {
        team = 0;
        ++split;
      }
    }
#pragma unroll
    for (const float4& part : parts) add_to(total, part);
  }
  return total;
}

// All threads of the cluster call this, when they are done with the operands in `shared`.
template <int Tokens>
__device__ inline void store_sums(const float (&sums)[Tokens / 2], const Output& out,
                                  const Tiling& tiling, const Share& share, SharedAddress shared) {
  const int lane = threadIdx.x % 32;
  const int token_bytes = tiling.sums_pitch() * 4;
  const int team_bytes = Tokens * token_bytes;
  const SharedAddress slab = shared + share.slab * slab_rows * 4;

  __syncthreads();
  const SharedAddress own = slab + share.team * team_bytes + 2 * (lane % 4) * token_bytes +
                            (share.warp * 16 + lane / 4) * 4;
#pragma unroll
  for (int i = 0; i < Tokens / 2; ++i) {
    store_shared_word(own + (i / 4 * 8 + i % 2) * token_bytes + (i / 2 % 2) * 8 * 4,
                      __float_as_uint(sums[i]));
  }
  if (tiling.splits > 1) {
    sync_cluster();
  } else {
    __syncthreads();
  }

  // Lanes follow C's contiguous direction.
  constexpr unsigned fours = slab_rows / 4;
  const unsigned first = ((share.team * 4 + share.warp) * tiling.splits + share.split) * 32 + lane;
#pragma unroll 1
  for (unsigned i = first; i < Tokens * fours; i += tiling.parts() * warpgroup_threads) {
    const int token = out.tokens_adjacent ? i % Tokens : i / fours;
    const int row = 4 * (out.tokens_adjacent ? i / Tokens : i % fours);
    if (token >= share.tokens) continue;
    store_four(out, share.first_token + token, share.first_row + row,
               gather_sums(tiling, slab + token * token_bytes + row * 4, team_bytes));
  }
  // A thread block's shared memory must outlive the others' reads.
  if (tiling.splits > 1) meet_cluster();
}

}  // namespace MXKernels::detail::cuda
