// Blocks whose format is a run-time value: their loads, and their expansion to bfloat16, which
// holds a code times its scale exactly but at the ends of the range.
#pragma once

#include "expand.hpp"
#include "panels.hpp"
#include "placement.hpp"

namespace MXKernels::detail::hip {

// The first and the last 16 bytes of a block's codes. They overlap with 6 bits, and with 4 bits
// the last are not loaded. So every format takes the same loads, and no branch parts them.
struct AnyBlock {
  u32x4 first;
  u32x4 last;
  std::uint8_t scale;
};

// Like PackedPanel. A lane's place may lie past the first 16 rows if `first_row` is a multiple of
// 32 and only tile 0 is loaded.
class AnyPanel {
 public:
  MXKERNELS_DEVICE AnyPanel(const PackedMatrix& matrix, u32 code_bits, u32 first_row, int rows,
                            int end_block, Place place)
      : elements_(matrix.element_strides),
        scales_(matrix.scale_strides),
        element_buffer_(matrix.elements + Index{first_row} * elements_.pitch),
        scale_buffer_(matrix.scales + Index{first_row / 32 * 32} * scales_.pitch),
        block_stride_(code_bits * elements_.piece / 4),
        to_last_(block_stride_ - elements_.piece),
        skips_last_(code_bits == 4 ? offset_limit : 0),
        odd_rows_(first_row & fragment_rows),
        rows_(rows),
        end_block_(end_block),
        place_(place) {}

  MXKERNELS_DEVICE AnyBlock load(u32 tile, u32 step) const {
    return load_from(tile, step * step_blocks);
  }

  // The lanes' blocks must lie in one step of K.
  MXKERNELS_DEVICE AnyBlock load_from(u32 tile, u32 first_block) const {
    const u32 first_row = tile * fragment_rows;
    const u32 skips =
        Buffer::if_below(place_.block, end_block_ - static_cast<int>(first_block),
                         Buffer::if_below(place_.row, rows_ - static_cast<int>(first_row), 0));
    const u32 offset = element_offset(place_.row, place_.block) | skips;
    const u32 shared = element_offset(first_row, first_block);
    return {.first = element_buffer_.load_b128(offset, shared),
            .last = element_buffer_.load_b128(offset | skips_last_, shared + to_last_),
            .scale = scale_buffer_.load_b8(scale_offset(place_.row, place_.block) | skips,
                                           scale_offset(odd_rows_ + first_row, first_block))};
  }

 private:
  MXKERNELS_DEVICE u32 element_offset(u32 row, u32 block) const {
    return row / 16 * 16 * elements_.pitch + row % 16 * elements_.row + block * block_stride_;
  }
  MXKERNELS_DEVICE u32 scale_offset(u32 row, u32 block) const {
    return row / 32 * 32 * scales_.pitch + row / 16 % 2 * scales_.row16 + row % 16 * scales_.row +
           block / 8 * scales_.block8 + block / 4 % 2 * scales_.block4 + block % 4 * scales_.block;
  }

  ElementStrides elements_;
  ScaleStrides scales_;
  Buffer element_buffer_;
  Buffer scale_buffer_;
  u32 block_stride_;
  u32 to_last_;
  u32 skips_last_;
  u32 odd_rows_;
  int rows_;
  int end_block_;
  Place place_;
};

class AnyExpander {
  using Values = DenseBlock<bfloat16>;

 public:
  MXKERNELS_DEVICE AnyExpander(const AnyBlock& block, const CodeFormat& format)
      : block_(block), format_(format), power_(bit_cast<float>(u32{block.scale} << 23)) {}

  MXKERNELS_DEVICE Values operator()() const {
    if (format_.bits == 4) return from_fp4();
    if (format_.bits == 6) return from_fp6();
    return format_.format == Format::mxint8 ? from_int8() : from_fp8();
  }

 private:
  // `quad(i)` gives elements 4i to 4i + 3.
  template <class Quad>
  MXKERNELS_DEVICE static Values of_quads(const Quad& quad) {
    u32x2 quads[block_size / 4];
    unrolled<block_size / 4>([&](auto i) { quads[i] = quad(i); });
    return bit_cast<Values>(quads);
  }

  MXKERNELS_DEVICE static u32x2 narrowed(f32x4 values) {
    const auto bits = bit_cast<u32x4>(values);
    return {upper_halves(bits.x, bits.y), upper_halves(bits.z, bits.w)};
  }

  // The scale times the format's factor. NaN for scale 255, whose power is Inf.
  MXKERNELS_DEVICE float factor() const {
    return __builtin_fmaf(power_, bit_cast<float>(format_.factor), power_ * 0.0F);
  }

  // With joined(), ROCm's optimiser would keep the block in scratch.
  MXKERNELS_DEVICE CodeWords<Format::mxfp6> words_of_6_bits() const {
    return __builtin_shufflevector(block_.first, block_.last, 0, 1, 2, 3, 6, 7);
  }
  MXKERNELS_DEVICE CodeWords<Format::mxfp8> words_of_8_bits() const {
    return __builtin_shufflevector(block_.first, block_.last, 0, 1, 2, 3, 4, 5, 6, 7);
  }

  MXKERNELS_DEVICE Values from_fp4() const {
    const Expander expand(block_.scale);
    const u32x4 codes = block_.first;
    return {{expand(codes.x), expand(codes.y), expand(codes.z), expand(codes.w)}};
  }

