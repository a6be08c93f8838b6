// Makes a thread block's tiles of A in its own shared memory, for the fused kernel.
//
// They are cut into strips of 8 rows by one step, which the warps take in turn. A warp copies a
// strip to its place in whole cache lines, and converts it there, with lane 4g + t on block t of
// row g.
//
// A step has only the power of two of strips that covers the tile's rows. The rest of it keeps
// whatever shared memory held, which reaches only rows that are never stored.
#pragma once

#include "quantizers.hpp"
#include "sm90_a_tiles.hpp"
#include "sm90_schedule.hpp"

namespace MXKernels::detail::cuda {

// Rows of whole, aligned vectors of bfloat16.
template <class Quantizer>
struct VectorA {
  explicit VectorA(const GemmProblem& problem)
      : data(static_cast<const bfloat16*>(problem.a.dense.data)),
        row_stride(static_cast<unsigned>(problem.a.dense.row_stride)),
        cols(static_cast<int>(problem.k())),
        quantizer(problem.a, gain_of_a(problem)) {}

  const bfloat16* data;
  unsigned row_stride;
  int cols;
  Quantizer quantizer;
};

template <int BlockM, bool IsNative, class Quantizer>
class TileMaker {
 public:
  // The constructor reads no memory.
  __device__ TileMaker(const VectorA<Quantizer>& a, const Tiling& tiling, const WarpWork& work,
                       const Tile& tile)
      : a_(a),
        tiles_(work.shared),
        warps_(4 * tiling.warpgroups()),
        step_shift_(BlockM == strip_rows ? 0 : bit_width((tile.rows - 1) / strip_rows)),
        strips_(work.cta_steps << step_shift_),
        to_request_(4 * work.warpgroup + work.warp),
        to_convert_(to_request_) {
    const unsigned lane = threadIdx.x % 32;
    const int row = lane / 16;
    const int col = work.first_cta_step * step_size + lane % 16 * 8;
    rows_ = tile.rows - row;
    cols_ = a.cols - col;
    first_ = a.data + Index{tile.first_row + row} * a.row_stride + col;
    copy_offset_ = raw_offset(row, lane % 16);
    read_offset_ = raw_offset(lane / 4, lane % 4 * 4);
    write_offset_ = chunk_place(0, lane);
    materialize(first_);
    materialize(copy_offset_);
    materialize(read_offset_);
    materialize(write_offset_);
  }

  // Of those that the warp has yet to request.
  __device__ bool has_more_strips_than(int count) const {
    return to_request_ + count * warps_ < strips_;
  }
  __device__ bool has_requested_all() const { return to_request_ >= strips_; }
  __device__ bool has_converted_all() const { return to_convert_ >= strips_; }

  // Starts to copy the warp's next strip, if it has one, as a group of copies.
  __device__ void request() {
    if (!has_requested_all()) {
      const int row = row_of(to_request_);
      const int col = (to_request_ >> step_shift_) * step_size;
      const int rows = col < cols_ ? rows_ - row : 0;
      const bfloat16* from = first_ + (row * a_.row_stride + col);
      const SharedAddress to = place_of(to_request_) + copy_offset_;
#pragma unroll
      for (int i = 0; i < strip_rows; i += 2) {
        cp_async_16(to + tile_bytes(i), from + std::uint64_t{a_.row_stride} * i, i < rows);
      }
    }
    cp_async_commit_group();
    to_request_ += warps_;
  }

  // Converts the oldest strip, whose group must have landed.
  __device__ void convert() {
    const SharedAddress place = place_of(to_convert_);
    to_convert_ += warps_;
    __syncwarp();
    uint4 pieces[4];
#pragma unroll
    for (int w = 0; w < 4; ++w) pieces[w] = ld_shared_v4(place + (read_offset_ ^ w * 16));
    a_.quantizer.apply(pieces);
    __syncwarp();
#pragma unroll
    for (int w = 0; w < 4; ++w) {
      stmatrix_x4(place + (write_offset_ ^ w % 2 * 64) + w / 2 * (strip_bytes / 2),
                  pairs_of(pieces[w], IsNative));
    }
  }

 private:
  // A piece's place before conversion. The swizzle keeps both the copies and the reads from bank
  // conflicts.
  __device__ static Word raw_offset(unsigned row, unsigned piece) {
    return tile_bytes(row) + (piece ^ piece / 8 ^ row % 2 * 2) * 16;
  }

  __device__ int row_of(int strip) const { return (strip & ((1 << step_shift_) - 1)) * strip_rows; }

  __device__ SharedAddress place_of(int strip) const {
    return tiles_ + (strip >> step_shift_) * tile_bytes(BlockM) + tile_bytes(row_of(strip));
  }

  const VectorA<Quantizer>& a_;
  SharedAddress tiles_;
  int warps_;
  int step_shift_;  // the logarithm of the strips in a step
  int strips_;
  int to_request_;
  int to_convert_;
  int rows_;  // from the lane's first to the tile's last
  int cols_;  // from its first to the end of A
  const bfloat16* first_;
  Word copy_offset_;
  Word read_offset_;
  Word write_offset_;
};

}  // namespace MXKernels::detail::cuda
