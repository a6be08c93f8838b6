// The GEMM in one launch, for problems so small that a second launch would show.
//
// Each thread block quantises all its tokens and steps of A into shared memory, while its weights
// are on their way from DRAM, and then multiplies.
//
//   A --load--> registers --quantise--> tiles --------.
//                                                     wgmma --> sums --> store step
//   B --copy--> ring of each warp --expand--> registers
#include "device/activations.hpp"
#include "device/gemm_arguments.hpp"
#include "launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

// The thread block's share of A is cut into strips of 4 tokens by one step, which its warps take in
// turn. A half-warp reads all of a step, so that every load is of whole cache lines: of tokens 0
// and 1 in lanes 0 to 15, and of tokens 2 and 3 in the others.
template <int Tokens>
class TileMaker {
 public:
  __device__ TileMaker(const Activations& a, const Tiling& tiling, const Share& share)
      : a_(a),
        warps_(4 * tiling.warpgroups()),
        strips_(share.block_steps * step_strips),
        strip_(4 * share.warpgroup + share.warp) {
    const unsigned lane = threadIdx.x % 32;
    const int token = lane / 16 * 2;
    const int col = share.first_block_step * step_size + lane % 16 * 8;
    tokens_ = share.tokens - token;
    cols_ = static_cast<int>(a.matrix.cols) - col;
    first_ = static_cast<const bfloat16*>(a.matrix.data) +
             (share.first_token + token) * a.matrix.row_stride + col;
    place_ = share.shared + piece_offset<Tokens>(token, lane / 4 % 4);
    settle(first_);
    settle(place_);
  }

  __device__ bool is_done() const { return strip_ >= strips_; }

  // Starts to load the next batch of strips.
  __device__ void load() {
    const auto row_stride = static_cast<unsigned>(a_.matrix.row_stride);
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      const unsigned strip = strip_ + i * warps_;
      if (static_cast<int>(strip) >= strips_) break;
      const int token = strip % step_strips * 4;
      const int col = strip / step_strips * step_size;
#pragma unroll
      for (int j = 0; j < 2; ++j) {
        const bfloat16* from = first_ + ((token + j) * row_stride + col);
        pieces_[i][j] = load_global(from, token + j < tokens_ && col < cols_);
      }
    }
  }

  __device__ void convert() {
#pragma unroll
    for (int i = 0; i < batch; ++i, strip_ += warps_) {
      if (is_done()) break;
      if (a_.quantize) quantize_pieces(pieces_[i], a_.bump);
      // A token's bits are in the address twice: as its row, and in the swizzle.
      const unsigned token = static_cast<unsigned>(strip_) % step_strips * 4;
      const unsigned step = static_cast<unsigned>(strip_) / step_strips;
      const SharedAddress place =
          (place_ ^ token % 8 * 16) + token * 128 + step * tile_bytes(Tokens);
      store_piece(place, pieces_[i][0]);
      store_piece(place ^ (128 + 16), pieces_[i][1]);
    }
  }

 private:
  static constexpr int step_strips = Tokens / 4;
  static constexpr int batch = 8;

  const Activations& a_;
  int warps_;
  int strips_;
  int strip_;
  int tokens_;  // from the lane's first to the end of A
  int cols_;    // likewise
  const bfloat16* first_;
  SharedAddress place_;
  uint4 pieces_[batch][2];
};

template <int Tokens, class Reader>
__global__ void __launch_bounds__(most_block_threads, 1)
    hopper_bf16_fused_gemm(const __grid_constant__ GemmArguments arguments,
                           const __grid_constant__ Activations a) {
  const Schedule& schedule = arguments.schedule;
  const Share share = schedule.share<Tokens>();
  TileMaker<Tokens> maker(a, schedule.tiling, share);
  auto weights = arguments.weight_stream<Tokens, Reader>(share);
  const StoreStep<Tokens> store(arguments.output, schedule.tiling, share);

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
  __syncthreads();

  float sums[Tokens / 2] = {};
  wait_for_sums(sums);
  SharedAddress tile =
      share.shared + (share.first_step - share.first_block_step) * tile_bytes(Tokens);
#pragma unroll 1
  for (int step = 0; step < share.steps; ++step, tile += tile_bytes(Tokens)) {
    multiply_step<Tokens>(sums, weights, tile, [] {});
  }
  wait_for_sums(sums);
  store(sums);
}

}  // namespace

void launch_fused_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context) {
  const GemmArguments arguments(problem, tiling);
  with_variant(tiling.tokens, problem.b, [&]<int Tokens, class Reader>(Variant<Tokens, Reader>) {
    if constexpr (Tokens <= widest_fused_tile) {
      launch(hopper_bf16_fused_gemm<Tokens, Reader>, arguments.schedule.launch_shape(), context,
             arguments, Activations(problem));
    }
  });
}

}  // namespace MXKernels::detail::cuda
