// The GEMM in two launches: A is quantised once, into the workspace, as ready-made tiles.
//
// The first thread of each team keeps a ring of those tiles full with bulk copies.
//
//   workspace --bulk copy--> ring of each team -------.
//                                                     wgmma --> sums --> store step
//   B --copy--> ring of each warp --expand--> registers
#include "device/gemm_arguments.cuh"
#include "launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

// A team's tiles. Each stage has a barrier for "full", and one for "free" at which warps arrive.
template <int Tokens>
class TileRing {
 public:
  __device__ TileRing(const Tiling& tiling, const Share& share, SharedAddress shared,
                      const std::byte* first_tile)
      : next_tile_(first_tile),
        tiles_(shared + share.team * tiling.stages * tile_bytes(Tokens)),
        barriers_(shared + tiling.barriers_offset() + share.team * tiling.stages * 16),
        stages_(tiling.stages),
        steps_(share.steps),
        leads_(share.slab == 0 && threadIdx.x == 0) {
    if (leads_) {
#pragma unroll 1
      for (int stage = 0; stage < stages_; ++stage) {
        init_barrier(full(stage), 1);
        init_barrier(free(stage), 4 * tiling.slabs);
      }
      publish_to_async_proxy();
    }
    __syncthreads();
  }

  __device__ void start() {
    if (!leads_) return;
#pragma unroll 1
    for (int stage = 0; stage < smaller(stages_, steps_); ++stage) request(stage);
  }

  __device__ SharedAddress take() const {
    wait_at(full(reading_.stage), reading_.parity);
    return tiles_ + reading_.stage * tile_bytes(Tokens);
  }

  // Call once in every step, when the step before it is done. The stage that is refilled is one
  // older still, so that the leader seldom has to wait for the other warps.
  __device__ void advance(int step) {
    if (step > 0 && threadIdx.x % 32 == 0) arrive_at(free(previous_stage_));
    previous_stage_ = reading_.stage;
    reading_.advance(stages_);
    if (step >= 2 && step - 2 + stages_ < steps_) {
      if (leads_) {
        wait_at(free(refilling_.stage), refilling_.parity);
        request(refilling_.stage);
      }
      refilling_.advance(stages_);
    }
    __syncwarp();
  }

 private:
  struct Position {
    int stage = 0;
    Word parity = 0;

    __device__ void advance(int stages) {
      if (++stage < stages) return;
      stage = 0;
      parity ^= 1;
    }
  };

  __device__ SharedAddress full(int stage) const { return barriers_ + stage * 16; }
  __device__ SharedAddress free(int stage) const { return full(stage) + 8; }

  __device__ void request(int stage) {
    copy_bulk(tiles_ + stage * tile_bytes(Tokens), next_tile_, tile_bytes(Tokens), full(stage));
    next_tile_ += tile_bytes(Tokens);
  }

  const std::byte* next_tile_;
  SharedAddress tiles_;
  SharedAddress barriers_;
  int stages_;
  int steps_;
  bool leads_;
  Position reading_;
  Position refilling_;
  int previous_stage_ = 0;
};

template <int Tokens, class Reader>
__global__ void __launch_bounds__(most_warpgroups* warpgroup_threads, 1)
    hopper_bf16_staged_gemm(const __grid_constant__ GemmArguments arguments,
                            const std::byte* staged) {
  const Tiling& tiling = arguments.tiling;
  let_next_kernel_start();
  const Share share = arguments.schedule.share(tiling);
  const SharedAddress shared = dynamic_shared_memory();
  auto weights = arguments.weight_stream<Tokens, Reader>(share, shared);
  const Index first_tile = Index{share.token_tile} * arguments.schedule.steps() + share.first_step;
  TileRing<Tokens> tiles(tiling, share, shared, staged + first_tile * tile_bytes(Tokens));

  float sums[Tokens / 2] = {};
  wait_for_sums(sums);

  // The staging kernel lets this one start only after its own wait. So whatever wrote B has
  // finished, and only the workspace is still in the making.
  weights.start();
  wait_for_earlier_kernels();
  tiles.start();
  __syncwarp();
#pragma unroll 1
  for (int step = 0; step < share.steps; ++step) {
    multiply_step<Tokens>(sums, weights, tiles.take(), [&] { tiles.advance(step); });
  }
  wait_for_sums(sums);
  store_sums<Tokens>(sums, arguments.output, tiling, share, shared);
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
      launch(hopper_bf16_staged_gemm<Tokens, Reader>, arguments.launch_shape(), context, arguments,
             staged);
    });
  }
}

}  // namespace MXKernels::detail::cuda
