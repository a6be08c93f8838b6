// A GPU's way from a quantised matrix to values: wide loads, and a table in the team's scratch. The
// format and the layout are values, since a copy for each would take the compiler minutes. `Width`
// is the bits that a code takes in registers: 4 for mxfp4, and 8 for any other format.
#pragma once

#include "MXKernels/format/codec.hpp"
#include "MXKernels/format/packed_blocks.hpp"
#include "team.hpp"

namespace MXKernels::detail::portable {

// Of a block, in the two Views. In every layout it is the sum of a row's part and a block's.
struct BlockOffsets {
  Index elements;
  Index scale;

  MXKERNELS_INLINE BlockOffsets operator+(const BlockOffsets& other) const {
    return {.elements = elements + other.elements, .scale = scale + other.scale};
  }
};

// A block's codes as the Hopper layout stores them.
struct HopperCodes : Codes {};

class BlockSource {
 public:
  explicit BlockSource(const PackedInput& matrix)
      : matrix_(matrix), bytes_(bytes_per_block(matrix.format)) {
    const auto& [data, pitch, packing] = matrix.elements;
    const int alignment = bytes_ % 16 == 0 ? 16 : 8;
    has_wide_loads_ = byte_offset(packing, 15) == 15 && pitch % alignment == 0 &&
                      reinterpret_cast<std::uintptr_t>(data) % alignment == 0;
    second_piece_ = byte_offset(packing, 16);
  }

  MXKERNELS_INLINE bool has_four_bits() const { return bytes_ == 16; }

  MXKERNELS_INLINE BlockOffsets offsets(Index row, Index block) const {
    const auto& elements = matrix_.elements;
    const auto& scales = matrix_.scales;
    // The masks change nothing, but let the formulas' divisions be shifts.
    row &= INT64_MAX;
    block &= INT64_MAX / 2;
    const Index piece = bytes_ == 32 ? 2 * block : block;
    const Index first = with_layout(elements.packing, [&](auto layout) MXKERNELS_INLINE_LAMBDA {
      return layout.element_offset(elements.pitch, row, piece, 0);
    });
    return {.elements = bytes_ == 24 ? row * elements.pitch + block * 24 : first,
            .scale = with_layout(scales.packing, [&](auto layout) MXKERNELS_INLINE_LAMBDA {
              return layout.scale_offset(scales.pitch, row, block);
            })};
  }

  // The bytes as they are stored. Nothing here waits for a wide load, so several can be in flight.
  template <int Width>
  MXKERNELS_INLINE BasicBlock<Width> fetch(const BlockOffsets& at) const {
    BasicBlock<Width> block{.codes = {}, .scale = matrix_.scales.data[at.scale]};
    const std::uint8_t* first = matrix_.elements.data + at.elements;
    if (!has_wide_loads_) {
      const CodeStream<8> bytes = fetch_bytes(first, matrix_.elements.packing, bytes_);
      put(bytes.words, block.codes.words, Width);
    } else if (Width == 8 && bytes_ == 24) {
      for (int i = 0; i < 3; ++i) {
        put(Vector<std::uint32_t, 2>::load(first + 8 * i).values, block.codes.words + 2 * i, 2);
      }
    } else {
      for (int i = 0; i < Width / 4; ++i) {
        put(Vector<std::uint32_t, 4>::load(first + i * second_piece_).values,
            block.codes.words + 4 * i, 4);
      }
    }
    return block;
  }

  // What `fetch` gave, with its codes in order.
  MXKERNELS_INLINE Block unpack(const Block& stored) const {
    return {.codes = with_layout(matrix_.elements.packing,
                                 [&](auto layout) MXKERNELS_INLINE_LAMBDA {
                                   return layout.unshuffle(stored.codes);
                                 }),
            .scale = stored.scale};
  }