  MXKERNELS_DEVICE Values from_int8() const {
    const f32x4 unit(factor());
    const auto words = words_of_8_bits();
    return of_quads([&](auto i) {
      using u8x4 = std::uint8_t __attribute__((ext_vector_type(4)));
      // Only unsigned bytes convert in one instruction. The compiler is not shown the offset.
      const auto offset_codes = bit_cast<u8x4>(used_from_here(words[i()] ^ 0x80808080U));
      return narrowed(__builtin_elementwise_fma(__builtin_convertvector(offset_codes, f32x4), unit,
                                                unit * -128));
    });
  }

#if defined(__gfx950__)
  MXKERNELS_DEVICE Values from_fp6() const {
    // With the builtin, LLVM lets the result overlap the sources, which the hardware does not.
    u32 __attribute__((ext_vector_type(block_size / 2))) pairs;
    if (format_.format == Format::mxfp6) {
      asm("v_cvt_scalef32_pk32_bf16_fp6 %0, %1, %2"
          : "=&v"(pairs)
          : "v"(words_of_6_bits()), "v"(power_));
    } else {
      asm("v_cvt_scalef32_pk32_bf16_bf6 %0, %1, %2"
          : "=&v"(pairs)
          : "v"(words_of_6_bits()), "v"(power_));
    }
    return bit_cast<Values>(pairs);
  }

  MXKERNELS_DEVICE Values from_fp8() const {
    const auto words = words_of_8_bits();
    const auto pairs = [](bf16x2 first, bf16x2 second) {
      return u32x2{bit_cast<u32>(first), bit_cast<u32>(second)};
    };
    if (format_.format == Format::mxfp8) {
      return of_quads([&](auto i) {
        return pairs(__builtin_amdgcn_cvt_scalef32_pk_bf16_fp8(words[i()], power_, false),
                     __builtin_amdgcn_cvt_scalef32_pk_bf16_fp8(words[i()], power_, true));
      });
    }
    return of_quads([&](auto i) {
      return pairs(__builtin_amdgcn_cvt_scalef32_pk_bf16_bf8(words[i()], power_, false),
                   __builtin_amdgcn_cvt_scalef32_pk_bf16_bf8(words[i()], power_, true));
    });
  }
#else
  // Each half of a word has a code in its top bits: elements 0 and 2 of a quad in `even`, and the
  // others in `odd`. Moved onto a float16's fields, a code is its value over the format's factor,
  // and the hardware's widening then sees to subnormals and Inf.
  //
  // On gfx942 a packed instruction's result must not be read by the very next one. This order needs
  // no no-op for that, and the compiler's does.
  MXKERNELS_DEVICE u32x2 scaled(u32 even, u32 odd, float factor) const {
    u32 first;
    u32 second;
    u32 evens;
    u32 odds;
    asm("v_pk_ashrrev_i16 %2, %7, %4 op_sel_hi:[0,1]\n"
        "v_pk_ashrrev_i16 %3, %7, %5 op_sel_hi:[0,1]\n"
        "v_and_b32 %2, %8, %2\n"
        "v_and_b32 %3, %8, %3\n"
        "v_fma_mix_f32 %0, %2, %6, 0 op_sel_hi:[1,0,0]\n"
        "v_fma_mix_f32 %1, %3, %6, 0 op_sel_hi:[1,0,0]\n"
        "v_fma_mix_f32 %2, %2, %6, 0 op_sel:[1,0,0] op_sel_hi:[1,0,0]\n"
        "v_fma_mix_f32 %3, %3, %6, 0 op_sel:[1,0,0] op_sel_hi:[1,0,0]\n"
        "v_perm_b32 %0, %1, %0, %9\n"
        "v_perm_b32 %1, %3, %2, %9"
        : "=&v"(first), "=&v"(second), "=&v"(evens), "=&v"(odds)
        : "v"(even), "v"(odd), "v"(factor), "s"(format_.shift), "s"(format_.fields),
          "s"(0x07060302));
    return {first, second};
  }

  MXKERNELS_DEVICE Values from_fp6() const {
    const auto words = words_of_6_bits();
    const float by = factor();
    return of_quads([&](auto i) {
      // A quad is three bytes. Each half takes the two that hold its pair.
      constexpr int first = 3 * i;
      const auto halves = bit_cast<u16x2>(
          perm(words[(first + 2) / 4], words[first / 4], 0x02010100U + first % 4 * 0x01010101U));
      return scaled(bit_cast<u32>(halves << u16x2{10, 6}), bit_cast<u32>(halves << u16x2{4, 0}),
                    by);
    });
  }

  MXKERNELS_DEVICE Values from_fp8() const {
    const auto words = words_of_8_bits();
    const float by = factor();
    Values values = of_quads([&](auto i) { return scaled(words[i()] << 8, words[i()], by); });
    if (format_.format == Format::mxfp8) restore_nan(words, values);
    return values;
  }

  // As a float16, E4M3's NaN is a number. One step above it changes the code's sign.
  MXKERNELS_DEVICE static void restore_nan(CodeWords<Format::mxfp8> words, Values& values) {
    u32 changes = 0;
    unrolled<8>([&](auto i) { changes |= (words[i()] + 0x01010101U) ^ words[i()]; });
    if (!any_lane((changes & 0x80808080U) != 0)) [[likely]] {
      return;
    }
    unrolled<block_size / 2>([&](auto i) {
      const u32 codes = perm(0, words[i / 2] & 0x7F7F7F7FU, i % 2 == 0 ? 0x0C010C00 : 0x0C030C02);
      values.pieces[i / 4][i % 4] |= ((codes + 0x00010001U) >> 7 & 0x00010001U) * 0x7FC0;
    });
  }
#endif

  AnyBlock block_;
  CodeFormat format_;
  float power_;
};

}  // namespace MXKernels::detail::hip
