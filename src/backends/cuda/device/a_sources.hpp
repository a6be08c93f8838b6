// The kinds of A that the staging reads, one block to a thread.
#pragma once

#include "MXKernels/format/packed_blocks.hpp"
#include "dense_reader.hpp"
#include "quantizers.hpp"

namespace MXKernels::detail::cuda {

template <class Quantizer>
struct DenseA {
  DenseInput matrix;
  Quantizer quantizer;
};

struct PackedA {
  PackedA(const Operand& a, Word factor)
      : matrix(a.packed),
        gain(factor),
        has_vectors(is_aligned(matrix.elements.data, 8) && matrix.elements.pitch % 8 == 0) {}

  PackedInput matrix;
  Word gain;
  bool has_vectors;  // of 8 bytes
};

// A source is made before griddepcontrol_wait. After it, `read` gives the values that are to be
// multiplied. Blocks outside A are zeros.

// The common case has a kernel of its own, because a jump over the others' code would show.
template <class Quantizer>
class VectorSource {
 public:
  using Operand = DenseA<Quantizer>;

  __device__ VectorSource(const Operand& a, Index row, Index block) : quantizer_(a.quantizer) {
    const Index col = block * block_size;
    first_ = static_cast<const bfloat16*>(a.matrix.data) + row * a.matrix.row_stride + col;
    cols_ = row < a.matrix.rows ? static_cast<Word>(larger<Index>(a.matrix.cols - col, 0)) : 0;
    materialize(first_);
    materialize(cols_);
  }

  __device__ void read(uint4 (&pieces)[4]) const {
#pragma unroll
    for (unsigned w = 0; w < 4; ++w) pieces[w] = ld_global_v4(first_ + 8 * w, 8 * w < cols_);
    quantizer_.apply(pieces);
  }

 private:
  Quantizer quantizer_;
  const bfloat16* first_;
  Word cols_;
};

template <class Quantizer>
struct StridedSource {
  using Operand = DenseA<Quantizer>;

  __device__ void read(uint4 (&pieces)[4]) const {
    float values[block_size];
    read_block(a.matrix, row, block * block_size, values);
    a.quantizer.apply(values, pieces);
  }

  const Operand& a;
  Index row;
  Index block;
};

// The values of two codes under a scale of 1, as bfloat16. decode_element's branches would diverge.
template <Format F>
__device__ inline Word decode_pair(Word low, Word high) {
  constexpr ElementFormat element = element_format(F);
  if constexpr (element.is_integer) {
    const auto bits = [](Word code) {
      return __float_as_uint(static_cast<float>(static_cast<std::int8_t>(code)));
    };
    return mul_bf16x2(high_halves(bits(low), bits(high)), both(0x1p-6F));
  } else {
    constexpr Word in_both = 0x10001;
    constexpr Word sign = 1U << (element.bits - 1);
    const Word codes = low_halves(low, high);
    const Word magnitudes = codes & (sign - 1) * in_both;
    // The element's subnormals become a bfloat16's.
    Word tiny = (codes ^ magnitudes) << (16 - element.bits) | magnitudes
                                                                  << (7 - element.mantissa_bits);
    if constexpr (element.max_code + 1 < sign) {
      // A code beyond the largest carries into bit 7, and gets the exponent of Inf and NaN.
      tiny |= ((magnitudes + (sign - 1 - element.max_code) * in_both) & sign * in_both) * 0xFF;
    }
    return mul_bf16x2(tiny, both(power_of_two(126 + element.emin)));
  }
}

template <Format F>
struct PackedSource {
  using Operand = PackedA;

  __device__ void read(uint4 (&pieces)[4]) const {
    const bool is_inside = row < a.matrix.rows && block < blocks_in(a.matrix.cols);
    const BlockOf<F> packed = is_inside ? load() : BlockOf<F>{};
    const Word factor = scale_factor(packed.scale);
#pragma unroll
    for (int w = 0; w < 4; ++w) {
      if constexpr (F == Format::mxfp4) {
        const auto pair = [&](int i) {
          return mul_bf16x2(scaled_pair(standard_pair_in(packed.codes.words[w], i), factor),
                            a.gain);
        };
        pieces[w] = {low_halves(pair(0), pair(1)), low_halves(pair(2), pair(3)),
                     high_halves(pair(0), pair(1)), high_halves(pair(2), pair(3))};
      } else {
        const auto pair = [&](int j) {
          const Word values =
              decode_pair<F>(packed.codes.code(8 * w + j), packed.codes.code(8 * w + j + 1));
          return mul_bf16x2(mul_bf16x2(values, factor), a.gain);
        };
        pieces[w] = {pair(0), pair(2), pair(4), pair(6)};
      }
    }
  }

  __device__ BlockOf<F> load() const {
    if (!a.has_vectors) return load_block<F>(a.matrix, row, block);
    const auto& elements = a.matrix.elements;
    const auto codes = with_element_layout<F>(elements.packing, [&]<class Layout>(Layout) {
      decltype(BlockOf<F>::codes) stored;
#pragma unroll
      for (int j = 0; j < bytes_per_block(F); j += 8) {
        const auto words = *reinterpret_cast<const uint2*>(
            elements.data + byte_offset<F, Layout>(elements.pitch, row, block, j));
        stored.words[j / 4] = words.x;
        stored.words[j / 4 + 1] = words.y;
      }
      return Layout::unshuffle(stored);
    });
    return {.codes = codes, .scale = scale_at(a.matrix.scales, row, block)};
  }

  const PackedA& a;
  Index row;
  Index block;
};

}  // namespace MXKernels::detail::cuda
