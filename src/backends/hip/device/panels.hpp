// A panel is the rows of an operand from a tile's first, cut into fragments: fragment (tile, step)
// is 16 rows from 16*tile by 4 blocks from 4*step. Whatever lies past its rows or its end block
// loads as zero, so ragged edges need no other care and padding is never trusted.
#pragma once

#include "buffer.hpp"
#include "encode.hpp"
#include "mfma.hpp"

namespace MXKernels::detail::hip {

// One block for each lane.
template <Format F>
struct PackedFragment {
  CodeWords<F> codes;
  std::uint8_t scale;
};

// A block's first piece of 16 bytes, and with 6 or 8 bits the 8 or 16 bytes that follow.
template <Format F, class Rest>
MXKERNELS_DEVICE CodeWords<F> joined(u32x4 first, Rest rest) {
  CodeWords<F> codes;
  codes.xyzw = first;
  unrolled<element_format(F).bits - 4>([&](auto i) { codes[4 + i] = rest[i()]; });
  return codes;
}

// Elements of 6 bits are row-major.
template <Format F>
class PackedPanel {
  static constexpr int bits = element_format(F).bits;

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

  // The codes of the lane's block.
  template <Cache Policy = Cache::normal>
  MXKERNELS_DEVICE CodeWords<F> load_codes(u32 tile, u32 step) const {
    const u32 offset = if_present(tile, step, element_lane_offset());
    const u32 shared = element_offset(tile, step);
    const u32x4 first = element_buffer_.load_b128<Policy>(offset, shared);
    if constexpr (bits == 4) {
      return first;
    } else if constexpr (bits == 6) {
      return joined<F>(first, element_buffer_.load_b64<Policy>(offset, shared + piece_bytes));
    } else {
      return joined<F>(first, element_buffer_.load_b128<Policy>(offset, shared + elements_.piece));
    }
  }

  // The codes that the lane gives to mfma_scale(), for a panel at mfma_place().
  template <Cache Policy>
  MXKERNELS_DEVICE CodeWords<F> load_operand(u32 tile, u32 step) const {
    if constexpr (bits < 8) {
      return load_codes<Policy>(tile, step);
    } else {
      const u32 offset =
          if_row_exists(tile, place_.row * elements_.row + place_.block * elements_.piece);
      const auto half = [&](int block) MXKERNELS_INLINE_LAMBDA {
        return element_buffer_.load_b128<Policy>(
            Buffer::if_below(place_.block / 2, blocks_from(step) - block, offset),
            element_offset(tile, step) + block * block_stride());
      };
      const u32x4 first = half(0);
      return joined<F>(first, half(2));
    }
  }

  MXKERNELS_DEVICE std::uint8_t load_scale(u32 tile, u32 step) const {
    return scale_buffer_.load_b8(if_present(tile, step, scale_lane_offset()),
                                 scale_offset(tile, step));
  }
  MXKERNELS_DEVICE PackedFragment<F> load(u32 tile, u32 step) const {
    return {.codes = load_codes(tile, step), .scale = load_scale(tile, step)};
  }

  // From aiter's layout, for a panel at mfma_place() that starts on a multiple of 32 rows: byte
  // scale_byte(tile, step) of the word is the scale of each of four fragments.
  MXKERNELS_DEVICE u32 load_scale_word(u32 tile_pair, u32 step_pair) const {
    return scale_buffer_.load_b32(if_present(2 * tile_pair, 2 * step_pair, 4 * lane()),
                                  scale_word_offset(tile_pair, step_pair));
  }
  MXKERNELS_DEVICE static constexpr int scale_byte(int tile, int step) {
    return 2 * (step % 2) + tile % 2;
  }
  // The word's second step may be padding, and a NaN scale would spoil even zero codes.
  MXKERNELS_DEVICE u32 without_padding(u32 scale_word, u32 step_pair) const {
    return scale_word & (place_.block < blocks_from(2 * step_pair + 1) ? 0xFFFFFFFFU : 0xFFFFU);
  }

