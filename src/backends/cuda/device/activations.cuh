// Turns A into the tiles that wgmma reads: bf16, holding the quantised values if A is quantised.
//
// The order of K in a step is the one in which the weights expand. Chunk 4w + i of a token's 16
// chunks of 16 bytes holds elements 8w + i and 8w + i + 4 of each of the four blocks:
//
//   tile   [chunks 0 to 7, or 8 to 15] [token] [chunk ^ token % 8]
//   chunk  | block 0: e, e + 4 | block 1: e, e + 4 | block 2: e, e + 4 | block 3: e, e + 4 |
//
// A warp converts a strip of 8 tokens by one step. Lane w of a token's four reads elements 8w to
// 8w + 7 of every block, which are just those of chunks 4w to 4w + 3, so it works in place.
#pragma once

#include "backends/cuda/access.hpp"
#include "backends/cuda/tiling.hpp"
#include "backends/problem.hpp"
#include "dense_reader.cuh"
#include "e2m1.cuh"

namespace MXKernels::detail::cuda {

inline constexpr int strip_tokens = 8;
inline constexpr int half_strip_bytes = tile_bytes(strip_tokens) / 2;

struct Activations {
  explicit Activations(const GemmProblem& problem)
      : matrix(problem.a_dense),
        bump(bump_for(problem.rule) * 0x10001U),
        quantize(problem.a_kind == OperandKind::quantized),
        wide(is_whole_bf16_vectors(problem.a_dense)) {}

  DenseInput matrix;
  Word bump;
  bool quantize;
  bool wide;
};

// One lane's share of any strip of a tile.
class StripLane {
 public:
  // Eight lanes share a pass through the banks. So that they cover all of them, their two tokens
  // are two apart, and the lanes of the tile's second half swap even and odd chunks.
  __device__ explicit StripLane(int tile_tokens) {
    const int quad = threadIdx.x % 32 / 4;
    token_ = (quad & 4) | (quad & 1) << 1 | (quad & 2) >> 1;
    word_ = threadIdx.x % 4;
    const int half = word_ / 2;
    offset_ =
        half * tile_bytes(tile_tokens) / 2 + token_ * 128 + ((word_ % 2 * 4 + half) ^ token_) * 16;
  }

  __device__ int token() const { return token_; }
  __device__ int word() const { return word_; }

  // Starts to copy the raw values. `strip` is the address of its first half.
  template <int InFlight>
  __device__ void request(const Activations& a, Index first_token, int step,
                          SharedAddress strip) const {
    const Index row = first_token + token_;
    const int col = step * step_size + word_ * 8;
    if (a.wide) {
      const auto* from =
          static_cast<const bfloat16*>(a.matrix.data) + row * a.matrix.row_stride + col;
      const int inside = row < a.matrix.rows ? static_cast<int>(a.matrix.cols) - col : 0;
#pragma unroll
      for (int t = 0; t < 4; ++t) {
        copy_16_async(place(strip, t), from + t * block_size, t * block_size < inside);
      }
    } else {
      read_four_eights<InFlight>(a.matrix, row, col, block_size, [&](int t, const uint4& values) {
        store_shared(place(strip, t), values);
      });
    }
  }

  // Once the raw values have arrived, replaces them with chunks.
  __device__ void convert(const Activations& a, SharedAddress strip) const {
    uint4 blocks[4];
#pragma unroll
    for (int t = 0; t < 4; ++t) blocks[t] = load_shared(place(strip, t));
    if (a.quantize) {
      quantize_two(blocks[0], blocks[1], a.bump);
      quantize_two(blocks[2], blocks[3], a.bump);
    }
    store_chunks(blocks, strip);
  }

  __device__ void store_chunks(const uint4 (&blocks)[4], SharedAddress strip) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Word halves = (i % 2 == word_ / 2) ? 0x5410 : 0x7632;
      const auto pair = [&](const uint4& block) {
        return i < 2 ? __byte_perm(block.x, block.z, halves)
                     : __byte_perm(block.y, block.w, halves);
      };
      store_shared(place(strip, i),
                   {pair(blocks[0]), pair(blocks[1]), pair(blocks[2]), pair(blocks[3])});
    }
  }

 private:
  __device__ SharedAddress place(SharedAddress strip, int i) const {
    return strip + (offset_ ^ (i * 16));
  }

  // Quantises and dequantises two blocks, whose scales are worked out in the halves of one word.
  __device__ static void quantize_two(uint4& first, uint4& second, Word bump) {
    const Word of_first = largest_of(first);
    const Word of_second = largest_of(second);
    Word largest =
        larger_magnitudes(low_halves(of_first, of_second), high_halves(of_first, of_second));
    largest = larger_magnitudes(largest, __shfl_xor_sync(~0U, largest, 1));
    largest = larger_magnitudes(largest, __shfl_xor_sync(~0U, largest, 2)) & magnitude_bits;

    const Word power = (largest + bump) & exponent_bits;
    const Word scales = multiply_pairs(power, both(0.25F));
    // 6 times the scale; but NaN if the block is not finite, and Inf where rounding may overflow.
    const Word limits = multiply_add_pairs(
        largest, 0, multiply_pairs(multiply_pairs(power, both(96)), both(0x1p-6F)));
    round_eight(first, low_halves(scales, scales), low_halves(limits, limits));
    round_eight(second, high_halves(scales, scales), high_halves(limits, limits));
  }

  __device__ static void round_eight(uint4& values, Word scale, Word limit) {
    values = {round_to_codes(values.x, scale, limit), round_to_codes(values.y, scale, limit),
              round_to_codes(values.z, scale, limit), round_to_codes(values.w, scale, limit)};
  }

  int token_;
  int word_;
  int offset_;
};

}  // namespace MXKernels::detail::cuda
