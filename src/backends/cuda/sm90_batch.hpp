// The batches of the Hopper kernels, and their place in the workspace.
#pragma once

#include <cstddef>

#include "MXKernels/records/kernel_info.hpp"
#include "MXKernels/records/problem.hpp"
#include "sm90_tiling.hpp"

namespace MXKernels::detail::cuda {

// The workspace is [step][strip], with room for every tile to be copied whole.
constexpr Index staged_rows(const Batch& batch, int block_m) {
  if (batch.groups.count == 0) return round_up(batch.count, block_m);
  return round_up(batch.count, strip_rows) + block_m - strip_rows;
}

// The workspace holds bf16 tiles; and for the int8 kernel, int8 tiles and then each row's unit.
constexpr Index staged_row_bytes(Method method, Index k) {
  const Index steps = ceil_div(k, step_size);
  return steps * tile_bytes(1) + (method == Method::int8 ? steps * int8_tile_bytes(1) + 4 : 0);
}

// The workspace for a batch of one tile. With groups, that tile may start anywhere.
constexpr std::size_t min_workspace_bytes(const GemmProblem& problem, Method method, int block_m) {
  if (method == Method::fused) return 0;
  return Index{problem.groups.count > 0 ? 2 : 1} * block_m * staged_row_bytes(method, problem.k());
}

// The first of about equal batches, which keep to default_workspace_bytes if the smallest one does.
constexpr Batch first_batch(const GemmProblem& problem, Method method, int block_m) {
  if (method == Method::fused) {
    return {.groups = problem.groups, .count = static_cast<int>(problem.m())};
  }
  const Index tiles = ceil_div(problem.m(), block_m);
  const Index room =
      Index{default_workspace_bytes} / (block_m * staged_row_bytes(method, problem.k())) -
      (problem.groups.count > 0 ? 1 : 0);
  const Index rows = ceil_div(tiles, ceil_div(tiles, larger<Index>(room, 1))) * block_m;
  return {.groups = problem.groups,
          .count = static_cast<int>(smaller(rows, problem.m())),
          .alignment = strip_rows};
}

template <class Function>
void for_each_batch(const GemmProblem& problem, const Tiling& tiling, const Function& function) {
  for (Batch batch = first_batch(problem, tiling.method, tiling.block_m); batch.first < problem.m();
       batch.first += batch.count) {
    batch.count = smaller(batch.count, static_cast<int>(problem.m()) - batch.first);
    function(batch);
  }
}

constexpr std::size_t workspace_bytes(const GemmProblem& problem, const Tiling& tiling) {
  if (tiling.method == Method::fused) return 0;
  return staged_rows(first_batch(problem, tiling.method, tiling.block_m), tiling.block_m) *
         staged_row_bytes(tiling.method, problem.k());
}

}  // namespace MXKernels::detail::cuda
