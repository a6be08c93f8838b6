// The launchers, which nvcc compiles. Nothing here needs CUDA's headers.
#pragma once

#include <cstddef>

#include "backends/backend.hpp"
#include "tiling.hpp"

namespace MXKernels::detail::cuda {

void launch_fused_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context);

// The workspace must hold staged_bytes.
void launch_staged_gemm(const GemmProblem& problem, const Tiling& tiling, const Context& context);

// Writes rows first_token to first_token + tokens - 1 of A to the workspace, as [tile][step].
void launch_staging(const GemmProblem& problem, Index first_token, Index tokens, int tile_tokens,
                    const Context& context);

void launch_quantize(const QuantizeProblem& problem, const Context& context);

// The tokens that are staged at a time: equal portions, which fit the default workspace if one tile
// does.
constexpr Index staged_portion(int tile_tokens, Index m, Index k) {
  constexpr Index most_bytes = Index{64} << 20;
  const Index tiles = ceil_div(m, tile_tokens);
  const Index room = most_bytes / (ceil_div(k, step_size) * tile_bytes(tile_tokens));
  return ceil_div(tiles, ceil_div(tiles, larger<Index>(room, 1))) * tile_tokens;
}

constexpr std::size_t staged_bytes(int tile_tokens, Index m, Index k) {
  return staged_portion(tile_tokens, m, k) * ceil_div(k, step_size) * tile_bytes(1);
}

}  // namespace MXKernels::detail::cuda
