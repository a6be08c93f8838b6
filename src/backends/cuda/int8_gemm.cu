// The staged GEMM on the int8 tensor cores, at twice the rate and half the bytes of A.
//
// That is exact if each of a thread block's rows of B and tokens fits a Window. The thread block
// looks at B's scales while A is being staged, in both forms, and starts on the int8 tiles. If a
// row or a token turns out not to fit, it starts again on the bf16 ones.
//
//                                  yes: int8 wgmma --> times both units --.
//   scales of B, units of A --fit?                                         sums --> store step
//                                  no:  bf16 wgmma -----------------------'
#include "device/scale_scan.hpp"
#include "device/tile_ring.hpp"
#include "launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

using Reader = NativeReader<true>;

// See Bf16Operands.
struct Int8Operands {
  static constexpr int per_word = 1;
  static constexpr int strip_stride = int8_tile_bytes(strip_tokens);

  __device__ static int tile_offset(int index) { return index * 32; }

  __device__ Word factor(const WeightStep& step, int h) const {
    return multiply_pairs(power_of(step.scales[h]), row_factors[h]);
  }

  __device__ static uint4 expand(const Word (&codes)[2], const Word (&factors)[2], int /*i*/) {
    const auto four = [&](int h, int j) {
      return to_int8(HopperLayout::pair_in(codes[h], 2 * j),
                     HopperLayout::pair_in(codes[h], 2 * j + 1), factors[h]);
    };
    return {four(0, 0), four(1, 0), four(0, 1), four(1, 1)};
  }

  // pair_in makes 2^-127 of code 1, and under the window's base that has to become 2^-133.
  __device__ explicit Int8Operands(const RowWindows& rows)
      : row_factors{rows.of[0].power_over_base(scale_bias - 6),
                    rows.of[1].power_over_base(scale_bias - 6)} {}

  Word row_factors[2];
};

// The first warpgroup brings the units of the tile's tokens to shared memory.
template <int Tokens>
class TokenUnits {
 public:
  __device__ TokenUnits(const Staged& staged, const Tile& tile) {
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const int token = token_of(i);
      const bool is_wanted = is_first() && token >= tile.skipped && token < tile.tokens;
      units_[i] = is_wanted ? load_global_word(staged.units + tile.first_token + token) : any_unit;
    }
  }

  // Returns whether this thread's tokens all fit.
  __device__ bool put(SharedAddress to) const {
    bool all_fit = true;
#pragma unroll
    for (int i = 0; i < count; ++i) {
      if (is_first() && token_of(i) < Tokens) store_shared_word(to + 4 * token_of(i), units_[i]);
      all_fit &= units_[i] != 0;
    }
    return all_fit;
  }

 private:
  static constexpr Word any_unit = 1;  // for tokens whose sums are never stored: they fit
  static constexpr int count = ceil_div(Tokens, warpgroup_threads);

  __device__ static bool is_first() { return threadIdx.y + threadIdx.z == 0; }
  __device__ static int token_of(int i) { return i * warpgroup_threads + threadIdx.x; }

  Word units_[count];
};

template <int Count>
__device__ void apply_units(const int (&integers)[Count], const RowWindows& rows,
                            SharedAddress units, float (&sums)[Count]) {
#pragma unroll
  for (int j = 0; j < Count / 4; ++j) {
    const float2 tokens = load_shared_floats(units + (8 * j + threadIdx.x % 4 * 2) * 4);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      sums[4 * j + i] = static_cast<float>(integers[4 * j + i]) * rows.of[i / 2].unit *
                        (i % 2 == 0 ? tokens.x : tokens.y);
    }
  }
}

template <int Tokens>
__global__ void __launch_bounds__(most_warpgroups(Tokens) * warpgroup_threads, 1)
    hopper_int8_staged_gemm(const __grid_constant__ GemmArguments arguments,
                            const __grid_constant__ Staged staged) {
  const Schedule& schedule = arguments.schedule;
  const Tiling& tiling = schedule.tiling;
  // As in staged_gemm.cu, only the workspace is still in the making.
  Tile tile = schedule.plain_tile<Tokens>();
  if (schedule.has_groups) {
    tile = schedule.grouped_tile<Tokens>();
    if (tile.tokens <= 0) return wait_for_earlier_kernels();
  }
  const Share share = schedule.share();
  ScaleScan scan(arguments, share, tile);
  auto weights = arguments.weight_stream<Tokens, Reader>(share, tile);
  weights.start();
  let_next_kernel_start();
  const SharedAddress bf16_barriers = schedule.ring_barriers(share);
  const SharedAddress int8_barriers = bf16_barriers + tiling.ring_barrier_bytes();
  const SharedAddress units = int8_barriers + 2 * tiling.ring_barrier_bytes();
  TileRing<Tokens, int8_tile_bytes(1)> int8_ring(staged.int8_tiles, staged.tokens, tiling, share,
                                                 2 * tiling.stages, int8_barriers);

  StoreStep<Tokens> store(arguments.output, schedule, share, tile);
  store.prepare();
  const RowWindows rows = scan.finish();

  wait_for_earlier_kernels();
  const TokenUnits<Tokens> tokens(staged, tile);
  int8_ring.start(tile);
  const bool tokens_fit = tokens.put(units);

  const auto multiply_from = [&](auto& ring, const auto& operands, auto& sums) {
    multiply(
        sums, operands, weights, share.steps, [&](int /*step*/) { return ring.take(); },
        [&](int step) { ring.advance(step, tile, Tile{}); });
  };
  float sums[Tokens / 2] = {};
  if (warp_uniform(__syncthreads_and(tokens_fit && rows.fit()))) {
    int integers[Tokens / 2] = {};
    multiply_from(int8_ring, Int8Operands(rows), integers);
    apply_units(integers, rows, units, sums);
  } else {
    int8_ring.abandon();
    TileRing<Tokens, tile_bytes(1)> ring(staged.tiles, staged.tokens, tiling, share, tiling.stages,
                                         bf16_barriers);
    ring.start(tile);
    multiply_from(ring, Bf16Operands<Reader>{}, sums);
  }
  store(sums);
}

}  // namespace

void launch_int8_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context) {
  for_each_batch(problem, tiling, [&](const Batch& batch) {
    const Staged staged = launch_staging(problem, tiling, batch, context);
    const GemmArguments arguments(problem, tiling, batch);
    with_width(tiling.tokens, [&]<int Tokens>(std::integral_constant<int, Tokens>) {
      if constexpr (is_compiled(Method::int8, Tokens)) {
        launch(hopper_int8_staged_gemm<Tokens>,
               arguments.schedule.launch_shape(context.device.processors), context, arguments,
               staged);
      }
    });
  });
}

}  // namespace MXKernels::detail::cuda
