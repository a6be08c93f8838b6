// The staged GEMM's first launch: any A, to tiles in the workspace. Two warps make a strip of 8
// tokens by one step in shared memory, and write it out. Their lanes follow
// A's contiguous direction.
#include "access.hpp"
#include "device/a_tiles.hpp"
#include "device/dense_reader.hpp"
#include "device/runtime.hpp"
#include "format/packed_blocks.hpp"
#include "launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

constexpr int strip_threads = 64;
constexpr int block_strips = 2;

struct Staging {
  std::byte* tiles;
  Index first_token;
  unsigned strips;  // in one step
  unsigned steps;
  unsigned pitch;  // strips from one step to the next
  bool tokens_adjacent;
};

// A lane's two pieces: of one block of adjacent tokens, or of adjacent blocks of one token.
struct Position {
  Index token;
  Index block;
  int next_token;
  int next_block;
};

// Three kinds of A. Each prepares a lane's reads before the wait, and makes them after it.

// The common case has a kernel of its own, because a jump over the others' code would show.
class VectorSource {
 public:
  using Operand = DenseA;

  __device__ VectorSource(const DenseA& a, const Position& at) : a_(a) {
    const Index col = at.block * block_size + threadIdx.x % 4 * 8;
    from_ = static_cast<const bfloat16*>(a.matrix.data) + at.token * a.matrix.row_stride + col;
    tokens_ =
        col < a.matrix.cols ? static_cast<Word>(larger<Index>(a.matrix.rows - at.token, 0)) : 0;
    settle(from_);
    settle(tokens_);
  }

  __device__ void read(uint4 (&pieces)[2]) const {
    pieces[0] = load_global(from_, tokens_ > 0);
    pieces[1] = load_global(from_ + a_.matrix.row_stride, tokens_ > 1);
    if (a_.quantize) quantize_pieces(pieces, a_);
  }

 private:
  const DenseA& a_;
  const bfloat16* from_;
  Word tokens_;
};

struct StridedSource {
  using Operand = DenseA;

  __device__ void read(uint4 (&pieces)[2]) const {
    read_eights(a.matrix, at.token, at.block * block_size + threadIdx.x % 4 * 8, at.next_token,
                at.next_block * block_size, pieces);
    if (a.quantize) quantize_pieces(pieces, a);
  }

  const DenseA& a;
  Position at;
};

struct PackedSource {
  struct Operand {
    PackedInput matrix;
    Word gain;
  };

  __device__ void read(uint4 (&pieces)[2]) const {
    pieces[0] = piece_of(at.token);
    pieces[1] = piece_of(at.token + 1);
  }

  __device__ uint4 piece_of(Index row) const {
    const auto& [elements, scales, rows, cols] = a.matrix;
    if (row >= rows || at.block >= blocks_in(cols)) return {};
    const Index pitch = elements.pitch;
    const std::uint8_t* bytes =
        elements.data + with_layout(elements.packing, [&](auto layout) {
          return layout.element_offset(pitch, row, at.block, threadIdx.x % 4 * 4);
        });
    const Word codes = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | Word{bytes[3]} << 24;
    const Word factor = scale_factor(scale_at(scales, row, at.block));
    const bool shuffled = elements.packing == Packing::hopper;
    const auto pair = [&](int i) {
      const Word tiny = shuffled ? HopperLayout::pair_in(codes, i) : standard_pair_in(codes, i);
      return multiply_pairs(scaled_pair(tiny, factor), a.gain);
    };
    return {low_halves(pair(0), pair(1)), low_halves(pair(2), pair(3)),
            high_halves(pair(0), pair(1)), high_halves(pair(2), pair(3))};
  }

  const Operand& a;
  Position at;
};

template <class Source>
__global__ void __launch_bounds__(block_strips* strip_threads, 12)
    hopper_bf16_stage(const __grid_constant__ typename Source::Operand a,
                      const __grid_constant__ Staging staging) {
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
  std::byte* to = staging.tiles + (Index{step} * staging.pitch + strip) * strip_bytes +
                  threadIdx.x * sizeof(uint4);
  const Source source{a, at};
  SharedAddress places[2];
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    places[i] = shared_address(strips[threadIdx.y]) +
                piece_offset(token + i * at.next_token, block + i * at.next_block);
    settle(places[i]);
  }
  settle(to);

  // In this order, because the GEMM reads B before it waits.
  wait_for_earlier_kernels();
  let_next_kernel_start();

  uint4 pieces[2];
  source.read(pieces);
  store_piece(places[0], pieces[0]);
  store_piece(places[1], pieces[1]);
  __syncthreads();
  if (index >= staging.strips * staging.steps) return;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    *reinterpret_cast<uint4*>(to + half * strip_bytes / 2) = strips[threadIdx.y][half][threadIdx.x];
  }
}

}  // namespace

void launch_staging(const GemmProblem& problem, const Batch& batch, int width,
                    const Context& context) {
  const bool is_packed = problem.a_kind == OperandKind::prequantized;
  const DenseInput& dense = problem.a_dense;
  const bool wide = is_whole_bf16_vectors(dense);
  const Staging staging{
      .tiles = context.scratch.data,
      .first_token = batch.first,
      .strips = static_cast<unsigned>(ceil_div(batch.count, strip_tokens)),
      .steps = static_cast<unsigned>(ceil_div(problem.k(), step_size)),
      .pitch = static_cast<unsigned>(batch.staged_tokens(width) / strip_tokens),
      .tokens_adjacent = !is_packed && !wide && dense.row_stride < dense.col_stride};
  const LaunchShape shape{
      .grid = dim3(ceil_div(Index{staging.strips} * staging.steps, block_strips)),
      .block = dim3(strip_threads, block_strips)};
  if (is_packed) {
    launch(hopper_bf16_stage<PackedSource>, shape, context,
           PackedSource::Operand{.matrix = problem.a_packed, .gain = gain_of_a(problem)}, staging);
  } else {
    launch(wide ? hopper_bf16_stage<VectorSource> : hopper_bf16_stage<StridedSource>, shape,
           context, DenseA(problem), staging);
  }
}

}  // namespace MXKernels::detail::cuda
