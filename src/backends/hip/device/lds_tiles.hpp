// Fragments of A in LDS. They are written in the order in which global memory is best read, and
// read in the MFMA's order. Neither meets a bank conflict.
#pragma once

#include "encode.hpp"
#include "panels.hpp"

namespace MXKernels::detail::hip {

// Row-major, with the halves of rows 8 to 15 exchanged: LDS serves parts of two blocks' lanes at
// once, and this moves them to different banks.
MXKERNELS_DEVICE int slot_of(Place place) {
  return 4 * place.row + (place.block ^ (place.row / 8 * 2));
}

template <Format F, int Fragments>
class PackedLdsTile {
  static constexpr int bits = element_format(F).bits;

 public:
  // The lanes are at row_major_place().
  MXKERNELS_DEVICE void put(u32 fragment, const PackedFragment<F>& from) {
    const Place place = row_major_place();
    if constexpr (bits == 8) {
      const int half = place.block / 2;
      const int piece = place.block % 2 * 2;
      piece_of_8_bits(fragment, half, {place.row, piece}) = from.codes.lo;
      piece_of_8_bits(fragment, half, {place.row, piece + 1}) = from.codes.hi;
    } else {
      codes_[fragment].first[0][slot_of(place)] = from.codes.xyzw;
      if constexpr (bits == 6) codes_[fragment].rest[slot_of(place)] = from.codes.s45;
    }
    scales_[fragment / 4][slot_of(place)][fragment % 4] = from.scale;
  }

  // The FP4 codes of piece i of a DenseFragment.
  MXKERNELS_DEVICE void put_piece(u32 fragment, int i, u32 codes, u32 scale) {
    const int slot = slot_of(DenseFragment::place(i));
    __builtin_memcpy(
        reinterpret_cast<u32*>(&codes_[fragment].first[0][slot]) + DenseFragment::quarter(), &codes,
        4);
    scales_[fragment / 4][slot][fragment % 4] = static_cast<std::uint8_t>(scale);
  }

  // As mfma_scale() takes them from a lane at this place.
  MXKERNELS_DEVICE CodeWords<F> codes(int fragment, Place place) {
    const u32x4 first = codes_[fragment].first[0][slot_of(place)];
    if constexpr (bits == 4) {
      return first;
    } else if constexpr (bits == 6) {
      return joined<F>(first, codes_[fragment].rest[slot_of(place)]);
    } else {
      return joined<F>(first, piece_of_8_bits(fragment, 1, place));
    }
  }

  // Byte fragment%4 is the fragment's scale.
  MXKERNELS_DEVICE u32 scale_word(int fragment, Place place) const {
    u32 word = 0;
    __builtin_memcpy(&word, __builtin_assume_aligned(scales_[fragment / 4][slot_of(place)], 4),
                     smaller(Fragments, 4));
    return word;
  }

 private:
  struct Pieces {
    u32x4 first[bits / 4][wave_size];
  };
  struct PiecesAndRest : Pieces {
    u32x2 rest[wave_size];
  };

  // Each half of a step is laid out as a whole step of FP4 is. The second exchanges neighbouring
  // pieces, since one write holds both halves.
  MXKERNELS_DEVICE u32x4& piece_of_8_bits(u32 fragment, int half, Place place) {
    return codes_[fragment].first[half][slot_of(place) ^ half];
  }

  std::conditional_t<bits == 6, PiecesAndRest, Pieces> codes_[Fragments];
  std::uint8_t scales_[ceil_div(Fragments, 4)][wave_size][4];
};

template <int Fragments>
class Bf16LdsTile {
 public:
  MXKERNELS_DEVICE void put(u32 fragment, const DenseFragment& from) {
    for (int i = 0; i < 4; ++i) put_piece(fragment, i, from.pieces[i]);
  }

  MXKERNELS_DEVICE void put(u32 fragment, const DenseBlock<bfloat16>& from) {
#pragma unroll
    for (int quarter = 0; quarter < 4; ++quarter) {
      pieces_[fragment][index(row_major_place(), quarter)] = from.pieces[quarter];
    }
  }

  // Piece i of a DenseFragment.
  MXKERNELS_DEVICE void put_piece(u32 fragment, int i, u32x4 values) {
    pieces_[fragment][index(DenseFragment::place(i), DenseFragment::quarter())] = values;
  }

  MXKERNELS_DEVICE u32x4 piece(int fragment, int quarter) const {
    return pieces_[fragment][index(mfma_place(), quarter)];
  }

 private:
  // A row fills every bank, so rows and blocks that are served together permute their quarters.
  MXKERNELS_DEVICE static int index(Place place, int quarter) {
    return 4 * slot_of(place) + (quarter ^ (place.row % 4) ^ (place.block & 2));
  }

  u32x4 pieces_[Fragments][4 * wave_size];
};

}  // namespace MXKernels::detail::hip
