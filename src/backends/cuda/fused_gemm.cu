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
//
// A step has only the power of two of patches that covers the tile's tokens. The rest of it keeps
// whatever shared memory held, which reaches only sums that are never stored.
template <int Tokens>
class TileMaker {
 public:
  __device__ TileMaker(const DenseA& a, const Tiling& tiling, const Share& share, const Tile& tile)
      : a_(a),
        warps_(4 * tiling.warpgroups()),
        step_shift_(bit_width((tile.tokens - 1) / 4)),
        patches_(share.block_steps << step_shift_),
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
      const int token = token_of(patch);
      const int col = (patch >> step_shift_) * step_size;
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
      const unsigned token = token_of(patch_);
      const SharedAddress place = (place_ ^ token % 8 * 16) + token % 8 * 128 +
                                  token / 8 * strip_bytes +
                                  (patch_ >> step_shift_) * tile_bytes(Tokens);
      store_piece(place, pieces_[i][0]);
      store_piece(place ^ (128 + 16), pieces_[i][1]);
    }
  }

 private:
  static constexpr int batch = 8;

  __device__ unsigned token_of(unsigned patch) const {
    return (patch & ((1U << step_shift_) - 1)) * 4;
  }

  const DenseA& a_;
  int warps_;
  int step_shift_;  // the logarithm of the patches in a step
  int patches_;
  int patch_;
  int tokens_;  // from the lane's first to the tile's last
  int cols_;    // from its first to the end of A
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
  const SharedAddress tiles =
      share.shared + (share.first_step - share.first_block_step) * tile_bytes(Tokens);
  multiply<Tokens>(
      sums, weights, share.steps, [&](int step) { return tiles + step * tile_bytes(Tokens); },
      [](int /*step*/) {});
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
