// The staged GEMM's first launch: any A, to tiles in the workspace. Each warp makes one strip of
// 8 tokens by one step in shared memory, and writes out its two contiguous halves.
#include "device/activations.cuh"
#include "device/runtime.cuh"
#include "format/packed_blocks.hpp"
#include "launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

constexpr int warps = 4;

struct Staging {
  std::byte* tiles;
  Index first_token;
  unsigned strips;  // in one step
  unsigned steps;
  int tile_tokens;
  bool tokens_adjacent;  // in A's memory, and so for neighbouring warps
};

__device__ void make_strip(const Activations& a, Index first_token, int step, SharedAddress strip) {
  const StripLane lane(strip_tokens);
  lane.request<4>(a, first_token, step, strip);
  close_copy_group();
  wait_for_copy_groups<0>();
  lane.convert(a, strip);
}

__device__ void make_strip(const PackedInput& a, Index first_token, int step, SharedAddress strip) {
  const StripLane lane(strip_tokens);
  const Index row = first_token + lane.token();
  // Each of a token's four lanes reads one block, and then takes its own word of all four.
  const Index block = Index{step} * step_blocks + lane.word();
  const Block own = row < a.rows && block < blocks_in(a.cols) ? load_block(a, row, block) : Block{};
  uint4 blocks[4];
#pragma unroll
  for (int t = 0; t < 4; ++t) {
    Word codes = 0;
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      const Word offered = __shfl_sync(~0U, own.codes.words[word], t, 4);
      if (word == lane.word()) codes = offered;
    }
    const Word factor = scale_factor(__shfl_sync(~0U, Word{own.scale}, t, 4));
    Word pairs[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) pairs[i] = scaled_pair(standard_pair_in(codes, i), factor);
    blocks[t] = {low_halves(pairs[0], pairs[1]), low_halves(pairs[2], pairs[3]),
                 high_halves(pairs[0], pairs[1]), high_halves(pairs[2], pairs[3])};
  }
  lane.store_chunks(blocks, strip);
}

template <class Source>
__global__ void __launch_bounds__(warps * 32)
    hopper_bf16_stage(const __grid_constant__ Source a, const __grid_constant__ Staging staging) {
  __shared__ uint4 strips[warps][tile_bytes(strip_tokens) / sizeof(uint4)];
  const unsigned warp = threadIdx.x / 32;
  const unsigned index = blockIdx.x * warps + warp;
  const unsigned strip = staging.tokens_adjacent ? index % staging.strips : index / staging.steps;
  const unsigned step = staging.tokens_adjacent ? index / staging.strips : index % staging.steps;
  const unsigned tile_strips = staging.tile_tokens / strip_tokens;
  const Index tile = Index{strip / tile_strips} * staging.steps + step;
  std::byte* to = staging.tiles + tile * tile_bytes(staging.tile_tokens) +
                  strip % tile_strips * half_strip_bytes;

  // In this order, because the GEMM reads B before it waits.
  wait_for_earlier_kernels();
  let_next_kernel_start();
  if (index >= staging.strips * staging.steps) return;

  make_strip(a, staging.first_token + Index{strip} * strip_tokens, static_cast<int>(step),
             shared_address(strips[warp]));
  __syncwarp();
  constexpr int half_chunks = half_strip_bytes / sizeof(uint4);
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int half = i / 2;
    const int chunk = i % 2 * 32 + threadIdx.x % 32;
    reinterpret_cast<uint4*>(to + half * tile_bytes(staging.tile_tokens) / 2)[chunk] =
        strips[warp][half * half_chunks + chunk];
  }
}

}  // namespace

void launch_staging(const GemmProblem& problem, Index first_token, Index tokens, int tile_tokens,
                    const Context& context) {
  const Staging staging{.tiles = context.scratch.data,
                        .first_token = first_token,
                        .strips = static_cast<unsigned>(ceil_div(tokens, strip_tokens)),
                        .steps = static_cast<unsigned>(ceil_div(problem.k(), step_size)),
                        .tile_tokens = tile_tokens,
                        .tokens_adjacent = problem.a_dense.row_stride < problem.a_dense.col_stride};
  const LaunchShape shape{.grid = dim3(ceil_div(Index{staging.strips} * staging.steps, warps)),
                          .block = dim3(warps * 32)};
  if (problem.a_kind == OperandKind::prequantized) {
    launch(hopper_bf16_stage<PackedInput>, shape, context, problem.a_packed, staging);
  } else {
    launch(hopper_bf16_stage<Activations>, shape, context, Activations(problem), staging);
  }
}

}  // namespace MXKernels::detail::cuda
