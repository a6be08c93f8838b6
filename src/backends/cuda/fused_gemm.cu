// The GEMM in one launch, for problems so small that a second launch would show.
//
// Each thread block quantises all its tokens and steps of A in shared memory, while its weights are
// on their way from DRAM, and then multiplies.
//
//   A --copy--> strips --quantise in place--> tiles --.
//                                                     wgmma --> sums --> store step
//   B --copy--> ring of each warp --expand--> registers
#include "device/gemm_arguments.hpp"
#include "device/tile_maker.hpp"
#include "launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

constexpr int cycles_for_a_step = 400;  // of one slab, on the widest tile

template <int Tokens, class Reader>
__global__ void __launch_bounds__(most_warpgroups(Tokens) * warpgroup_threads, 1)
    hopper_bf16_fused_gemm(const __grid_constant__ VectorA a,
                           const __grid_constant__ GemmArguments arguments) {
  const Schedule& schedule = arguments.schedule;
  Tile tile = schedule.plain_tile<Tokens>();
  if (schedule.has_groups) {
    wait_for_earlier_kernels();
    tile = schedule.grouped_tile<Tokens>();
    if (tile.tokens <= 0) return;
  }
  const Share share = schedule.share();
  TileMaker<Tokens, Reader::is_native> maker(a, schedule.tiling, share, tile);
  auto weights = arguments.weight_stream<Tokens, Reader>(share, tile);

  wait_for_earlier_kernels();
  let_next_kernel_start();
  // Copies land in order, and A is mostly in L2 when B is not. So the weights follow the last
  // strip, and only a few of them until A is done.
  constexpr int strips_ahead = Tokens == widest_fused_tile ? 2 : 3;
  constexpr int early_steps = 2;
#pragma unroll
  for (int i = 0; i < strips_ahead; ++i) maker.request();
  const bool has_many_strips = !maker.has_requested_all();
  if (!has_many_strips) {
    weights.start(0, early_steps);
  } else if (tile.first_token == 0 || schedule.has_groups) {
    weights.prefetch();  // once, for all tiles of tokens
  }
  StoreStep<Tokens> store(arguments.output, schedule, share, tile);
  store.prepare();
  if (has_many_strips) {
#pragma unroll 1
    do {
      wait_for_copy_groups<strips_ahead - 1>();
      maker.request();
      maker.convert();
    } while (!maker.has_requested_all());
    weights.start(0, early_steps);
  }
  wait_for_copy_groups<strips_ahead - 1 + early_steps>();
#pragma unroll 1
  while (!maker.has_converted_all()) {
    maker.convert();
    wait_for_copy_groups<early_steps>();
  }
  publish_to_async_proxy();
  weights.start(early_steps);
  __syncthreads();
  // In lockstep, all warpgroups would expand at once, and then queue for the tensor cores.
  if constexpr (Tokens == widest_fused_tile) idle_for(share.warpgroup * cycles_for_a_step);

  float sums[Tokens / 2] = {};
  const TileAddress first =
      tile_address(share.shared + (share.first_step - share.first_block_step) * tile_bytes(Tokens));
  multiply(
      sums, Bf16Operands<Reader>{}, weights, share.steps,
      [&](int step) { return first + step * (tile_bytes(Tokens) / 16); }, [](int /*step*/) {});
  store(sums);
}

}  // namespace

void launch_fused_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context) {
  const GemmArguments arguments(problem, tiling,
                                first_batch(problem, tiling.method, tiling.tokens));
  with_variant(tiling.tokens, problem, [&]<int Tokens, class Reader>(Variant<Tokens, Reader>) {
    if constexpr (is_compiled(Method::fused, Tokens)) {
      launch(hopper_bf16_fused_gemm<Tokens, Reader>,
             arguments.schedule.launch_shape(context.device.processors), context, VectorA(problem),
             arguments);
    }
  });
}

}  // namespace MXKernels::detail::cuda
