// The last phase of every GEMM kernel: the split-K reduction, and then the epilogue.
#pragma once

#include "sm90_epilogue.hpp"
#include "sm90_reduction.hpp"

namespace MXKernels::detail::cuda {

// Whether the reduction is Reduction::exchange_halves.
MXKERNELS_INLINE constexpr bool exchanges_halves(const Tiling& tiling, bool has_simple_epilogue) {
  return tiling.slices() == 2 && has_simple_epilogue;
}

template <int BlockM>
class Store {
 public:
  __device__ Store(const Output& output, const Schedule& schedule, const WarpWork& work,
                   const Tile& tile)
      : writer_(output, schedule, work, tile),
        output_(output),
        tiling_(schedule.tiling),
        reduction_(schedule, work) {}

  // All threads of the cluster call this before the main loop, which hides its latencies.
  __device__ void prepare() {
    writer_.request_bias();
    reduction_.prepare([&] { return exchanges_halves(tiling_, output_.is_simple); });
  }

  // All threads call this after the main loop. With one slice and a simple epilogue, it leaves
  // shared memory alone.
  __device__ void operator()(const float (&accumulators)[BlockM / 2]) const {
    constexpr int fragments = Reduction<BlockM>::fragments;
    const int slices = tiling_.slices();
    if (slices == 1 && output_.is_simple) {
#pragma unroll
      for (int j = 0; j < fragments; ++j) writer_.write_simple(j, fragment(accumulators, j));
      return;
    }

    reduction_.wait_for_buffers();
    if (exchanges_halves(tiling_, output_.is_simple)) {
      return reduction_.exchange_halves(
          accumulators, [&](int j, const float4& total) { writer_.write_simple(j, total); });
    }
    reduction_.send_to_owners(accumulators);
    if (__builtin_expect(output_.is_simple, 1)) {
      reduction_.template gather<smaller((fragments + 2) / 3, 2)>(
          [&](int first, const auto& totals) {
#pragma unroll
            for (const float4& total : totals) {
              writer_.write_simple(first, total);
              first += slices;
            }
          });
    } else if (output_.matrix.type != ScalarType::f64) {
      reduction_.template gather<smaller((fragments + 1) / 2, 4)>(
          [&](int first, const auto& totals) { writer_.write_any(first, slices, totals); });
    } else {
      reduction_.template gather<1>(
          [&](int j, const auto& totals) { writer_.write_doubles(j, totals[0]); });
    }
  }

 private:
  FragmentWriter writer_;
  const Output& output_;
  const Tiling& tiling_;
  Reduction<BlockM> reduction_;
};

}  // namespace MXKernels::detail::cuda
