// The mma.sync GEMM. `Tiles` is Bf16Tiles or F64Tiles, and `Reader` NativeReader or GeneralReader.
//
//   A --copy, or read and split--> tile --quantise in place--.
//                                                            mma.sync --> accumulators --> store
//   B --copy--> patches --expand, and transpose--> registers
//
// One step is loaded while the one before is multiplied, so a step takes one barrier.
#pragma once

#include <cstddef>

#include "sm80_general_reader.hpp"
#include "sm80_native_reader.hpp"
#include "sm80_runtime.hpp"
#include "sm80_store.hpp"

namespace MXKernels::detail::cuda::sm80 {

struct Arguments {
  Arguments(const Job& job, const Tiling& chosen, const Batch& launched, const Context& context)
      : tiling(chosen),
        blocks(job.blocks),
        split_blocks(tiling.steps(blocks) * tiling.step_blocks),
        warp_tiles_shift(log2_of(tiling.warp_tiles)),
        layout(job, tiling),
        batch(launched),
        output(tiling.splits > 1 ? sums_of(job, batch, context) : rows_of(job.problem.c, batch),
               tiling.splits > 1 ? Epilogue{} : job.problem.epilogue, batch, tiling, layout),
        grid(grid_of(job, tiling, batch)) {}

  Tiling tiling;
  int blocks;  // along K
  int split_blocks;
  int warp_tiles_shift;
  SharedLayout layout;
  Batch batch;
  Output output;
  dim3 grid;
};

template <class Tiles, class Reader>
__global__ void __launch_bounds__(32 * max_warps(Tiles::block_m), 1)
    ampere_gemm(const __grid_constant__ typename Tiles::Operand a,
                const __grid_constant__ typename Reader::Operand b,
                const __grid_constant__ Arguments arguments) {
  extern __shared__ __align__(128) std::byte memory[];
  const Tiling& tiling = arguments.tiling;
  const SharedLayout& layout = arguments.layout;
  const Tile tile = own_tile(arguments.batch, Tiles::block_m);
  if (tile.rows <= 0) return;
  const int warp = warp_uniform(threadIdx.x / 32);
  WarpWork work{.first_block = static_cast<int>(blockIdx.y) * arguments.split_blocks,
                .slice = warp >> arguments.warp_tiles_shift,
                .warp_tile = warp & (tiling.warp_tiles - 1),
                .warp = warp,
                .lane = threadIdx.x % 32};
  materialize(work.lane);

  const SharedAddress shared = cvta_shared(memory);
  const Tiles tiles(a, tiling, tile, shared);
  Reader reader(b, tiling, tile, work, shared + layout.b_offset);
  Store<typename Tiles::Real> store(arguments.output, tiling, layout, tile);
  store.request_bias();
  typename Tiles::Real accumulators[Tiles::strips][2][4] = {};

  // The first turn only loads, so that the kernel holds that code once.
  const int end = smaller(work.first_block + arguments.split_blocks, arguments.blocks);
#pragma unroll 1
  for (int next = work.first_block, blocks = 0, a_stage = layout.a_stage_bytes,
           b_stage = layout.b_stage_bytes;
       ; next += tiling.step_blocks) {
    if (next < end) {
      tiles.request(next, a_stage ^ layout.a_stage_bytes);
      cp_async_commit_group();
      reader.request(next, b_stage ^ layout.b_stage_bytes);
      cp_async_commit_group();
    }
    reader.multiply(accumulators, tiles, blocks, a_stage, b_stage);
    if (next >= end) break;
    a_stage ^= layout.a_stage_bytes;
    b_stage ^= layout.b_stage_bytes;
    blocks = smaller(end - next, tiling.step_blocks);
    tiles.convert(next, blocks, a_stage);
    reader.complete(b_stage);
    cp_async_wait_group<0>();
    __syncthreads();
  }
  store.from_accumulators(accumulators, memory, work);
}

// Launches the kernel that is compiled for the tiling's block_m.
template <Method method, template <int> class Tiles, class Reader, std::size_t Choice = 0, class A>
void launch(const A& a, const GemmProblem& problem, const Arguments& arguments,
            const Context& context) {
  if constexpr (Choice < block_m_choices.size()) {
    constexpr int block_m = block_m_choices[Choice];
    const Tiling& tiling = arguments.tiling;
    if constexpr (is_compiled(method, std::is_same_v<Reader, NativeReader>, block_m)) {
      if (tiling.block_m == block_m) {
        return launch_kernel(ampere_gemm<Tiles<block_m>, Reader>, "launch an mma.sync kernel",
                             arguments.grid, tiling.threads(), arguments.layout.bytes, context, a,
                             typename Reader::Operand(problem, tiling), arguments);
      }
    }
    launch<method, Tiles, Reader, Choice + 1>(a, problem, arguments, context);
  }
}

}  // namespace MXKernels::detail::cuda::sm80
