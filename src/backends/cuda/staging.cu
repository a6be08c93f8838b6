// The staged GEMM's first launch: any A, to tiles in the workspace. Two warps make a strip of 8
// tokens by one step in shared memory, and write out its two contiguous halves. Their lanes follow
// A's contiguous direction.
#include "access.hpp"
#include "device/activations.hpp"
#include "device/dense_reader.hpp"
#include "device/runtime.hpp"
#include "format/packed_blocks.hpp"
#include "launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

constexpr int strip_tokens = 8;
constexpr int strip_threads = 64;
constexpr int block_strips = 2;

struct Staging {
  std::byte* tiles;
  Index first_token;
  unsigned strips;  // in one step
  unsigned steps;
  int tile_tokens;
  bool tokens_adjacent;
  bool wide;
};

// A lane's two pieces: of one block of adjacent tokens, or of adjacent blocks of one token.
struct Position {
  Index token;
  Index block;
  int next_token;
  int next_block;
};

__device__ void read_pieces(const Activations& a, const Position& at, bool wide,
                            uint4 (&pieces)[2]) {
  const DenseInput& matrix = a.matrix;
  const Index col = at.block * block_size + threadIdx.x % 4 * 8;
  if (wide) {
    const auto* from =
        static_cast<const bfloat16*>(matrix.data) + at.token * matrix.row_stride + col;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      pieces[i] = load_global(from + i * matrix.row_stride,
                              at.token + i < matrix.rows && col < matrix.cols);
    }
  } else {
    read_eights(matrix, at.token, col, at.next_token, at.next_block * block_size, pieces);
  }
  if (a.quantize) quantize_pieces(pieces, a.bump);
}

__device__ void read_pieces(const PackedInput& a, const Position& at, bool /*wide*/,
                            uint4 (&pieces)[2]) {
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const Index row = at.token + i;
    pieces[i] = {};
    if (row >= a.rows || at.block >= blocks_in(a.cols)) continue;
    const std::uint8_t* bytes =
        a.elements.data + with_layout(a.elements.packing, [&](auto layout) {
          return layout.element_offset(a.elements.pitch, row, at.block, threadIdx.x % 4 * 4);
        });
    const Word codes = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | Word{bytes[3]} << 24;
    const Word factor = scale_factor(scale_at(a.scales, row, at.block));
    const auto pair = [&](int j) {
      const bool is_native = a.elements.packing == Packing::hopper;
      return scaled_pair(is_native ? HopperLayout::pair_in(codes, j) : standard_pair_in(codes, j),
                         factor);
    };
    pieces[i] = {low_halves(pair(0), pair(1)), low_halves(pair(2), pair(3)),
                 high_halves(pair(0), pair(1)), high_halves(pair(2), pair(3))};
  }
}

template <class Source>
__global__ void __launch_bounds__(block_strips* strip_threads, 12)
    hopper_bf16_stage(const __grid_constant__ Source a, const __grid_constant__ Staging staging) {
  __shared__ __align__(128) uint4 strips[block_strips][2][strip_threads];
  const bool down = staging.tokens_adjacent;
  const unsigned index = blockIdx.x * block_strips + threadIdx.y;
  const unsigned strip = down ? index % staging.strips : index / staging.steps;
  const unsigned step = down ? index / staging.strips : index % staging.steps;
  const unsigned quad = threadIdx.x / 4;
  const unsigned token = down ? quad % 8 : quad / 4 * 2;
  const unsigned block = down ? quad / 8 * 2 : quad % 4;
  const Position at{.token = staging.first_token + Index{strip} * strip_tokens + token,
                    .block = step * step_blocks + block,
                    .next_token = down ? 0 : 1,
                    .next_block = down ? 1 : 0};
  const unsigned tile_strips = staging.tile_tokens / strip_tokens;
  const Index tile = Index{strip / tile_strips} * staging.steps + step;
  const int half_bytes = tile_bytes(staging.tile_tokens) / 2;
  std::byte* to = staging.tiles + tile * 2 * half_bytes +
                  (strip % tile_strips * strip_threads + threadIdx.x) * sizeof(uint4);
  settle(to);

  // In this order, because the GEMM reads B before it waits.
  wait_for_earlier_kernels();
  let_next_kernel_start();

  uint4 pieces[2];
  read_pieces(a, at, staging.wide, pieces);
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const Word offset =
        piece_offset<strip_tokens>(token + i * at.next_token, block + i * at.next_block);
    store_piece(shared_address(strips[threadIdx.y]) + offset, pieces[i]);
  }
  __syncthreads();
  if (index >= staging.strips * staging.steps) return;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    *reinterpret_cast<uint4*>(to + half * half_bytes) = strips[threadIdx.y][half][threadIdx.x];
  }
}

}  // namespace

void launch_staging(const GemmProblem& problem, Index first_token, Index tokens, int tile_tokens,
                    const Context& context) {
  const bool is_packed = problem.a_kind == OperandKind::prequantized;
  const DenseInput& dense = problem.a_dense;
  const bool wide = is_whole_bf16_vectors(dense);
  const Staging staging{
      .tiles = context.scratch.data,
      .first_token = first_token,
      .strips = static_cast<unsigned>(ceil_div(tokens, strip_tokens)),
      .steps = static_cast<unsigned>(ceil_div(problem.k(), step_size)),
      .tile_tokens = tile_tokens,
      .tokens_adjacent = !is_packed && !wide && dense.row_stride < dense.col_stride,
      .wide = wide};
  const LaunchShape shape{
      .grid = dim3(ceil_div(Index{staging.strips} * staging.steps, block_strips)),
      .block = dim3(strip_threads, block_strips)};
  if (is_packed) {
    launch(hopper_bf16_stage<PackedInput>, shape, context, problem.a_packed, staging);
  } else {
    launch(hopper_bf16_stage<Activations>, shape, context, Activations(problem), staging);
  }
}

}  // namespace MXKernels::detail::cuda
