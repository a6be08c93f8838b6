// The GEMM in one launch, for problems so small that a second launch would show.
//
// Each team quantises its own tokens and steps of A into shared memory, while its weights are on
// their way from DRAM, and then multiplies. If the steps do not all fit, it does so in rounds.
//
//   A --copy--> tiles --quantise in place--> tiles --.
//                                                    wgmma --> sums --> store step
//   B --copy--> ring of each warp --expand--> registers
#include "device/activations.cuh"
#include "device/gemm_arguments.cuh"
#include "launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

template <int Tokens, class Reader>
__global__ void __launch_bounds__(most_warpgroups* warpgroup_threads, 1)
    hopper_bf16_fused_gemm(const __grid_constant__ GemmArguments arguments,
                           const __grid_constant__ Activations a) {
  const Tiling& tiling = arguments.tiling;
  const Share share = arguments.schedule.share(tiling);
  const SharedAddress shared = dynamic_shared_memory();
  const SharedAddress tiles = shared + share.team * tiling.stages * tile_bytes(Tokens);
  auto weights = arguments.weight_stream<Tokens, Reader>(share, shared);
  const StripLane lane(Tokens);
  const auto sync_team = [&] { sync_threads_at(1 + share.team, tiling.slabs * warpgroup_threads); };

  // Calls visit(first token, step, address) for this warp's strips of a round.
  const auto for_each_strip = [&](int steps, const auto& visit) {
    constexpr unsigned strips = Tokens / strip_tokens;
#pragma unroll 1
    for (unsigned i = share.slab * 4 + share.warp; i < steps * strips; i += tiling.slabs * 4) {
      const int step = i / strips;
      const int strip = i % strips;
      if (strip * strip_tokens >= share.tokens) continue;
      visit(share.first_token + strip * strip_tokens, step,
            tiles + step * tile_bytes(Tokens) + strip * half_strip_bytes);
    }
  };

  float sums[Tokens / 2] = {};
  wait_for_sums(sums);
  wait_for_earlier_kernels();
  let_next_kernel_start();
#pragma unroll 1
  for (int done = 0; done < share.steps; done += tiling.stages) {
    const int steps = smaller(tiling.stages, share.steps - done);
    if (done > 0) sync_team();
    for_each_strip(steps, [&](Index first_token, int step, SharedAddress strip) {
      lane.request<2>(a, first_token, share.first_step + done + step, strip);
    });
    close_copy_group();
    if (done == 0) {
      weights.start();
      wait_for_copy_groups<weight_slots(Tokens)>();
    } else {
      wait_for_copy_groups<0>();
    }
    for_each_strip(steps, [&](Index, int, SharedAddress strip) { lane.convert(a, strip); });
    publish_to_async_proxy();
    sync_team();

#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      multiply_step<Tokens>(sums, weights, tiles + step * tile_bytes(Tokens), [] {});
    }
    wait_for_sums(sums);
  }
  store_sums<Tokens>(sums, arguments.output, tiling, share, shared);
}

}  // namespace

void launch_fused_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context) {
  const GemmArguments arguments(problem, tiling);
  with_variant(tiling.tokens, problem.b, [&]<int Tokens, class Reader>(Variant<Tokens, Reader>) {
    if constexpr (Tokens <= widest_fused_tile) {
      launch(hopper_bf16_fused_gemm<Tokens, Reader>, arguments.launch_shape(), context, arguments,
             Activations(problem));
    }
  });
}

}  // namespace MXKernels::detail::cuda