  MXKERNELS_INLINE UnpackedBlock unpack(const UnpackedBlock& stored) const {
    if (bytes_ != 24) return stored;
    BasicBlock<6> narrow{.codes = {}, .scale = stored.scale};
    put(stored.codes.words, narrow.codes.words, 6);
    return with_code_width<8>(narrow);
  }

  // Calls `function` with the codes of blocks that `fetch` gave, in a form for a CodeTable.
  // Putting the Hopper layout's in order would cost a product of few rows a third of its time.
  template <int Width, int Count, class Function>
  MXKERNELS_INLINE void with_codes(const BasicBlock<Width> (&stored)[Count],
                                   const Function& function) const {
    if constexpr (Width == 4) {
      if (matrix_.elements.packing == Packing::hopper) {
        HopperCodes codes[Count];
        for (int i = 0; i < Count; ++i) codes[i] = {stored[i].codes};
        return function(codes);
      }
    }
    CodeStream<Width> codes[Count];
    MXKERNELS_UNROLL()
    for (int i = 0; i < Count; ++i) codes[i] = unpack(stored[i]).codes;
    function(codes);
  }

 private:
  // From a block's first byte.
  MXKERNELS_INLINE static int byte_offset(Packing packing, int byte) {
    return static_cast<int>(with_layout(packing, [&](auto layout) MXKERNELS_INLINE_LAMBDA {
      return layout.element_offset(0, 0, byte / block_bytes, byte % block_bytes);
    }));
  }

  MXKERNELS_OUT_OF_LINE static CodeStream<8> fetch_bytes(const std::uint8_t* first, Packing packing,
                                                         int bytes) {
    CodeStream<8> stored{};
    for (int j = 0; j < bytes; ++j) stored.put_byte(j, first[byte_offset(packing, j)]);
    return stored;
  }

  MXKERNELS_INLINE static void put(const std::uint32_t* from, std::uint32_t* to, int words) {
    for (int i = 0; i < words; ++i) to[i] = from[i];
  }

  PackedInput matrix_;
  int bytes_;  // of a block
  int second_piece_;
  bool has_wide_loads_;
};

// The values of a format's codes at scale 1. One multiplication then gives an element exactly.
template <class Real>
struct CodeTable {
  static_assert(team_size == 256, "each thread fills one entry");
  Real values[256];

  MXKERNELS_INLINE void fill(int thread, Format format) {
    const ElementFormat element = element_format(format);
    values[thread] = decode_as<Real>(element, thread % (1 << element.bits), scale_bias);
  }

  MXKERNELS_INLINE static Real factor(std::uint8_t scale) {
    return static_cast<float>(e8m0{scale});
  }

  template <int Width>
  MXKERNELS_INLINE Real value(const CodeStream<Width>& codes, int j) const {
    return values[codes.code(j)];
  }

  MXKERNELS_INLINE Real value(const HopperCodes& codes, int j) const {
    const std::uint32_t pair = HopperLayout::pair_in(codes.words[j / 8], j / 4 % 2 + (j & 2));
    // The product has the code in its top four bits and three zeros below, so a shift is its
    // offset.
    const std::uint32_t gathered = pair * (j % 2 == 0 ? 0x41U << 16 : 0x41U);
    const std::uint32_t offset = gathered >> (sizeof(Real) == 4 ? 26 : 25);
    return *reinterpret_cast<const Real*>(reinterpret_cast<const char*>(values) + offset);
  }

  template <int Width>
  MXKERNELS_INLINE void expand(const BasicBlock<Width>& block, Real* to, int stride) const {
    const Real scale = factor(block.scale);
    // Eight at a time, since no load may pass a store to the same scratch.
    MXKERNELS_UNROLL()
    for (int first = 0; first < block_size; first += 8) {
      Real run[8];
      for (int j = 0; j < 8; ++j) run[j] = value(block.codes, first + j);
      for (int j = 0; j < 8; ++j) to[(first + j) * stride] = run[j] * scale;
    }
  }
};

}  // namespace MXKernels::detail::portable
