// Turns A into the tiles that wgmma reads: bf16, holding the quantised values if A is quantised.
//
// The order of K in a step is the one in which the weights expand. A block is four "pieces" of 8
// elements, and a piece four pairs. Chunk 4w + i of a row's 16 chunks of 16 bytes holds pair i of
// piece w of each block:
//
//   tile   [strip] [chunks 0 to 7, or 8 to 15] [row of 8] [chunk ^ row]
//   chunk  | pair of block 0 | of block 1 | of block 2 | of block 3 |
//
// An int8 tile has half as many chunks, each made of two neighbouring ones of these.
#pragma once

#include "MXKernels/records/problem.hpp"
#include "backends/cuda/sm90_tiling.hpp"
#include "sm90_e2m1.hpp"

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

// Quantises and at once dequantises, unless A is weight-only.
class Quantizer {
 public:
  explicit Quantizer(const GemmProblem& problem)
      : bump_(bump_for(problem.a.rule) * 0x10001U),
        gain_(gain_of_a(problem)),
        is_on_(problem.a.kind == OperandKind::quantized) {}

  // Quantises a block that one lane holds, and returns its scale byte.
  __device__ Word apply(uint4 (&pieces)[4]) const {
    if (!is_on_) return 0;
    const Word knee = knee_for(largest_of(pieces));
    const auto for_each_pair = [&](const auto& function) {
#pragma unroll
      for (uint4& piece : pieces) {
        piece = {function(piece.x), function(piece.y), function(piece.z), function(piece.w)};
      }
    };
    // Only the floor rule lets a value reach 7 times the scale, which would round to 8.
    if (bump_ == bump_for(ScaleRule::floor)) {
      const Word limit = mul_bf16x2(knee, both(4));
      for_each_pair([&](Word pair) { return min_xorsign_abs_bf16x2(pair, limit); });
    }
    for_each_pair([&](Word pair) { return mul_bf16x2(round_to_codes(pair, knee), gain_); });
    return knee >> 7 & 0xFF;
  }

 private:
  // The knee is NaN if the block is not finite, or so large that rounding would overflow.
  __device__ Word knee_for(Word largest) const {
    const Word four_scales = max_bf16x2((largest + bump_) & exponent_bits, both(0x1p-125F));
    return fma_bf16x2(mul_bf16x2(largest, both(64)), 0, mul_bf16x2(four_scales, both(0.375F)));
  }

  Word bump_;
  Word gain_;
  bool is_on_;
};

}  // namespace MXKernels::detail::cuda
