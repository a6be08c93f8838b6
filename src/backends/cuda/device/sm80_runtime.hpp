// What the launches of the mma.sync kernels share: their grids, and a batch's operands.
#pragma once

#include <cstddef>
#include <type_traits>

#include "backends/backend.hpp"
#include "backends/cuda/sm80_tiling.hpp"
#include "runtime.hpp"
#include "tile.hpp"

namespace MXKernels::detail::cuda::sm80 {

template <class... Parameters>
void launch_kernel(void (*kernel)(Parameters...), const char* action, dim3 grid, int threads,
                   int shared_bytes, const Context& context, const Parameters&... arguments) {
  const Runtime::DeviceScope scope(context.device_id);
  if (shared_bytes > 48 * 1024) {
    // Always the same value, as other threads may be launching the same kernel.
    Runtime::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        max_shared_bytes(context.device)),
                   action);
  }
  const cudaLaunchConfig_t config{.gridDim = grid,
                                  .blockDim = dim3(threads),
                                  .dynamicSmemBytes = static_cast<std::size_t>(shared_bytes),
                                  .stream = static_cast<cudaStream_t>(context.stream),
                                  .attrs = nullptr,
                                  .numAttrs = 0};
  Runtime::check(cudaLaunchKernelEx(&config, kernel, arguments...), action);
}

// (tile along N, split, tile along M)
inline dim3 grid_of(const Job& job, const Tiling& tiling, const Batch& batch) {
  return dim3(ceil_div(job.problem.n(), tiling.block_n()), tiling.splits,
              batch.max_tiles(tiling.block_m));
}

__device__ inline Tile own_tile(const Batch& batch, int block_m) {
  const int first_row = blockIdx.z * block_m;
  Tile tile{.first_row = first_row, .rows = smaller(batch.count - first_row, block_m)};
  if (batch.groups.count > 0) tile = tile_in_groups(batch, block_m);
  tile.n_tile = blockIdx.x;
  return tile;
}

template <class Void>
Dense<Void> rows_of(Dense<Void> matrix, const Batch& batch) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  matrix.data =
      static_cast<Byte*>(matrix.data) + matrix.offset(batch.first, 0) * size_of(matrix.type);
  matrix.rows = batch.count;
  return matrix;
}

// Those of the first split. The others' follow as further rows.
inline DenseOutput sums_of(const Job& job, const Batch& batch, const Context& context) {
  return {.data = context.scratch.data + batch.count * job.staged_row_bytes(),
          .type = ScalarType::f32,
          .rows = batch.count,
          .cols = job.problem.n(),
          .row_stride = sum_row_floats(job)};
}

}  // namespace MXKernels::detail::cuda::sm80
