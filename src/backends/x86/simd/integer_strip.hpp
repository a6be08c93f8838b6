// Quantised A times B in 8-bit integers. A 32-bit lane is a column of C, and takes four products a
// step, so eight steps give a block's dot product exactly:
//
//   word w of a row of B    e7 e6 | e5 e4 | e3 e2 | e1 e0
//   low nibbles             e6, e4, e2, e0   times A's even elements 4w .. 4w + 3
//   high nibbles            e7, e5, e3, e1   times A's odd elements  4w .. 4w + 3
//
// The integer is never converted. The lane starts at the bits of the float 1.5 * scale of A, so the
// dot product lands in its mantissa, and subtracting that float leaves dot * scale * 2^-23. The
// start also cancels the offset that made B unsigned. One FMA then applies B's scale.
#pragma once

#include "panel_walk.hpp"

namespace MXKernels::detail::x86 {

template <class Isa>
class IntegerStrip {
  using Floats = typename Isa::Floats;
  using Words = typename Isa::Words;
  static constexpr int steps = 2 * block_words;

 public:
  static constexpr int rows_at_once = 4;

  [[gnu::always_inline]] explicit IntegerStrip(const EncodedStrip<Isa>& encoded) {
    const __m128i table = doubled_values(IntegerBlock::weight_offset);
#pragma GCC unroll 2
    for (int v = 0; v < strip_vectors; ++v) {
#pragma GCC unroll 4
      for (int w = 0; w < block_words; ++w) {
        const Words word = encoded.word(w, v);
        weights_[w][v] = Isa::look_up_bytes(table, word & 0x0F0F0F0FU);
        weights_[block_words + w][v] = Isa::look_up_bytes(table, (word >> 4) & 0x0F0F0F0FU);
      }
      scales_[v] = encoded.scale(v);
    }
  }

  template <int Rows, class ABlock>
  [[gnu::always_inline]] void add_products(const ABlock* a, AccumulatorRow<float>* accumulators,
                                           int column) const {
    Words dots[Rows][strip_vectors];
#pragma GCC unroll 4
    for (int i = 0; i < Rows; ++i) {
      for (Words& dot : dots[i]) dot = Isa::begin_dot(a[i]);
    }
#pragma GCC unroll 8
    for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 4
      for (int i = 0; i < Rows; ++i) {
        const Words four = Words{} + load<std::uint32_t>(a[i].elements + 4 * step);
        for (int v = 0; v < strip_vectors; ++v) {
          dots[i][v] = Isa::add_to_dot(dots[i][v], weights_[step][v], four);
        }
      }
    }
#pragma GCC unroll 4
    for (int i = 0; i < Rows; ++i) {
      const std::uint32_t rest = Isa::rest_of_start(a[i]);
      const float origin = a[i].origin;
#pragma GCC unroll 2
      for (int v = 0; v < strip_vectors; ++v) {
        const Floats product = bit_cast<Floats>(Isa::end_dot(dots[i][v], rest)) - origin;
        float* accumulator = accumulators[i].values + column + v * Isa::lanes;
        store(accumulator, Isa::fma(product, scales_[v], load<Floats>(accumulator)));
      }
    }
  }

 private:
  Words weights_[steps][strip_vectors];
  Floats scales_[strip_vectors];
};

}  // namespace MXKernels::detail::x86
