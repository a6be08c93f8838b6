// Turns A into the tiles that wgmma reads: bf16, holding the quantised values if A is quantised.
//
// The order of K in a step is the one in which the weights expand. Chunk 4w + i of a token's 16
// chunks of 16 bytes holds elements e = 8w + i and e + 4 of each of the four blocks:
//
//   tile   [strip] [chunks 0 to 7, or 8 to 15] [token of 8] [chunk ^ token]
//   chunk  | block 0: e, e + 4 | block 1: e, e + 4 | block 2: e, e + 4 | block 3: e, e + 4 |
//
// Four adjacent lanes share a block: lane w holds the "piece" of elements 8w to 8w + 7.
#pragma once

#include "backends/cuda/tiling.hpp"
#include "backends/problem.hpp"
#include "e2m1.hpp"

namespace MXKernels::detail::cuda {

struct DenseA {
  explicit DenseA(const GemmProblem& problem)
      : matrix(problem.a_dense),
        bump(bump_for(problem.rule) * 0x10001U),
        gain(gain_of_a(problem)),
        quantize(problem.a_kind == OperandKind::quantized) {}

  DenseInput matrix;
  Word bump;
  Word gain;
  bool quantize;
};

__device__ inline void round_piece(uint4& values, Word scale, Word limit, Word gain) {
  const auto round = [&](Word pair) {
    return multiply_pairs(round_to_codes(pair, scale, limit), gain);
  };
  values = {round(values.x), round(values.y), round(values.z), round(values.w)};
}

// Quantises and dequantises pieces of two blocks, whose scales share a word. A whole warp calls it.
__device__ inline void quantize_pieces(uint4 (&pieces)[2], const DenseA& a) {
  const Word of_first = largest_of(pieces[0]);
  const Word of_second = largest_of(pieces[1]);
  Word largest =
      larger_magnitudes(low_halves(of_first, of_second), high_halves(of_first, of_second));
  largest = larger_magnitudes(largest, __shfl_xor_sync(~0U, largest, 1));
  largest = larger_magnitudes(largest, __shfl_xor_sync(~0U, largest, 2)) & magnitude_bits;

  const Word power = (largest + a.bump) & exponent_bits;
  const Word scales = multiply_pairs(power, both(0.25F));
  // 6 times the scale; but Inf where rounding may overflow, and NaN if the block is not finite.
  const Word sixfold = multiply_pairs(multiply_pairs(power, both(96)), both(0x1p-6F));
  const Word limits = multiply_add_pairs(largest, 0, sixfold);
  round_piece(pieces[0], low_halves(scales, scales), low_halves(limits, limits), a.gain);
  round_piece(pieces[1], high_halves(scales, scales), high_halves(limits, limits), a.gain);
}

// Where in a strip this lane's piece of a block goes. The lanes of its second half swap even
// and odd chunks, so a warp that holds two tokens, two apart, meets no bank conflict.
__device__ inline Word piece_offset(unsigned token, unsigned block) {
  const unsigned word = threadIdx.x % 4;
  const unsigned half = word / 2;
  return half * (strip_bytes / 2) + token * 128 + ((word % 2 * 4 + half) ^ token) * 16 + block * 4;
}

// `place` is a strip's address plus piece_offset.
__device__ inline void store_piece(SharedAddress place, const uint4& piece) {
  const Word first = threadIdx.x % 4 < 2 ? 0x5410 : 0x7632;
  const Word second = first ^ 0x2222;
  store_shared_word(place, __byte_perm(piece.x, piece.z, first));
  store_shared_word(place ^ 16, __byte_perm(piece.x, piece.z, second));
  store_shared_word(place ^ 32, __byte_perm(piece.y, piece.w, first));
  store_shared_word(place ^ 48, __byte_perm(piece.y, piece.w, second));
}

}  // namespace MXKernels::detail::cuda
