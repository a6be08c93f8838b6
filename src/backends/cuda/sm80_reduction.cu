// The last launch of a product whose K is split among thread blocks. It adds their sums in order,
// and ends in the GEMM's own store. A thread takes one run.
#include "device/sm80_runtime.hpp"
#include "device/sm80_store.hpp"
#include "sm80_launch.hpp"

namespace MXKernels::detail::cuda::sm80 {
namespace {

constexpr int runs_across = Tiling{}.block_n() / run_size;
static_assert(Tiling{}.threads() == Tiling{}.block_m * runs_across);

struct Reduction {
  Tiling tiling;
  SharedLayout layout;
  Batch batch;
  Output output;
  DenseOutput sums;
  int splits;
};

__global__ void __launch_bounds__(Tiling{}.threads())
    ampere_reduce(const __grid_constant__ Reduction reduction) {
  extern __shared__ __align__(128) std::byte memory[];
  const Tile tile = own_tile(reduction.batch, Tiling{}.block_m);
  if (tile.rows <= 0) return;
  Store<float> store(reduction.output, reduction.tiling, reduction.layout, tile);
  store.request_bias();

  const DenseOutput& sums = reduction.sums;
  const int row = threadIdx.x / runs_across;
  const int col = threadIdx.x % runs_across * run_size;
  const int col_of_c = tile.n_tile * Tiling{}.block_n() + col;
  float4 low{-0.F, -0.F, -0.F, -0.F};  // adding -0 changes nothing
  float4 high = low;
  if (row < tile.rows && col_of_c < sums.cols) {
    const float* from =
        static_cast<float*>(sums.data) + sums.offset(tile.first_row + row, col_of_c);
    const auto add = [](float4& total, const float* next) {
      const auto [x, y, z, w] = *reinterpret_cast<const float4*>(next);
      total = {total.x + x, total.y + y, total.z + z, total.w + w};
    };
#pragma unroll 8
    for (int split = 0; split < reduction.splits; ++split, from += sums.offset(sums.rows, 0)) {
      add(low, from);
      add(high, from + 4);
    }
  }
  store.from_runs({low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}, row, col, memory);
}

}  // namespace

void launch_reduction(const Job& job, int splits, const Batch& batch, const Context& context) {
  constexpr Tiling tiling;
  const SharedLayout layout(job, tiling);
  const Reduction reduction{
      .tiling = tiling,
      .layout = layout,
      .batch = batch,
      .output = Output(rows_of(job.problem.c, batch), job.problem.epilogue, batch, tiling, layout),
      .sums = sums_of(job, batch, context),
      .splits = splits};
  launch_kernel(ampere_reduce, "launch the reduction of a split K", grid_of(job, tiling, batch),
                tiling.threads(), (1 + tiling.block_m) * layout.store_row_bytes, context,
                reduction);
}

}  // namespace MXKernels::detail::cuda::sm80