  MXKERNELS_DEVICE void store_codes(u32 tile, u32 step, CodeWords<F> codes) const {
    const u32 offset = if_present(tile, step, element_lane_offset() + element_offset(tile, step));
    element_buffer_.store(u32x4(codes.xyzw), offset);
    if constexpr (bits == 6) element_buffer_.store(u32x2(codes.s45), offset, piece_bytes);
    if constexpr (bits == 8) element_buffer_.store(u32x4(codes.hi), offset + elements_.piece);
  }
  MXKERNELS_DEVICE void store_scale(u32 tile, u32 step, std::uint8_t scale) const {
    scale_buffer_.store(scale, if_present(tile, step, scale_lane_offset()),
                        scale_offset(tile, step));
  }

 private:
  MXKERNELS_DEVICE u32 block_stride() const {
    return bits == 6 ? bytes_per_block(F) : bits / 4 * elements_.piece;
  }

  // Each offset has a part for the lane and a part that the wave shares.
  MXKERNELS_DEVICE u32 element_lane_offset() const {
    return place_.row * elements_.row + place_.block * block_stride();
  }
  MXKERNELS_DEVICE u32 element_offset(u32 tile, u32 step) const {
    return tile * fragment_rows * elements_.pitch + step * step_blocks * block_stride();
  }
  MXKERNELS_DEVICE u32 scale_word_offset(u32 tile_pair, u32 step_pair) const {
    return tile_pair * 32 * scales_.pitch + step_pair * 256;
  }

  MXKERNELS_DEVICE u32 if_row_exists(u32 tile, u32 offset) const {
    return Buffer::if_below(place_.row, rows_ - static_cast<int>(tile * fragment_rows), offset);
  }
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

// The bits of one block for each lane, at row_major_place().
template <class Element>
struct DenseBlock {
  u32x4 pieces[block_size * sizeof(Element) / piece_bytes];
};

template <class Element>
class DensePanel {
 public:
  MXKERNELS_DEVICE DensePanel(const DenseRows& matrix, u32 first_row, int rows)
      : buffer_(matrix.data + Index{first_row} * matrix.pitch),
        pitch_(matrix.pitch),
        rows_(rows),
        cols_(matrix.cols) {}

  MXKERNELS_DEVICE int rows() const { return rows_; }

  // Floats are narrowed, and are then good only for quantising to FP4.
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

  MXKERNELS_DEVICE DenseBlock<Element> load_block(u32 tile, u32 step) const {
    DenseBlock<Element> block;
#pragma unroll
    for (int i = 0; i < block_pieces; ++i) {
      block.pieces[i] = buffer_.load_b128(piece_offset(tile, step, i), block_offset(tile, step, i));
    }
    return block;
  }

  MXKERNELS_DEVICE void store_block(u32 tile, u32 step, const DenseBlock<Element>& block) const {
#pragma unroll
    for (int i = 0; i < block_pieces; ++i) {
      buffer_.store(block.pieces[i], piece_offset(tile, step, i) + block_offset(tile, step, i));
    }
  }

 private:
  static constexpr int block_pieces = sizeof(DenseBlock<Element>) / piece_bytes;

  // The lane's and the wave's parts of the offset of a block's piece.
  MXKERNELS_DEVICE u32 piece_offset(u32 tile, u32 step, int piece) const {
    const auto [row, block] = row_major_place();
    const int first_col =
        static_cast<int>(step) * step_blocks * block_size + piece * block_size / block_pieces;
    const u32 offset = row * pitch_ + block * u32{sizeof(DenseBlock<Element>)};
    return Buffer::if_below(
        block * block_size, cols_ - first_col,
        Buffer::if_below(row, rows_ - static_cast<int>(tile) * fragment_rows, offset));
  }
  MXKERNELS_DEVICE u32 block_offset(u32 tile, u32 step, int piece) const {
    return tile * fragment_rows * pitch_ +
           (step * step_blocks * block_pieces + piece) * piece_bytes;
  }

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
