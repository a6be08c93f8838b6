// The batches of the Hopper kernels, and their place in the workspace.
#pragma once

#include <cstddef>

#include "MXKernels/records/kernel_info.hpp"
#include "MXKernels/records/problem.hpp"
#include "sm90_job.hpp"
#include "sm90_tiling.hpp"

namespace MXKernels::detail::cuda {

// The workspace is [step][strip], with room for every tile to be copied whole.
constexpr Index staged_rows(const Batch& batch, int block_m) {
  if (batch.groups.count == 0) return round_up(batch.count, block_m);
  return round_up(batch.count, strip_rows) + block_m - strip_rows;
}

// FP8 tiles are followed by each row's unit, a bfloat16.
constexpr Index staged_row_bytes(const Job& job) {
  return Index{job.steps()} * tile_bytes(job.method, 1) + (job.method == Method::fp8 ? 2 : 0);
}

// The workspace for a batch of one tile. With groups, that tile may start anywhere.
constexpr std::size_t min_workspace_bytes(const Job& job, int block_m) {
  if (job.method == Method::fused) return 0;
  return Index{job.groups > 0 ? 2 : 1} * block_m * staged_row_bytes(job);
}

// The first of about equal batches, which keep to default_workspace_bytes if the smallest one does.
// It lacks the offsets.
constexpr Batch first_batch(const Job& job, int block_m) {
  const Groups groups{.count = job.groups};
  if (job.method == Method::fused) return {.groups = groups, .count = job.m};
  const Index tiles = ceil_div(job.m, block_m);
  const Index room =
      Index{default_workspace_bytes} / (block_m * staged_row_bytes(job)) - (job.groups > 0 ? 1 : 0);
  const Index rows = ceil_div(tiles, ceil_div(tiles, larger<Index>(room, 1))) * block_m;
  return {.groups = groups,
          .count = static_cast<int>(smaller<Index>(rows, job.m)),
          .alignment = strip_rows};
}

template <class Function>
void for_each_batch(const GemmProblem& problem, const Tiling& tiling, const Function& function) {
  const Job job(tiling.method, problem);
  Batch batch = first_batch(job, tiling.block_m);
  for (batch.groups = problem.groups; batch.first < job.m; batch.first += batch.count) {
    batch.count = smaller(batch.count, job.m - batch.first);
    function(batch);
  }
}

constexpr std::size_t workspace_bytes(const Job& job, int block_m) {
  if (job.method == Method::fused) return 0;
  return staged_rows(first_batch(job, block_m), block_m) * staged_row_bytes(job);
}

}  // namespace MXKernels::detail::cuda
