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

struct Staged {
  const std::byte* data;
  int step_bytes;
};

// A team's tiles. The last warp to finish with a stage refills it, so none waits for another. A
// warp set aside for that would cost the others a quarter of their registers.
template <int Tokens>
class TileRing {
 public:
  __device__ TileRing(const Schedule& schedule, const Share& share, const Staged& staged)
      : staged_(staged),
        stages_(schedule.tiling.stages),
        first_step_(share.first_step),
        steps_(share.steps),
        warps_(4 * schedule.tiling.slabs),
        leads_(share.slab == 0 && share.warp == 0),
        tiles_(share.shared + share.team * stages_ * tile_bytes(Tokens)),
        barriers_(share.shared + schedule.barriers_offset + share.team * stages_ * 16) {
    if (leads_ && threadIdx.x < stages_) {
      init_barrier(barrier(threadIdx.x), 1);
      store_shared_word(counter(threadIdx.x), 0);
      publish_to_async_proxy();
    }
    __syncthreads();
  }

  __device__ void start(const Tile& tile) const {
    if (!leads_) return;
#pragma unroll 1
    for (int step = 0; step < smaller(stages_, steps_); ++step) {
      request(tile.first_token, step, step);
    }
  }

  __device__ SharedAddress take() const {
    wait_at(barrier(stage_), parity_);
    return tiles_ + stage_ * tile_bytes(Tokens);
  }

  // Call once in every step, when the step before it is done. It runs on into the next tile of C.
  __device__ void advance(int step, const Tile& tile, const Tile& next) {
    const int ahead = step - 1 + stages_;
    const bool is_own = ahead < steps_;
    if (has_advanced_ && (is_own || next.tokens > 0)) {
      const int freed = (stage_ > 0 ? stage_ : stages_) - 1;
      const bool is_last = threadIdx.x % 32 == 0 && count_at(counter(freed), warps_) == warps_ - 1;
      if (__any_sync(~0U, is_last)) {
        request(is_own ? tile.first_token : next.first_token, is_own ? ahead : ahead - steps_,
                freed);
      }
    }
    has_advanced_ = true;
    if (++stage_ == stages_) {
      stage_ = 0;
      parity_ ^= 1;
    }
  }

 private:
  __device__ SharedAddress barrier(int stage) const { return barriers_ + stage * 16; }
  __device__ SharedAddress counter(int stage) const { return barrier(stage) + 8; }

  __device__ void request(int first_token, int step, int stage) const {
    const std::byte* from =
        staged_.data + Index{first_step_ + step} * staged_.step_bytes + first_token * tile_bytes(1);
    copy_bulk(tiles_ + stage * tile_bytes(Tokens), from, tile_bytes(Tokens), barrier(stage));
  }

  const Staged& staged_;
  int stages_;
  int first_step_;
  int steps_;
  int warps_;
  bool leads_;
  SharedAddress tiles_;
  SharedAddress barriers_;
  int stage_ = 0;
  Word parity_ = 0;
  bool has_advanced_ = false;
};

template <int Tokens, class Reader>
__global__ void __launch_bounds__(most_warpgroups(Tokens) * warpgroup_threads, 1)
    hopper_bf16_staged_gemm(const __grid_constant__ GemmArguments arguments,
                            const __grid_constant__ Staged staged) {
  const Schedule& schedule = arguments.schedule;
  const bool is_persistent = schedule.tiling.residency == Residency::persistent;
  // The staging kernel lets this one start only after its own wait. So whatever wrote B and the
  // offsets has finished, and only the workspace is still in the making.
  Tile tile = schedule.plain_tile<Tokens>();
  if (schedule.has_groups()) {
    tile = schedule.grouped_tile<Tokens>();
    // Without the wait, this kernel could end before that one.
    if (tile.tokens <= 0) return wait_for_earlier_kernels();
  } else if (is_persistent) {
    tile = schedule.tile_after<Tokens>(tile, 0);
  }
  const Share share = schedule.share();
  auto weights = arguments.weight_stream<Tokens, Reader>(share, tile);
  weights.start();
  let_next_kernel_start();
  TileRing<Tokens> ring(schedule, share, staged);

  wait_for_earlier_kernels();
  ring.start(tile);
#pragma unroll 1
  do {
    StoreStep<Tokens> store(arguments.output, schedule, share, tile);
    store.request_bias();
    const Tile next = is_persistent ? schedule.tile_after<Tokens>(tile, gridDim.x) : Tile{};
    float sums[Tokens / 2] = {};
    multiply<Tokens>(
        sums, weights, share.steps, [&](int /*step*/) { return ring.take(); },
        [&](int step) { ring.advance(step, tile, next); });
    tile = next;
    if (tile.tokens > 0) {
      weights = arguments.weight_stream<Tokens, Reader>(share, tile);
      weights.start();
    }
    store(sums);
  } while (tile.tokens > 0);
}

}  // namespace

void launch_staged_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context) {
  for (Batch batch = staged_batch(problem, tiling.tokens); batch.first < problem.m();
       batch.first += batch.count) {
    batch.count = smaller(batch.count, static_cast<int>(problem.m()) - batch.first);
    launch_staging(problem, batch, tiling.tokens, context);

    const GemmArguments arguments(problem, tiling, batch);
    const Staged staged{
        .data = context.scratch.data,
        .step_bytes = tile_bytes(static_cast<int>(batch.staged_tokens(tiling.tokens)))};
    with_variant(tiling.tokens, problem, [&]<int Tokens, class Reader>(Variant<Tokens, Reader>) {
      launch(hopper_bf16_staged_gemm<Tokens, Reader>,
             arguments.schedule.launch_shape(context.device.processors), context, arguments,
             staged);
    });
  }
}

}  // namespace MXKernels::detail::cuda
