// The GEMM in one launch, for problems so small that a second launch would show.
//
// Each thread block quantises all its rows and steps of A in shared memory, while its weights are
// on their way from DRAM, and then multiplies.
//
//   A --copy--> strips --quantise in place--> tiles --.
//                                                     wgmma --> accumulators --> store
//   B --copy--> ring of each warp --expand--> registers
#include "device/sm90_gemm_arguments.hpp"
#include "device/sm90_tile_maker.hpp"
#include "sm90_launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

constexpr int cycles_for_a_step = 400;  // of one warpgroup, on the widest tile

template <int BlockM, class Reader, class Quantizer>
__global__ void __launch_bounds__(max_warpgroups(BlockM) * warpgroup_threads, 1)
    hopper_bf16_fused_gemm(const __grid_constant__ VectorA<Quantizer> a,
                           const __grid_constant__ GemmArguments arguments) {
  const Schedule& schedule = arguments.schedule;
  Tile tile = schedule.plain_tile<BlockM>({});
  if (schedule.has_groups) {
    griddepcontrol_wait();
    tile = schedule.grouped_tile<BlockM>({});
    if (tile.rows <= 0) return;
  }
  const WarpWork work = schedule.warp_work();
  TileMaker<BlockM, Reader::is_native, Quantizer> maker(a, schedule.tiling, work, tile);
  auto weights = arguments.weight_stream<Method::fused, BlockM, Reader>(work, tile);
  // Copies land in order, and A is mostly in L2 when B is not. So the weights follow the last
  // strip, and only a few of them until A is done. One tile along M asks L2 for them sooner: at
  // once, unless that would hold up many strips.
  constexpr int strips_ahead = BlockM == max_fused_block_m ? 2 : 3;
  constexpr int early_steps = 2;
  const bool has_many_strips = maker.has_more_strips_than(strips_ahead);
  const bool prefetches = tile.first_row == 0 || schedule.has_groups;
  if (prefetches && !has_many_strips) weights.prefetch();

  griddepcontrol_wait();
  griddepcontrol_launch_dependents();
#pragma unroll
  for (int i = 0; i < strips_ahead; ++i) maker.request();
  if (!has_many_strips) {
    weights.start(0, early_steps);
  } else if (prefetches) {
    weights.prefetch();
  }
  const Bias bias = arguments.prepare_store<BlockM>(work, tile);
  const Store<BlockM> store(arguments.output, bias, schedule, work, tile);
  if (has_many_strips) {
#pragma unroll 1
    do {
      cp_async_wait_group<strips_ahead - 1>();
      maker.request();
      maker.convert();
    } while (!maker.has_requested_all());
    weights.start(0, early_steps);
  }
  cp_async_wait_group<strips_ahead - 1 + early_steps>();
#pragma unroll 1
  while (!maker.has_converted_all()) {
    maker.convert();
    cp_async_wait_group<early_steps>();
  }
  fence_proxy_async();
  weights.start(early_steps);
  __syncthreads();
  // In lockstep, all warpgroups would expand at once, and then queue for the tensor cores.
  if constexpr (BlockM == max_fused_block_m) spin_for(work.warpgroup * cycles_for_a_step);

  float accumulators[BlockM / 2] = {};
  const TileAddress first =
      tile_address(work.shared + (work.first_step - work.first_cta_step) * tile_bytes(BlockM));
  Bf16Operands<Reader> operands;
  mainloop<BlockM>(
      accumulators, operands, weights, work.steps,
      [&](int step) { return first + step * (tile_bytes(BlockM) / 16); }, [](int /*step*/) {});
  store(accumulators);
}

}  // namespace

void launch_fused_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context) {
  const GemmArguments arguments(problem, tiling,
                                {.groups = problem.groups, .count = static_cast<int>(problem.m())});
  with_variant(tiling.block_m, problem, [&]<int BlockM, class Reader>(Variant<BlockM, Reader>) {
    if constexpr (is_compiled(Method::fused, BlockM)) {
      const auto launch_with = [&]<class Quantizer>(Tag<Quantizer>) {
        launch<hopper_bf16_fused_gemm<BlockM, Reader, Quantizer>>(
            arguments.schedule.launch_shape(context.device.processors), context,
            VectorA<Quantizer>(problem), arguments);
      };
      // NativeReader<false> meets only a weight-only A.
      if constexpr (!std::is_same_v<Reader, NativeReader<false>>) {
        if (needs_general_quantizer(problem.a)) return launch_with(Tag<GeneralQuantizer>{});
      }
      launch_with(Tag<Fp4Quantizer>{});
    }
  });
}

}  // namespace MXKernels::detail::cuda
