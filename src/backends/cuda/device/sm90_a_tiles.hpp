// Turns A into the tiles that wgmma reads: bf16, holding the quantised values if A is quantised.
//
// The order of K in a step is the one in which the weights expand. A block is four "pieces" of 8
// elements, and a piece four pairs. Chunk 4w + i of a row's 16 chunks of 16 bytes holds pair i of
// piece w of each block:
//
//   tile   [strip] [chunks 0 to 7, or 8 to 15] [row of 8] [chunk ^ row]
//   chunk  | pair of block 0 | of block 1 | of block 2 | of block 3 |
//
// An FP8 tile has half as many chunks, two for each piece: see sm90_fp8.hpp.
#pragma once

#include "backends/cuda/sm90_tiling.hpp"
#include "sm90_ptx.hpp"

namespace MXKernels::detail::cuda {

// A native B pairs neighbours, which costs A nothing. The other layouts pair elements i and i + 4.
__device__ inline uint4 pairs_of(const uint4& piece, bool is_native) {
  const auto [x, y, z, w] = piece;
  if (is_native) return {x, z, y, w};
  return {low_halves(x, z), high_halves(x, z), low_halves(y, w), high_halves(y, w)};
}

// Where a lane points stmatrix_x4, for four chunks of each of 8 lines. XOR 64 gives the rest.
__device__ inline Word chunk_place(Word lines, unsigned lane) {
  return lines + lane % 8 * line_bytes + (lane / 8 ^ lane % 8) * 16;
}

}  // namespace MXKernels::detail::cuda
