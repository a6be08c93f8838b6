// The staged GEMM on the FP8 tensor cores, at twice the rate and half the bytes of A.
//
// A warp sets each of its rows' ScaleWindow by the first step that it takes. A block outside the
// window is not rounded: it counts as zeros in the main loop, and is added in bfloat16 afterwards.
#include "device/sm90_fp8.hpp"
#include "device/sm90_staged.hpp"

namespace MXKernels::detail::cuda {
namespace {

// d[16, 8] += a[16, 16] * b[8, 16]^T in bfloat16, with `a` and `d` laid out as for wgmma.
__device__ inline void mma_sync(float* d, const uint4& a, Word b_low, Word b_high) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b_low), "r"(b_high));
}

// See Bf16Operands and multiply_staged.
template <int BlockM>
class Fp8Product {
 public:
  using Reader = NativeReader<true>;
  using Factor = uint2;
  static constexpr MmaType type = MmaType::fp8;
  static constexpr int per_word = 1;
  static constexpr int row_bytes = fp8_tile_bytes(1);

  __device__ static int tile_offset(int index) { return index * 32; }

  // Starts to load the units of A, two rows to a word.
  __device__ Fp8Product(const Staged& staged, const Tile& tile) {
#pragma unroll
    for (int i = 0; i < unit_words; ++i) {
      const int row = smaller<int>(64 * i + threadIdx.x % 32 * 2, BlockM - 2);
      a_units_[i] = ld_global_u32(staged.units + tile.first_row + row);
    }
  }

  __device__ void begin(const WeightStep& first) {
    Word largest = low_halves(first.scales[0], first.scales[1]);
    largest = __vmaxu2(largest, __shfl_xor_sync(~0U, largest, 1));
    largest = __vmaxu2(largest, __shfl_xor_sync(~0U, largest, 2));
    windows_[0] = ScaleWindow(largest & 0xFFFF);
    windows_[1] = ScaleWindow(largest >> 16);
  }

  // Scale byte 0 is never in a window, and never a misfit: its block counts as zeros.
  __device__ Factor factor(const WeightStep& step, int h) {
    const Word scale = step.scales[h];
    if (windows_[h].holds(scale)) return windows_[h].table(scale);
    misfits_ |= scale;
    return {};
  }

  __device__ static void expand(const WeightStep& step, const Factor (&tables)[2], int first_word,
                                uint4 (&operands)[2]) {
    const auto row = [&](int h) {
      return to_e5m2(word_of(step.codes[h], first_word), word_of(step.codes[h], first_word + 1),
                     tables[h]);
    };
    const uint4 rows[] = {row(0), row(1)};
    operands[0] = {rows[0].x, rows[1].x, rows[0].y, rows[1].y};
    operands[1] = {rows[0].z, rows[1].z, rows[0].w, rows[1].w};
  }

  __device__ void finish(float (&accumulators)[BlockM / 2], const GemmArguments& arguments,
                         const Staged& staged, const WarpWork& work, const Tile& tile) const {
#pragma unroll
    for (int i = 0; i < BlockM / 2; ++i) accumulators[i] *= windows_[i / 2 % 2].unit();
    if (__builtin_expect(__any_sync(~0U, misfits_ != 0), 0))
      add_misfits(accumulators, arguments, staged, work, tile);
#pragma unroll
    for (int j = 0; j < fragments; ++j) {
      const Word units = __shfl_sync(~0U, a_units_[j / 8], j % 8 * 4 + threadIdx.x % 4);
#pragma unroll
      for (int i = 0; i < 4; ++i)
        accumulators[4 * j + i] *= i % 2 == 0 ? low_half(units) : high_half(units);
    }
  }

 private:
  static constexpr int fragments = BlockM / strip_rows;
  static constexpr int unit_words = ceil_div(BlockM, 64);

  // The warp goes through its steps again, alone, and reads both operands from global memory.
  __device__ void add_misfits(float (&accumulators)[BlockM / 2], const GemmArguments& arguments,
                              const Staged& staged, const WarpWork& work, const Tile& tile) const {
    const auto& [weights, schedule, output] = arguments;
    const int lane = threadIdx.x % 32;
    const int row = smaller(schedule.first_b_row(work, tile), weights.last_tile_row) + lane / 4 * 2;
    const auto& [elements, scales, rows, cols, format] = weights.matrix;
#pragma unroll 1
    for (int step = work.first_step; step < work.first_step + work.steps; ++step) {
      const int block = step * step_blocks + lane % 4;
      const std::uint8_t* own = scales.data + HopperLayout::scale_offset(scales.pitch, row, block);
      Word factors[2];
#pragma unroll
      for (int h = 0; h < 2; ++h) {
        const bool is_misfit = block < weights.blocks && !windows_[h].holds(own[h]);
        factors[h] = is_misfit ? scale_factor(own[h]) : 0;
      }
      if (!__any_sync(~0U, (factors[0] | factors[1]) != 0)) continue;
      const std::uint8_t* codes =
          elements.data + HopperLayout::element_offset(elements.pitch, row, block, 0);
      const std::byte* line = staged.tiles + lane % 4 * 4 +
                              (Index{step} * staged.rows + tile.first_row + lane / 4) * row_bytes;
#pragma unroll 1
      for (int chunk = 0; chunk < 8; ++chunk) {
        const int pairs[] = {chunk % 2 == 0 ? 1 : 0, chunk % 2 == 0 ? 2 : 3};
        const auto pair = [&](int h, int i) {
          const Word word = ld_global_u32(codes + h * slot_row_bytes + chunk / 2 * 4);
          return scaled_pair(HopperLayout::pair_in(word, pairs[i]), factors[h]);
        };
        const uint4 operand{pair(0, 0), pair(1, 0), pair(0, 1), pair(1, 1)};
        const std::byte* from = line + (chunk ^ lane / 4) * 16;
#pragma unroll
        for (int j = 0; j < fragments; ++j) {
          const Word word = ld_global_u32(from + j * fp8_tile_bytes(strip_rows));
          mma_sync(accumulators + 4 * j, operand, pair_from_e4m3(word, pairs[0]),
                   pair_from_e4m3(word, pairs[1]));
        }
      }
    }
  }

  Word a_units_[unit_words];
  ScaleWindow windows_[2];
  Word misfits_ = 0;
};

template <int BlockM>
__global__ void __launch_bounds__(max_warpgroups(BlockM) * warpgroup_threads, 1)
    hopper_fp8_staged_gemm(const __grid_constant__ GemmArguments arguments,
                           const __grid_constant__ Staged staged) {
  multiply_staged<Method::fp8, BlockM, Fp8Product<BlockM>>(arguments, staged);
}

}  // namespace

void launch_fp8_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context) {
  with_block_m(tiling.block_m, [&]<int BlockM>(std::integral_constant<int, BlockM>) {
    if constexpr (is_compiled(Method::fp8, BlockM))
      launch_staged<hopper_fp8_staged_gemm<BlockM>>(problem, tiling, context);
  });
}

}  // namespace MXKernels::detail::cuda
