// Fragments of A in LDS. They are written in the order in which global memory is best read, and
// read in the MFMA's order. Neither meets a bank conflict.
#pragma once

#include "encode.hpp"
#include "expand.hpp"
#include "panels.hpp"

namespace MXKernels::detail::hip {

// Row-major, with the halves of rows 8 to 15 exchanged: LDS serves parts of two blocks' lanes at
// once, and this moves them to different banks.
MXKERNELS_DEVICE int slot_of(Place place) {
  return 4 * place.row + (place.block ^ (place.row / 8 * 2));
}

template <int Fragments>
class PackedLdsTile {
 public:
  MXKERNELS_DEVICE void put(u32 fragment, const PackedFragment& from) {
    const int slot = slot_of(row_major_place());
    codes_[fragment][slot] = from.codes;
    scales_[fragment / 4][slot][fragment % 4] = from.scale;
  }

  MXKERNELS_DEVICE void put_piece(u32 fragment, Place place, int quarter, u32 codes, u32 scale) {
    const int slot = slot_of(place);
    __builtin_memcpy(reinterpret_cast<u32*>(&codes_[fragment][slot]) + quarter, &codes, 4);
    scales_[fragment / 4][slot][fragment % 4] = static_cast<std::uint8_t>(scale);
  }

  MXKERNELS_DEVICE u32x4 codes(int fragment, Place place) const {
    return codes_[fragment][slot_of(place)];
  }

  // Byte fragment%4 is the fragment's scale.
  MXKERNELS_DEVICE u32 scale_word(int fragment, Place place) const {
    u32 word = 0;
    __builtin_memcpy(&word, __builtin_assume_aligned(scales_[fragment / 4][slot_of(place)], 4),
                     smaller(Fragments, 4));
    return word;
  }

 private:
  u32x4 codes_[Fragments][wave_size];
  std::uint8_t scales_[ceil_div(Fragments, 4)][wave_size][4];
};

template <int Fragments>
class Bf16LdsTile {
 public:
  MXKERNELS_DEVICE void put(u32 fragment, const DenseFragment& from) {
    for (int i = 0; i < 4; ++i) {
      pieces_[fragment][index(DenseFragment::place(i), DenseFragment::quarter())] = from.pieces[i];
    }
  }

  MXKERNELS_DEVICE void put(u32 fragment, const PackedFragment& from) {
    const Expander expand(from.scale);
#pragma unroll
    for (int quarter = 0; quarter < 4; ++quarter) {
      pieces_[fragment][index(row_major_place(), quarter)] = expand(from.codes[quarter]);
    }
  }

  MXKERNELS_DEVICE void put_piece(u32 fragment, Place place, int quarter, u32 codes, u32 scale) {
    pieces_[fragment][index(place, quarter)] = Expander(scale)(codes);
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

enum class Encoding : std::uint8_t { for_product, exact };

// Pieces First to End - 1, which are four rows each.
template <Encoding How, int First = 0, int End = 4, class LdsTile>
MXKERNELS_DEVICE void put_quantized(LdsTile& lds_tile, u32 fragment, const DenseFragment& from,
                                    u32 scale_bump) {
#pragma unroll
  for (int i = First; i < End; ++i) {
    const u32x4 piece = from.pieces[i];
    const u32 scale = scale_of(quad_max(max_magnitude(piece)), scale_bump);
    const u32 codes = How == Encoding::exact ? encode_exactly(piece, scale) : encode(piece, scale);
    lds_tile.put_piece(fragment, DenseFragment::place(i), DenseFragment::quarter(), codes, scale);
  }
}

}  // namespace MXKernels::detail::hip
