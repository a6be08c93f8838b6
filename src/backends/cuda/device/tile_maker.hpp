// Makes a thread block's tiles of A in its own shared memory, for the fused kernel.
//
// They are cut into strips of 8 tokens by one step, which the warps take in turn. A warp copies a
// strip to its place in whole cache lines, and converts it there, with lane 4g + t on block t of
// token g.
//
// A step has only the power of two of strips that covers the tile's tokens. The rest of it keeps
// whatever shared memory held, which reaches only sums that are never stored.
#pragma once

#include "a_tiles.hpp"
#include "schedule.hpp"

namespace MXKernels::detail::cuda {

// Rows of whole, aligned vectors of bfloat16.
struct VectorA {
  explicit VectorA(const GemmProblem& problem)
      : data(static_cast<const bfloat16*>(problem.a.dense.data)),
        row_stride(static_cast<unsigned>(problem.a.dense.row_stride)),
        cols(static_cast<int>(problem.k())),
        quantizer(problem) {}

  const bfloat16* data;
  unsigned row_stride;
  int cols;
  Quantizer quantizer;
};

template <int Tokens, bool IsNative>
class TileMaker {
 public:
  // Reads nothing yet.
  __device__ TileMaker(const VectorA& a, const Tiling& tiling, const Share& share, const Tile& tile)
      : a_(a),
        tiles_(share.shared),
        warps_(4 * tiling.warpgroups()),
        step_shift_(Tokens == strip_tokens ? 0 : bit_width((tile.tokens - 1) / strip_tokens)),
        strips_(share.block_steps << step_shift_),
        to_request_(4 * share.warpgroup + share.warp),
        to_convert_(to_request_) {
    const unsigned lane = threadIdx.x % 32;
    const int token = lane / 16;
    const int col = share.first_block_step * step_size + lane % 16 * 8;
    tokens_ = tile.tokens - token;
    cols_ = a.cols - col;
    first_ = a.data + Index{tile.first_token + token} * a.row_stride + col;
    copy_offset_ = raw_offset(token, lane % 16);
    read_offset_ = raw_offset(lane / 4, lane % 4 * 4);
    write_offset_ = chunk_place(0, lane);
    settle(first_);
    settle(copy_offset_);
    settle(read_offset_);
    settle(write_offset_);
  }

  __device__ bool has_requested_all() const { return to_request_ >= strips_; }
  __device__ bool has_converted_all() const { return to_convert_ >= strips_; }

  // Starts to copy the warp's next strip, if it has one, as a group of copies.
  __device__ void request() {
    if (!has_requested_all()) {
      const int token = token_of(to_request_);
      const int col = (to_request_ >> step_shift_) * step_size;
      const int tokens = col < cols_ ? tokens_ - token : 0;
      const bfloat16* from = first_ + (token * a_.row_stride + col);
      const SharedAddress to = place_of(to_request_) + copy_offset_;
#pragma unroll
      for (int i = 0; i < strip_tokens; i += 2) {
        copy_16_async(to + tile_bytes(i), from + std::uint64_t{a_.row_stride} * i, i < tokens);
      }
    }
    close_copy_group();
    to_request_ += warps_;
  }

  // The oldest strip, whose group must have landed.
  __device__ void convert() {
    const SharedAddress place = place_of(to_convert_);
    to_convert_ += warps_;
    __syncwarp();
    uint4 pieces[4];
#pragma unroll
    for (int w = 0; w < 4; ++w) pieces[w] = load_shared(place + (read_offset_ ^ w * 16));
    a_.quantizer.apply(pieces);
    __syncwarp();
#pragma unroll
    for (int w = 0; w < 4; ++w) {
      store_matrices(place + (write_offset_ ^ w % 2 * 64) + w / 2 * (strip_bytes / 2),
                     pairs_of(pieces[w], IsNative));
    }
  }

 private:
  // Before conversion. The swizzle keeps both the copies and the reads from bank conflicts.
  __device__ static Word raw_offset(unsigned token, unsigned piece) {
    return tile_bytes(token) + (piece ^ piece / 8 ^ token % 2 * 2) * 16;
  }

  __device__ int token_of(int strip) const {
    return (strip & ((1 << step_shift_) - 1)) * strip_tokens;
  }

  __device__ SharedAddress place_of(int strip) const {
    return tiles_ + (strip >> step_shift_) * tile_bytes(Tokens) + tile_bytes(token_of(strip));
  }

  const VectorA& a_;
  SharedAddress tiles_;
  int warps_;
  int step_shift_;  // the logarithm of the strips in a step
  int strips_;
  int to_request_;
  int to_convert_;
  int tokens_;  // from the lane's first to the tile's last
  int cols_;    // from its first to the end of A
  const bfloat16* first_;
  Word copy_offset_;
  Word read_offset_;
  Word write_offset_;
};

}  // namespace MXKernels::detail::cuda
