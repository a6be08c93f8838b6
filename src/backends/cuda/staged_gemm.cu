// The GEMM in two launches: A is quantised once, into the workspace, as ready-made tiles.
//
// Each team keeps a ring of those tiles full with bulk copies.
//
//   workspace --bulk copy--> ring of each team -------.
//                                                     wgmma --> sums --> store step
//   B --copy--> ring of each warp --expand--> registers
#include "device/gemm_arguments.hpp"
#include "launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

// A team's tiles. The last warp to finish with a stage refills it, so none waits for another. A
// warp set aside for that would cost the others a quarter of their registers.
template <int Tokens>
class TileRing {
 public:
  __device__ TileRing(const Schedule& schedule, const Share& share, const std::byte* staged)
      : stages_(schedule.tiling.stages),
        steps_(share.steps),
        warps_(4 * schedule.tiling.slabs),
        leads_(share.slab == 0 && share.warp == 0),
        source_(staged +
                (Index{blockIdx.z} * schedule.steps + share.first_step) * tile_bytes(Tokens)),
        tiles_(share.shared + share.team * stages_ * tile_bytes(Tokens)),
        barriers_(share.shared + schedule.barriers_offset + share.team * stages_ * 16) {
    if (leads_ && threadIdx.x < stages_) {
      init_barrier(barrier(threadIdx.x), 1);
      store_shared_word(counter(threadIdx.x), 0);
      publish_to_async_proxy();
    }
    __syncthreads();
  }

  __device__ void start() const {
    if (!leads_) return;
#pragma unroll 1
    for (int step = 0; step < smaller(stages_, steps_); ++step) request(step, step);
  }

  __device__ SharedAddress take() const {
    wait_at(barrier(stage_), parity_);
    return tiles_ + stage_ * tile_bytes(Tokens);
  }

  // Call once in every step, when the step before it is done.
  __device__ void advance(int step) {
    const int next_step = step - 1 + stages_;
    if (step > 0 && next_step < steps_) {
      const int freed = (stage_ > 0 ? stage_ : stages_) - 1;
      const bool is_last = threadIdx.x % 32 == 0 && count_at(counter(freed), warps_) == warps_ - 1;
      if (__any_sync(~0U, is_last)) request(next_step, freed);
    }
    if (++stage_ == stages_) {
      stage_ = 0;
      parity_ ^= 1;
    }
  }

 private:
  __device__ SharedAddress barrier(int stage) const { return barriers_ + stage * 16; }
  __device__ SharedAddress counter(int stage) const { return barrier(stage) + 8; }

  __device__ void request(int step, int stage) const {
    copy_bulk(tiles_ + stage * tile_bytes(Tokens), source_ + Index{step} * tile_bytes(Tokens),
              tile_bytes(Tokens), barrier(stage));
  }

  int stages_;
  int steps_;
  int warps_;
  bool leads_;
  const std::byte* source_;
  SharedAddress tiles_;
  SharedAddress barriers_;
  int stage_ = 0;
  Word parity_ = 0;
};

template <int Tokens, class Reader>
__global__ void __launch_bounds__(most_block_threads, 1)
    hopper_bf16_staged_gemm(const __grid_constant__ GemmArguments arguments,
                            const std::byte* staged) {
  const Schedule& schedule = arguments.schedule;
  const Share share = schedule.share<Tokens>();
  // The staging kernel lets this one start only after its own wait. So whatever wrote B has
  // finished, and only the workspace is still in the making.
  auto weights = arguments.weight_stream<Tokens, Reader>(share);
  weights.start();
  let_next_kernel_start();
  TileRing<Tokens> tiles(schedule, share, staged);
  float sums[Tokens / 2] = {};
  wait_for_sums(sums);

  wait_for_earlier_kernels();
  tiles.start();
  const StoreStep<Tokens> store(arguments.output, schedule.tiling, share);
#pragma unroll 1
  for (int step = 0; step < share.steps; ++step) {
    multiply_step<Tokens>(sums, weights, tiles.take(), [&] { tiles.advance(step); });
  }
  wait_for_sums(sums);
  store(sums);
}

}  // namespace

void launch_staged_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context) {
  const Index portion = staged_portion(tiling.tokens, problem.m(), problem.k());
  for (Index first = 0; first < problem.m(); first += portion) {
    GemmProblem part = problem;
    part.c.rows = smaller(portion, problem.m() - first);
    part.c.data = static_cast<std::byte*>(problem.c.data) +
                  problem.c.offset(first, 0) * size_of(problem.c.type);
    launch_staging(problem, first, part.m(), tiling.tokens, context);

    const GemmArguments arguments(part, tiling);
    const std::byte* staged = context.scratch.data;
    with_variant(tiling.tokens, problem.b, [&]<int Tokens, class Reader>(Variant<Tokens, Reader>) {
      launch(hopper_bf16_staged_gemm<Tokens, Reader>, arguments.schedule.launch_shape(), context,
             arguments, staged);
    });
  }
}

}  // namespace MXKernels::detail::cuda
