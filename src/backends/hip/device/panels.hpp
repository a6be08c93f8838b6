// A panel is the rows of an operand from a tile's first, cut into fragments: fragment (tile, step)
// is 16 rows from 16*tile by 4 blocks from 4*step. Whatever lies past its rows or its end block
// loads as zero, so ragged edges need no other care and padding is never trusted.
#pragma once

#include "buffer.hpp"
#include "encode.hpp"

namespace MXKernels::detail::hip {

// One block for each lane.
struct PackedFragment {
  u32x4 codes;
  std::uint8_t scale;
};

class PackedPanel {
 public:
  // `first_row` is a multiple of 16.
  MXKERNELS_DEVICE PackedPanel(const PackedMatrix& matrix, u32 first_row, int rows, int end_block,
                               Place place)
      : elements_(matrix.element_strides),
        scales_(matrix.scale_strides),
        element_buffer_(matrix.elements + Index{first_row} * elements_.pitch),
        scale_buffer_(matrix.scales + Index{first_row / 32 * 32} * scales_.pitch),
        odd_tile_(first_row / 16 % 2),
        rows_(rows),
        end_block_(end_block),
        place_(place) {}

  MXKERNELS_DEVICE const Buffer& elements() const { return element_buffer_; }
  MXKERNELS_DEVICE const Buffer& scales() const { return scale_buffer_; }

  MXKERNELS_DEVICE u32 if_row_exists(u32 tile, u32 offset) const {
    return Buffer::if_below(place_.row, rows_ - static_cast<int>(tile * fragment_rows), offset);
  }

  // Each offset has a part for the lane and a part that the wave shares.
  MXKERNELS_DEVICE u32 element_lane_offset() const {
    return place_.row * elements_.row + place_.block * elements_.block;
  }
  MXKERNELS_DEVICE u32 element_offset(u32 tile, u32 step) const {
    return tile * fragment_rows * elements_.pitch + step * step_blocks * elements_.block;
  }
  MXKERNELS_DEVICE u32 scale_word_offset(u32 tile_pair, u32 step_pair) const {
    return tile_pair * 32 * scales_.pitch + step_pair * 256;
  }

  template <Cache Policy = Cache::normal>
  MXKERNELS_DEVICE u32x4 load_codes(u32 tile, u32 step) const {
    return elements().load_b128<Policy>(if_present(tile, step, element_lane_offset()),
                                        element_offset(tile, step));
  }
  MXKERNELS_DEVICE std::uint8_t load_scale(u32 tile, u32 step) const {
    return scales().load_b8(if_present(tile, step, scale_lane_offset()), scale_offset(tile, step));
  }
  MXKERNELS_DEVICE PackedFragment load(u32 tile, u32 step) const {
    return {.codes = load_codes(tile, step), .scale = load_scale(tile, step)};
  }

  // From aiter's layout, for a panel at mfma_place() that starts on a multiple of 32 rows: byte
  // scale_byte(tile, step) of the word is the scale of each of four fragments.
  MXKERNELS_DEVICE u32 load_scale_word(u32 tile_pair, u32 step_pair) const {
    return scales().load_b32(if_present(2 * tile_pair, 2 * step_pair, 4 * lane()),
                             scale_word_offset(tile_pair, step_pair));
  }
  MXKERNELS_DEVICE static constexpr int scale_byte(int tile, int step) {
    return 2 * (step % 2) + tile % 2;
  }
  // The word's second step may be padding, and a NaN scale would spoil even zero codes.
  MXKERNELS_DEVICE u32 without_padding(u32 scale_word, u32 step_pair) const {
    return scale_word & (place_.block < blocks_from(2 * step_pair + 1) ? 0xFFFFFFFFU : 0xFFFFU);
  }

  MXKERNELS_DEVICE void store_codes(u32 tile, u32 step, u32x4 codes) const {
    elements().store(codes,
                     if_present(tile, step, element_lane_offset() + element_offset(tile, step)));
  }
  MXKERNELS_DEVICE void store_scale(u32 tile, u32 step, std::uint8_t scale) const {
    scales().store(scale, if_present(tile, step, scale_lane_offset()), scale_offset(tile, step));
  }

 private:
  MXKERNELS_DEVICE int blocks_from(u32 step) const {
    return end_block_ - static_cast<int>(step * step_blocks);
  }
  MXKERNELS_DEVICE u32 if_present(u32 tile, u32 step, u32 offset) const {
    return Buffer::if_below(place_.block, blocks_from(step), if_row_exists(tile, offset));
  }
  MXKERNELS_DEVICE u32 scale_lane_offset() const {
    return place_.row * scales_.row + place_.block * scales_.block;
  }
  MXKERNELS_DEVICE u32 scale_offset(u32 tile, u32 step) const {
    const u32 from_base = tile + odd_tile_;
    return from_base / 2 * 32 * scales_.pitch + from_base % 2 * scales_.row16 +
           step / 2 * scales_.block8 + step % 2 * scales_.block4;
  }

  ElementStrides elements_;
  ScaleStrides scales_;
  Buffer element_buffer_;
  Buffer scale_buffer_;
  u32 odd_tile_;
  int rows_;
  int end_block_;
  Place place_;
};

// Neighbouring lanes read neighbouring bytes, so four lanes share a block: piece i of lane l is
// quarter l%4 of block l/4%4 of row 4*i + l/16.
struct DenseFragment {
  u32x4 pieces[4];

  MXKERNELS_DEVICE static Place place(int i) {
    return {.row = 4 * i + lane() / 16, .block = lane() / 4 % 4};
  }
  MXKERNELS_DEVICE static int quarter() { return lane() % 4; }
};

// Of bfloat16, or of floats that are about to be quantised.
template <class Element>
class DensePanel {
 public:
  MXKERNELS_DEVICE DensePanel(const DenseRows& matrix, u32 first_row, int rows)
      : buffer_(matrix.data + Index{first_row} * matrix.pitch),
        pitch_(matrix.pitch),
        rows_(rows),
        cols_(matrix.cols) {}

  MXKERNELS_DEVICE int rows() const { return rows_; }

  MXKERNELS_DEVICE DenseFragment load(u32 tile, u32 step) const {
    const int row = lane() / 16;
    const int col = lane() % 16 * 8;
    const int first_col = static_cast<int>(step) * step_blocks * block_size;
    const u32 offset = row * pitch_ + col * u32{sizeof(Element)};
    DenseFragment fragment;
    for (int i = 0; i < 4; ++i) {
      const int first_row = static_cast<int>(tile) * fragment_rows + 4 * i;
      const u32 in_row = Buffer::if_below(row, rows_ - first_row, offset);
      fragment.pieces[i] = load_piece(Buffer::if_below(col, cols_ - first_col, in_row),
                                      first_row * pitch_ + first_col * u32{sizeof(Element)});
    }
    return fragment;
  }

 private:
  MXKERNELS_DEVICE u32x4 load_piece(u32 offset, u32 shared) const {
    const u32x4 first = buffer_.load_b128(offset, shared);
    if constexpr (sizeof(Element) == 2) {
      return first;
    } else {
      const u32x4 second = buffer_.load_b128(offset, shared + 16);
      return {narrow_for_encoding(first.x, first.y), narrow_for_encoding(first.z, first.w),
              narrow_for_encoding(second.x, second.y), narrow_for_encoding(second.z, second.w)};
    }
  }

  Buffer buffer_;
  u32 pitch_;
  int rows_;
  int cols_;
};

}  // namespace MXKernels::detail::hip
