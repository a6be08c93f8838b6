// A few rows of a weight-only A times B in 16-bit integers, which take half the multiplications of
// floats, and a third of the decoding. A 32-bit lane is a column of C, and takes two products a
// step:
//
//   word w of a row of B    e7 e6 | e5 e4 | e3 e2 | e1 e0
//   low nibbles             e4, e0   then   e6, e2          times the same two elements of A
//   high nibbles            e5, e1   then   e7, e3
//
// B is decoded in registers, again for each four rows. A block's dot product is below 2^24, so it
// is exact as a float too. The block's strays are then multiplied one by one, in floats.
#pragma once

#include "panel_walk.hpp"

namespace MXKernels::detail::x86 {

// One block of a panel, which each few rows of A cross a strip at a time.
template <class Isa>
class Int16Strips {
  using Floats = typename Isa::Floats;
  using Words = typename Isa::Words;
  static constexpr int vectors = panel_width / Isa::lanes;
  static constexpr int steps = block_size / 2;

 public:
  static constexpr int rows_at_once = 4;

  explicit Int16Strips(const Panel& block) : block_(block) {}

  template <int Rows>
  [[gnu::always_inline]] void add_products(const Int16Block* a,
                                           AccumulatorRow<float>* accumulators) const {
    Floats scales[vectors];
#pragma GCC unroll 1
    for (int first = 0; first < vectors; first += strip_vectors) {
      add_strip<Rows>(a, accumulators, first * Isa::lanes, scales + first);
    }
    // Without this barrier the compilers hold the accumulators in registers, and spill them.
    asm volatile("" ::: "memory");
#pragma GCC unroll 2
    for (int i = 0; i < Rows; i += 2) {
      const std::uint64_t of_next_row = i + 1 < Rows ? a[i + 1].strays : 0;
      add_strays(a + i, a[i].strays | of_next_row << block_size, scales, accumulators + i);
    }
  }

 private:
  // Also gives the strip's scales.
  template <int Rows>
  [[gnu::always_inline]] void add_strip(const Int16Block* a, AccumulatorRow<float>* accumulators,
                                        int column, Floats* scales) const {
    auto encoded = EncodedStrip<Isa>::at(block_, column);
    // Without this barrier the compilers decode B or broadcast A ahead of a loop, into memory.
    asm volatile("" : "+r"(encoded.elements), "+r"(a));
    Words dots[Rows][strip_vectors] = {};
#pragma GCC unroll 16
    for (int step = 0; step < steps; ++step) {
      const int nibble = step % 2 * 2 + step / 2 % 2;
      const Words weights[strip_vectors] = {Isa::doubled_pair(encoded.word(step / 4, 0), nibble),
                                            Isa::doubled_pair(encoded.word(step / 4, 1), nibble)};
#pragma GCC unroll 4
      for (int i = 0; i < Rows; ++i) {
        const Words two = Words{} + load<std::uint32_t>(a[i].elements + 2 * step);
#pragma GCC unroll 2
        for (int v = 0; v < strip_vectors; ++v) {
          dots[i][v] = step == 0 ? Isa::dot_of_pairs(weights[v], two)
                                 : Isa::add_pairs_to_dot(dots[i][v], weights[v], two);
        }
      }
    }
#pragma GCC unroll 2
    for (int v = 0; v < strip_vectors; ++v) {
      scales[v] = encoded.scale(v);
#pragma GCC unroll 4
      for (int i = 0; i < Rows; ++i) {
        add(Isa::to_floats(dots[i][v]) * a[i].unit, scales[v] * 0.5F,
            accumulators[i].values + column + v * Isa::lanes);
      }
    }
  }

  // One loop serves two rows, since the processor may not predict where it ends.
  [[gnu::always_inline]] void add_strays(const Int16Block* a, std::uint64_t strays,
                                         const Floats* scales,
                                         AccumulatorRow<float>* accumulators) const {
    const auto encoded = EncodedStrip<Isa>::at(block_, 0);
    for (; strays != 0; strays &= strays - 1) {
      const unsigned bit = __builtin_ctzll(strays);
      const unsigned i = bit / block_size;
      const unsigned k = bit % block_size;
      const Floats value = float{a[i].values[k]} - Floats{};
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
        const Words word = encoded.word(k / word_nibbles, v) >> (k % word_nibbles * 4);
        add(value, Isa::scaled_nibble(word, 0, scales[v]), accumulators[i].values + v * Isa::lanes);
      }
    }
  }

  [[gnu::always_inline]] static void add(Floats x, Floats y, float* accumulator) {
    store(accumulator, Isa::fma(x, y, load<Floats>(accumulator)));
  }

  Panel block_;
};

template <class Isa>
static void multiply_in_int16(const PanelProduct<Int16Block>& product) {
  const int rows = product.rows;
  AccumulatorRow<float>* const accumulators = product.accumulators;
  for_each_block(product, [=](const Int16Block* a, const Panel& b) MXKERNELS_INLINE_LAMBDA {
    pass_rows<Int16Strips<Isa>::rows_at_once>(Int16Strips<Isa>(b), a, rows, accumulators);
  });
}

}  // namespace MXKernels::detail::x86
