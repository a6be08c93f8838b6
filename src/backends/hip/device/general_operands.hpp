// The general kernel's operands: A as the MFMA wants it from any strides, and B in LDS.
//
// A slice is 32 of K, and lane l holds eight neighbours along K of row or column l%16: octet l/16.
#pragma once

#include "any_format.hpp"
#include "backends/hip/general_shapes.hpp"
#include "row_tiles.hpp"

namespace MXKernels::detail::hip {

inline constexpr int octet_size = 8;
inline constexpr int chunk_slices = general_chunk_blocks;
inline constexpr int chunk_k = chunk_slices * block_size;

// The bits of eight elements of `Size` bytes.
template <int Size>
struct Octet {
  u32x4 pieces[octet_size * Size / piece_bytes];
};

// A wave's rows of A. Whatever lies past its rows or the end of K loads as zero. Strided elements
// are loaded one by one, which suits LayoutLeft, where neighbouring lanes then read neighbours.
template <int Size, int RowTiles, bool IsStrided>
class OctetPanel {
  static constexpr int pieces = sizeof(Octet<Size>) / piece_bytes;
  using Element = std::conditional_t<Size == 8, u32x2, u32>;

 public:
  using Loaded = std::conditional_t<IsStrided, Element[octet_size], u32x4[pieces]>;

  MXKERNELS_DEVICE OctetPanel(const GemmHead& head, u32 step, const TileRows& rows, int end_k)
      : data_(head.a + Index{rows.first} * head.a_pitch),
        step_(IsStrided ? step : Size),
        end_k_(end_k) {
    for (int tile = 0; tile < RowTiles; ++tile) {
      const int row = tile * fragment_rows + mfma_place().row;
      offsets_[tile] = Buffer::if_below(row, rows.count, row * head.a_pitch + lane_k() * step_);
    }
  }

  MXKERNELS_DEVICE void load(Loaded (&chunk)[chunk_slices][RowTiles], int first_k) const {
    constexpr int loads = IsStrided ? octet_size : pieces;
    const Buffer buffer(data_ + Index{first_k} * step_);
    // Afresh, or the compiler would keep a register for each element's place.
    const int last = used_from_here(end_k_ - first_k - lane_k() - 1);
    unrolled<chunk_slices * loads>([&](auto load) {
      constexpr int slice = load / loads;
      constexpr int i = load % loads;
      constexpr int k = slice * block_size + i * octet_size / loads;
      const u32 skips = Buffer::if_below(IsStrided ? k : slice * block_size, last + 1, 0);
      for (int tile = 0; tile < RowTiles; ++tile) {
        auto& to = chunk[slice][tile][i];
        if constexpr (!IsStrided) {
          to = buffer.load_b128(offsets_[tile] | skips, k * step_);
        } else if constexpr (Size == 8) {
          to = buffer.load_b64(offsets_[tile] | skips, k * step_);
        } else if constexpr (Size == 4) {
          to = buffer.load_b32(offsets_[tile] | skips, k * step_);
        } else {
          to = buffer.load_b16(offsets_[tile] | skips, k * step_);
        }
      }
    });
  }

  // A copy, made here, so that the loaded registers can take the next loads.
  MXKERNELS_DEVICE static Octet<Size> octet(const Loaded& loaded) {
    Octet<Size> copy;
    if constexpr (IsStrided && Size == 2) {
      for (int i = 0; i < 4; ++i) {
        copy.pieces[0][i] = perm(loaded[2 * i + 1], loaded[2 * i], 0x05040100);
      }
    } else {
      copy = bit_cast<Octet<Size>>(loaded);
    }
    for (u32x4& piece : copy.pieces) piece = used_from_here(piece);
    return copy;
  }

 private:
  MXKERNELS_DEVICE static int lane_k() { return mfma_place().block * octet_size; }

  const std::uint8_t* data_;
  u32 step_;
  int end_k_;
  u32 offsets_[RowTiles];
};

// A chunk of B as bfloat16, in octets along K. It is 128 rows of B by 2 blocks, or 64 rows by 4
// blocks if B is transposed. Neighbouring threads take neighbouring rows, and then the next blocks.
class ChunkOfB {
 public:
  MXKERNELS_DEVICE static Place place(bool is_transposed) {
    const auto number = static_cast<int>(thread() % general_threads);
    const int log_blocks = is_transposed ? 2 : 1;
    return {.row = (number / 2 >> log_blocks) * 2 + number % 2,
            .block = number / 2 & ((1 << log_blocks) - 1)};
  }

  MXKERNELS_DEVICE void put(const DenseBlock<bfloat16>& block) {
    const auto [col, slice] = place(false);
    u32x4* const first = &octets_[index(col, slice, 0)];
    for (int octet = 0; octet < 4; ++octet) first[index(0, 0, octet)] = block.pieces[octet];
  }

  // Two neighbouring lanes hold neighbours along K. They trade, so that the first has both of each
  // even column and the second both of each odd one.
  MXKERNELS_DEVICE void put_transposed(const DenseBlock<bfloat16>& block) {
    const auto [k, col_block] = place(true);
    const u32 selectors = k % 2 == 0 ? 0x05040100 : 0x03020706;
    const u32 octet = index(col_block * block_size + k % 2, k / block_size, k / octet_size % 4);
    u32* const first = reinterpret_cast<u32*>(octets_ + octet) + k / 2 % 4;
    unrolled<block_size / 2>([&](auto i) {
      const u32 own = block.pieces[i / 4][i % 4];
      const u32 pair = perm(bit_cast<u32>(from_lane_xor<1>(bit_cast<float>(own))), own, selectors);
      __builtin_memcpy(first + 8 * i, &pair, 4);
    });
  }

  // Where the lane's octet of a column is, in the first slice.
  MXKERNELS_DEVICE const u32x4* octet_of(u32 col) const {
    return &octets_[index(col, 0, mfma_place().block)];
  }

  // The octet that is `tile` tiles and `slice` slices on from one in a block's first tile.
  MXKERNELS_DEVICE static u32x4 read(const u32x4* first, int tile, int slice) {
    return first[index(tile * fragment_rows, slice, 0)];
  }

 private:
  // The gaps move the lanes that write together to different banks.
  static constexpr int slice_pitch = 4 * block_size + 4;
  static constexpr int block_pitch = chunk_slices * slice_pitch + 2;

  MXKERNELS_DEVICE static u32 index(u32 col, u32 slice, u32 octet) {
    return col / block_size * block_pitch + slice * slice_pitch + octet * block_size +
           col % block_size;
  }

  u32x4 octets_[general_cols / block_size * block_pitch];
};

}  // namespace MXKernels::detail::hip
