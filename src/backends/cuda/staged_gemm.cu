// The GEMM in two launches: A is quantised once, into the workspace, as ready-made tiles.
//
// Each team keeps a ring of those tiles full with bulk copies.
//
//   workspace --bulk copy--> ring of each team -------.
//                                                     wgmma --> sums --> store step
//   B --copy--> ring of each warp --expand--> registers
#include "device/gemm_arguments.hpp"
#include "device/tile_ring.hpp"
#include "launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

template <int Tokens, class Reader>
__global__ void __launch_bounds__(most_warpgroups(Tokens) * warpgroup_threads, 1)
    hopper_bf16_staged_gemm(const __grid_constant__ GemmArguments arguments,
                            const __grid_constant__ Staged staged) {
  const Schedule& schedule = arguments.schedule;
  const bool is_persistent = schedule.tiling.residency == Residency::persistent;
  // The staging kernel lets this one start only after its own wait. So whatever wrote B and the
  // offsets has finished, and only the workspace is still in the making.
  Tile tile = schedule.plain_tile<Tokens>();
  if (schedule.has_groups) {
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
  TileRing<Tokens, tile_bytes(1)> ring(staged.tiles, staged.tokens, schedule.tiling, share,
                                       schedule.tiling.stages, schedule.ring_barriers(share));

  wait_for_earlier_kernels();
  ring.start(tile);
#pragma unroll 1
  do {
    StoreStep<Tokens> store(arguments.output, schedule, share, tile);
    store.prepare();
    const Tile next = is_persistent ? schedule.tile_after<Tokens>(tile, gridDim.x) : Tile{};
    float sums[Tokens / 2] = {};
    multiply(
        sums, Bf16Operands<Reader>{}, weights, share.steps,
        [&](int /*step*/) { return ring.take(); },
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
  for_each_batch(problem, tiling, [&](const Batch& batch) {
    const Staged staged = launch_staging(problem, tiling, batch, context);
    const GemmArguments arguments(problem, tiling, batch);
    with_variant(tiling.tokens, problem, [&]<int Tokens, class Reader>(Variant<Tokens, Reader>) {
      launch(hopper_bf16_staged_gemm<Tokens, Reader>,
             arguments.schedule.launch_shape(context.device.processors), context, arguments,
             staged);
    });
  });
}

}  // namespace MXKernels::detail::cuda
