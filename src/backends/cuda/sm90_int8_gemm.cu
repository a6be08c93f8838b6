// The staged GEMM on the int8 tensor cores, at twice the rate and half the bytes of A.
//
// That is exact if all of a thread block's rows of A and B fit int8: see Int8Scaling. The thread
// block looks at B's scales while A is being staged, in both forms, and starts on the int8 tiles.
// If a row turns out not to fit, it starts again on the bf16 ones.
//
//                                  yes: int8 wgmma --> times both units --.
//   scales of B, units of A --fit?                                        accumulators --> store
//                                  no:  bf16 wgmma -----------------------'
#include "device/sm90_scale_scan.hpp"
#include "device/sm90_tile_ring.hpp"
#include "sm90_launch.hpp"

namespace MXKernels::detail::cuda {
namespace {

using Reader = NativeReader<true>;

// See Bf16Operands.
struct Int8Operands {
  static constexpr int per_word = 1;
  static constexpr int strip_stride = int8_tile_bytes(strip_rows);

  __device__ static int tile_offset(int index) { return index * 32; }

  __device__ Word factor(const WeightStep& step, int h) const {
    return mul_bf16x2(power_of(step.scales[h]), row_factors[h]);
  }

  __device__ static uint4 expand(const Word (&codes)[2], const Word (&factors)[2], int /*i*/) {
    const auto four = [&](int h, int j) {
      return to_int8(HopperLayout::pair_in(codes[h], 2 * j),
                     HopperLayout::pair_in(codes[h], 2 * j + 1), factors[h]);
    };
    return {four(0, 0), four(1, 0), four(0, 1), four(1, 1)};
  }

  // pair_in makes 2^-127 of code 1, and under the row's base that has to become 2^-133.
  __device__ explicit Int8Operands(const RowScalings& b_rows)
      : row_factors{b_rows.of[0].power_over_base(scale_bias - 6),
                    b_rows.of[1].power_over_base(scale_bias - 6)} {}

  Word row_factors[2];
};

// The first warpgroup brings the units of the tile's rows of A to shared memory.
template <int BlockM>
class UnitsOfA {
 public:
  __device__ UnitsOfA(const Staged& staged, const Tile& tile) {
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const int row = row_of(i);
      const bool is_wanted = is_first() && row >= tile.skipped && row < tile.rows;
      units_[i] = is_wanted ? ld_global_u32(staged.units + tile.first_row + row) : any_unit;
    }
  }

  // Returns whether this thread's rows all fit.
  __device__ bool put(SharedAddress to) const {
    bool all_fit = true;
#pragma unroll
    for (int i = 0; i < count; ++i) {
      if (is_first() && row_of(i) < BlockM) st_shared_b32(to + 4 * row_of(i), units_[i]);
      all_fit &= units_[i] != 0;
    }
    return all_fit;
  }

 private:
  static constexpr Word any_unit = 1;  // for rows that are never stored: they fit
  static constexpr int count = ceil_div(BlockM, warpgroup_threads);

  __device__ static bool is_first() { return threadIdx.y + threadIdx.z == 0; }
  __device__ static int row_of(int i) { return i * warpgroup_threads + threadIdx.x; }

  Word units_[count];
};

template <int Count>
__device__ void apply_units(const int (&integers)[Count], const RowScalings& b_rows,
                            SharedAddress units, float (&accumulators)[Count]) {
#pragma unroll
  for (int j = 0; j < Count / 4; ++j) {
    const float2 a_units = ld_shared_v2_f32(units + (8 * j + threadIdx.x % 4 * 2) * 4);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      accumulators[4 * j + i] = static_cast<float>(integers[4 * j + i]) * b_rows.of[i / 2].unit *
                                (i % 2 == 0 ? a_units.x : a_units.y);
    }
  }
}

template <int BlockM>
__global__ void __launch_bounds__(max_warpgroups(BlockM) * warpgroup_threads, 1)
    hopper_int8_staged_gemm(const __grid_constant__ GemmArguments arguments,
                            const __grid_constant__ Staged staged) {
  const Schedule& schedule = arguments.schedule;
  const Tiling& tiling = schedule.tiling;
  // As in sm90_staged_gemm.cu, only the workspace is still in the making.
  Tile tile = schedule.plain_tile<BlockM>();
  if (schedule.has_groups) {
    tile = schedule.grouped_tile<BlockM>();
    if (tile.rows <= 0) return griddepcontrol_wait();
  }
  const WarpWork work = schedule.warp_work();
  ScaleScan scan(arguments, work, tile);
  auto weights = arguments.weight_stream<BlockM, Reader>(work, tile);
  weights.start();
  griddepcontrol_launch_dependents();
  const SharedAddress bf16_barriers = schedule.ring_barriers(work);
  const SharedAddress int8_barriers = bf16_barriers + tiling.ring_barrier_bytes();
  const SharedAddress units = int8_barriers + 2 * tiling.ring_barrier_bytes();
  TileRing<BlockM, int8_tile_bytes(1)> int8_ring(staged.int8_tiles, staged.rows, tiling, work,
                                                 2 * tiling.stages, int8_barriers);

  Store<BlockM> store(arguments.output, schedule, work, tile);
  store.prepare();
  const RowScalings b_rows = scan.finish();

  griddepcontrol_wait();
  const UnitsOfA<BlockM> a_units(staged, tile);
  int8_ring.start(tile);
  const bool a_fits = a_units.put(units);

  const auto multiply_from = [&](auto& ring, const auto& operands, auto& accumulators) {
    mainloop(
        accumulators, operands, weights, work.steps, [&](int /*step*/) { return ring.take(); },
        [&](int step) { ring.advance(step, tile, Tile{}); });
  };
  float accumulators[BlockM / 2] = {};
  if (warp_uniform(__syncthreads_and(a_fits && b_rows.fit()))) {
    int integers[BlockM / 2] = {};
    multiply_from(int8_ring, Int8Operands(b_rows), integers);
    apply_units(integers, b_rows, units, accumulators);
  } else {
    int8_ring.abandon();
    TileRing<BlockM, tile_bytes(1)> ring(staged.tiles, staged.rows, tiling, work, tiling.stages,
                                         bf16_barriers);
    ring.start(tile);
    multiply_from(ring, Bf16Operands<Reader>{}, accumulators);
  }
  store(accumulators);
}

}  // namespace

void launch_int8_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context) {
  for_each_batch(problem, tiling, [&](const Batch& batch) {
    const Staged staged = launch_staging(problem, tiling, batch, context);
    const GemmArguments arguments(problem, tiling, batch);
    with_block_m(tiling.block_m, [&]<int BlockM>(std::integral_constant<int, BlockM>) {
      if constexpr (is_compiled(Method::int8, BlockM)) {
        launch(hopper_int8_staged_gemm<BlockM>,
               arguments.schedule.launch_shape(context.device.processors), context, arguments,
               staged);
      }
    });
  });
}

}  // namespace MXKernels::detail::cuda
