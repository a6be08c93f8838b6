// The GEMM in two launches: A is quantised once, into the workspace, as ready-made tiles.
//
// Each split-K slice keeps a ring of those tiles full with bulk copies.
//
//   workspace --bulk copy--> ring of each slice ------.
//                                                     wgmma --> accumulators --> store
//   B --copy--> ring of each warp --expand--> registers
#include "device/sm90_gemm_arguments.hpp"
#include "device/sm90_tile_ring.hpp"
#include "sm90_launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

template <int BlockM, class Reader>
__global__ void __launch_bounds__(max_warpgroups(BlockM) * warpgroup_threads, 1)
    hopper_bf16_staged_gemm(const __grid_constant__ GemmArguments arguments,
                            const __grid_constant__ Staged staged) {
  const Schedule& schedule = arguments.schedule;
  const bool is_persistent = schedule.tiling.residency == Residency::persistent;
  // The staging kernel lets this one start only after its own wait. So whatever wrote B and the
  // offsets has finished, and only the workspace is still in the making.
  Tile tile = schedule.plain_tile<BlockM>();
  if (schedule.has_groups) {
    tile = schedule.grouped_tile<BlockM>();
    // Without the wait, this kernel could end before that one.
    if (tile.rows <= 0) return griddepcontrol_wait();
  } else if (is_persistent) {
    tile = schedule.tile_after<BlockM>(tile, 0);
  }
  const WarpWork work = schedule.warp_work();
  auto weights = arguments.weight_stream<BlockM, Reader>(work, tile);
  weights.start();
  griddepcontrol_launch_dependents();
  TileRing<BlockM, tile_bytes(1)> ring(staged.tiles, staged.rows, schedule.tiling, work,
                                       schedule.tiling.stages, schedule.ring_barriers(work));

  griddepcontrol_wait();
  ring.start(tile);
#pragma unroll 1
  do {
    Store<BlockM> store(arguments.output, schedule, work, tile);
    store.prepare();
    const Tile next = is_persistent ? schedule.tile_after<BlockM>(tile, gridDim.x) : Tile{};
    float accumulators[BlockM / 2] = {};
    mainloop(
        accumulators, Bf16Operands<Reader>{}, weights, work.steps,
        [&](int /*step*/) { return ring.take(); },
        [&](int step) { ring.advance(step, tile, next); });
    tile = next;
    if (tile.rows > 0) {
      weights = arguments.weight_stream<BlockM, Reader>(work, tile);
      weights.start();
    }
    store(accumulators);
  } while (tile.rows > 0);
}

}  // namespace

void launch_staged_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context) {
  for_each_batch(problem, tiling, [&](const Batch& batch) {
    const Staged staged = launch_staging(problem, tiling, batch, context);
    const GemmArguments arguments(problem, tiling, batch);
    with_variant(tiling.block_m, problem, [&]<int BlockM, class Reader>(Variant<BlockM, Reader>) {
      launch(hopper_bf16_staged_gemm<BlockM, Reader>,
             arguments.schedule.launch_shape(context.device.processors), context, arguments,
             staged);
    });
  });
}

}  // namespace MXKernels::detail::cuda
