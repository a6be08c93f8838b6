// The tokens of one launch, their tiles, and their place in the workspace.
#pragma once

#include <cstddef>

#include "MXKernels/records/problem.hpp"
#include "tiling.hpp"

namespace MXKernels::detail::cuda {

// Tokens `first` to `first + count - 1` of A. All other positions count from `first`.
struct Batch {
  // Of one group. Tiles are numbered group after group.
  struct Tiles {
    int first_token;  // of the first tile
    int begin;        // the group's own tokens
    int end;
    int count;
  };

  MXKERNELS_INLINE Tiles tiles_of(int group, int width) const {
    const Interval rows = groups.rows(group, Index{first} + count);
    const int begin = larger(static_cast<int>(rows.begin) - first, 0);
    const int end = static_cast<int>(rows.end) - first;
    const int first_token = begin & -alignment;
    // The limit keeps the sum over overlapping groups from overflowing.
    const int tiles = smaller((end - first_token + width - 1) / width, most_token_tiles);
    return {
        .first_token = first_token, .begin = begin, .end = end, .count = begin < end ? tiles : 0};
  }

  // Enough for any groups that do not overlap. It does not read the offsets.
  constexpr Index most_tiles(int width) const {
    if (groups.count == 0) return ceil_div(count, width);
    const Index filled = smaller<Index>(groups.count, count);
    return filled + (count + filled * (alignment - 2)) / width;
  }

  // The workspace is [step][strip], with room for every tile to be copied whole.
  constexpr Index staged_tokens(int width) const {
    if (groups.count == 0) return round_up(count, width);
    return round_up(count, strip_tokens) + width - strip_tokens;
  }

  Groups groups;
  int first = 0;
  int count = 0;
  int alignment = 1;  // a tile starts at a multiple of this
};

// The workspace holds bf16 tiles; and for the int8 kernel, int8 tiles and then each token's unit.
constexpr Index staged_token_bytes(Method method, Index k) {
  const Index steps = ceil_div(k, step_size);
  return steps * tile_bytes(1) + (method == Method::int8 ? steps * int8_tile_bytes(1) + 4 : 0);
}

inline constexpr Index most_workspace_bytes = Index{64} << 20;  // a Workspace's default size

// For a batch of one tile. With groups, that tile may start anywhere.
constexpr Index least_workspace_bytes(const GemmProblem& problem, Method method, int width) {
  if (method == Method::fused) return 0;
  return Index{problem.groups.count > 0 ? 2 : 1} * width * staged_token_bytes(method, problem.k());
}

// The first of about equal batches, which keep to most_workspace_bytes if the least one does.
constexpr Batch first_batch(const GemmProblem& problem, Method method, int width) {
  if (method == Method::fused) {
    return {.groups = problem.groups, .count = static_cast<int>(problem.m())};
  }
  const Index tiles = ceil_div(problem.m(), width);
  const Index room = most_workspace_bytes / (width * staged_token_bytes(method, problem.k())) -
                     (problem.groups.count > 0 ? 1 : 0);
  const Index tokens = ceil_div(tiles, ceil_div(tiles, larger<Index>(room, 1))) * width;
  return {.groups = problem.groups,
          .count = static_cast<int>(smaller(tokens, problem.m())),
          .alignment = strip_tokens};
}

template <class Function>
void for_each_batch(const GemmProblem& problem, const Tiling& tiling, const Function& function) {
  for (Batch batch = first_batch(problem, tiling.method, tiling.tokens); batch.first < problem.m();
       batch.first += batch.count) {
    batch.count = smaller(batch.count, static_cast<int>(problem.m()) - batch.first);
    function(batch);
  }
}

constexpr std::size_t workspace_bytes(const GemmProblem& problem, const Tiling& tiling) {
  if (tiling.method == Method::fused) return 0;
  return first_batch(problem, tiling.method, tiling.tokens).staged_tokens(tiling.tokens) *
         staged_token_bytes(tiling.method, problem.k());
}

}  // namespace MXKernels::detail::cuda
