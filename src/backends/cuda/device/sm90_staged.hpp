// The second launch of the staged GEMMs, which finds A in the workspace as ready-made tiles.
//
// Each split-K slice keeps a ring of those tiles full with bulk copies.
//
//   workspace --bulk copy--> ring of each slice ------.
//                                                     wgmma --> accumulators --> store
//   B --copy--> ring of each warp --expand--> registers
#pragma once

#include "backends/cuda/sm90_launch.hpp"
#include "sm90_gemm_arguments.hpp"
#include "sm90_tile_ring.hpp"

namespace MXKernels::detail::cuda {

// Calls `function` with the accumulators of the narrowest width, from `Width` up, that has `rows`.
template <int Width, int Count, class Function>
__device__ inline void with_width(float (&accumulators)[Count], int rows,
                                  const Function& function) {
  if constexpr (Width < 2 * Count) {
    if (rows > Width)
      return with_width<Width + width_step(2 * Count)>(accumulators, rows, function);
  }
  function(reinterpret_cast<float (&)[Width / 2]>(accumulators));
}

// A Product is the main loop's kind of operands for one tile of C. Its `finish` turns the
// accumulators into the product's values.
template <Method method, int BlockM, class Product>
__device__ inline void multiply_staged(const GemmArguments& arguments, const Staged& staged) {
  using Reader = typename Product::Reader;
  const Schedule& schedule = arguments.schedule;
  const bool is_persistent = schedule.tiling.residency == Residency::persistent;
  // The staging kernel lets this one start only after its own wait. So whatever wrote B and the
  // offsets has finished, and only the workspace is still in the making.
  TileIndex index;
  const auto find_tile = [&] {
    if (!schedule.has_groups) return schedule.plain_tile<BlockM>(index);
    return index.m < schedule.m_tiles ? schedule.grouped_tile<BlockM>(index) : Tile{};
  };
  if (is_persistent) schedule.advance(index, 0);
  Tile tile = find_tile();
  // Without the wait, this kernel could end before that one.
  if (tile.rows <= 0) return griddepcontrol_wait();
  const WarpWork work = schedule.warp_work();
  auto weights = arguments.weight_stream<method, BlockM, Reader>(work, tile);
  weights.start();
  griddepcontrol_launch_dependents();
  TileRing<BlockM, Product::row_bytes> ring(staged.tiles, staged.rows, schedule.tiling, work,
                                            schedule.ring_barriers(work));

  griddepcontrol_wait();
  ring.start(tile);
#pragma unroll 1
  do {
    Tile next{};
    if (is_persistent) {
      schedule.advance(index, gridDim.x);
      next = find_tile();
    }
    const Bias bias = arguments.prepare_store<BlockM>(work, tile);
    Product product(staged, tile);
    float accumulators[BlockM / 2] = {};
    with_width<width_step(BlockM)>(accumulators, tile.rows, [&](auto& in_use) {
      mainloop<BlockM>(
          in_use, product, weights, work.steps, [&](int /*step*/) { return ring.take(); },
          [&](int step) { ring.advance(step, tile, next); });
    });
    if (next.rows > 0) {
      weights = arguments.weight_stream<method, BlockM, Reader>(work, next);
      weights.start();
    }
    product.finish(accumulators, arguments, staged, work, tile);
    // Made only now, since the main loop has no registers to spare.
    Store<BlockM>(arguments.output, bias, schedule, work, tile)(accumulators);
    tile = next;
  } while (tile.rows > 0);
}

// Stages each batch of A, and has `kernel` multiply it.
template <auto kernel>
void launch_staged(const GemmProblem& problem, const Tiling& tiling, const Context& context) {
  for_each_batch(problem, tiling, [&](const Batch& batch) {
    const Staged staged = launch_staging(problem, tiling, batch, context);
    const GemmArguments arguments(problem, tiling, batch);
    launch<kernel>(arguments.schedule.launch_shape(context.device.processors), context, arguments,
                   staged);
  });
}

}  // namespace MXKernels::detail::cuda
