// The GEMM in one launch, for problems so small that a second launch would show.
//
// Each thread block quantises all its tokens and steps of A into shared memory, while its weights
// are on their way from DRAM, and then multiplies.
//
//   A --load--> registers --quantise--> tiles --------.
//                                                     wgmma --> sums --> store step
//   B --copy--> ring of each warp --expand--> registers
#include "device/a_tiles.hpp"
#include "device/gemm_arguments.hpp"
#include "launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

// The thread block's share of A is cut into patches of 4 tokens by one step, which its warps take
// in turn. A half-warp reads all of a step, so that every load is of whole cache lines: of tokens 0
// and 1 in lanes 0 to 15, and of tokens 2 and 3 in the others.
template <int Tokens>
class TileMaker {
 public:
  __device__ TileMaker(const DenseA& a, const Tiling& tiling, const Share& share, const Tile& tile)
      : a_(a),
        warps_(4 * tiling.warpgroups()),
        patches_(share.block_steps * step_patches),
        patch_(4 * share.warpgroup + share.warp) {
    const unsigned lane = threadIdx.x % 32;
    const int token = lane / 16 * 2;
    const int col = share.first_block_step * step_size + lane % 16 * 8;
    tokens_ = tile.tokens - token;
    cols_ = static_cast<int>(a.matrix.cols) - col;
    first_ = static_cast<const bfloat16*>(a.matrix.data) +
             (tile.first_token + token) * a.matrix.row_stride + col;
    place_ = share.shared + piece_offset(token, lane / 4 % 4);
    settle(first_);
    settle(place_);
  }

  __device__ bool is_done() const { return patch_ >= patches_; }

  // Starts to load the next batch of patches.
  __device__ void load() {
    const auto row_stride = static_cast<unsigned>(a_.matrix.row_stride);
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      const unsigned patch = patch_ + i * warps_;
      if (static_cast<int>(patch) >= patches_) break;
      const int token = patch % step_patches * 4;
      const int col = patch / step_patches * step_size;
#pragma unroll
      for (int j = 0; j < 2; ++j) {
        const bfloat16* from = first_ + ((token + j) * row_stride + col);
        pieces_[i][j] = load_global(from, token + j < tokens_ && col < cols_);
      }
    }
  }

  __device__ void convert() {
#pragma unroll
    for (int i = 0; i < batch; ++i, patch_ += warps_) {
      if (is_done()) break;
      if (a_.quantize) quantize_pieces(pieces_[i], a_);
      // A token's bits are in the address twice: as its row, and in the swizzle.
      const unsigned token = static_cast<unsigned>(patch_) % 2 * 4;
      const unsigned strip = static_cast<unsigned>(patch_) / 2;
      const SharedAddress place = (place_ ^ token * 16) + token * 128 + strip * strip_bytes;
      store_piece(place, pieces_[i][0]);
      store_piece(place ^ (128 + 16), pieces_[i][1]);
    }
  }

 private:
  static constexpr int step_patches = Tokens / 4;
  static constexpr int batch = 8;

  const DenseA& a_;
  int warps_;
  int patches_;
  int patch_;
  int tokens_;  // from the lane's first to the end of A
  int cols_;    // likewise
  const bfloat16* first_;
  SharedAddress place_;
  uint4 pieces_[batch][2];
};

template <int Tokens, class Reader>
__global__ void __launch_bounds__(most_warpgroups(Tokens) * warpgroup_threads, 1)
    hopper_bf16_fused_gemm(const __grid_constant__ GemmArguments arguments,
                           const __grid_constant__ DenseA a) {
  const Schedule& schedule = arguments.schedule;
  Tile tile = schedule.plain_tile<Tokens>();
  if (schedule.has_groups()) {
    wait_for_earlier_kernels();
    tile = schedule.grouped_tile<Tokens>();
    if (tile.tokens <= 0) return;
  }
  const Share share = schedule.share();
  TileMaker<Tokens> maker(a, schedule.tiling, share, tile);
  auto weights = arguments.weight_stream<Tokens, Reader>(share, tile);
  StoreStep<Tokens> store(arguments.output, schedule, share, tile);

  wait_for_earlier_kernels();
  let_next_kernel_start();
  bool is_first = true;
#pragma unroll 1
  do {
    maker.load();
    if (is_first) weights.start();
    is_first = false;
    maker.convert();
  } while (!maker.is_done());
  publish_to_async_proxy();
  store.request_bias();
  __syncthreads();

  float sums[Tokens / 2] = {};
  wait_for_sums(sums);
  SharedAddress tokens =
      share.shared + (share.first_step - share.first_block_step) * tile_bytes(Tokens);
#pragma unroll 1
  for (int step = 0; step < share.steps; ++step, tokens += tile_bytes(Tokens)) {
    multiply_step<Tokens>(sums, weights, tokens, [] {});
  }
  wait_for_sums(sums);
  store(sums);
}

}  // namespace

void launch_fused_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context) {
  const GemmArguments arguments(problem, tiling, fused_batch(problem));
  with_variant(tiling.tokens, problem, [&]<int Tokens, class Reader>(Variant<Tokens, Reader>) {
    if constexpr (Tokens <= widest_fused_tile) {
      launch(hopper_bf16_fused_gemm<Tokens, Reader>,
             arguments.schedule.launch_shape(context.device.processors), context, arguments,
             DenseA(problem));
    }
  });
}

}  // namespace MXKernels::detail::cuda
