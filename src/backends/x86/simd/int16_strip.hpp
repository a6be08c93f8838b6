// A few rows of a weight-only A times B in 16-bit integers, which take half the multiplications of
// floats, and a third of the decoding. A 32-bit lane is a column of C, and takes two products a
// step:
//
//   word w of a row of B    e7 e6 | e5 e4 | e3 e2 | e1 e0
//   low nibbles             e4, e0   then   e6, e2          times the same two elements of A
//   high nibbles            e5, e1   then   e7, e3
//
// B is decoded in registers, again for each four rows. A block's dot product is below 2^24, so it
// is exact as a float too. The block's strays are then multiplied one by one, as in a plain GEMM.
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
    Decoded kept;
#pragma GCC unroll 1
    for (int first = 0; first < vectors; first += strip_vectors) {
      add_strip<Rows>(a, accumulators, first, kept);
    }
    add_strays<Rows>(a, accumulators, kept);
  }

 private:
  struct Decoded {
    Words doubled[steps][vectors];
    Floats half_scales[vectors];
  };

  template <int Rows>
  [[gnu::always_inline]] void add_strip(const Int16Block* a, AccumulatorRow<float>* accumulators,
                                        int first_vector, Decoded& kept) const {
    const int column = first_vector * Isa::lanes;
    auto encoded = EncodedStrip<Isa>::at(block_, column);
    // Without this barrier the compilers decode B or broadcast A ahead of a loop, into memory.
    asm volatile("" : "+r"(encoded.elements), "+r"(a));
    Words dots[Rows][strip_vectors] = {};
#pragma GCC unroll 16
    for (int step = 0; step < steps; ++step) {
      Words weights[strip_vectors];
#pragma GCC unroll 2
      for (int v = 0; v < strip_vectors; ++v) {
        const Words nibbles = encoded.word(step / 4, v) >> (step / 2 % 2 * 4);
        const Words bytes = Isa::look_up_bytes(doubled_values(0), nibbles & 0x0F0F0F0FU);
        weights[v] = step % 2 == 0 ? Isa::widen_even_bytes(bytes) : Isa::widen_odd_bytes(bytes);
        kept.doubled[step][first_vector + v] = weights[v];
      }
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
      const Floats half_scale = kept.half_scales[first_vector + v] = encoded.scale(v) * 0.5F;
#pragma GCC unroll 4
      for (int i = 0; i < Rows; ++i) {
        add(Isa::to_floats(dots[i][v]) * a[i].unit, half_scale,
            accumulators[i].values + column + v * Isa::lanes);
      }
    }
  }

  // One loop serves all the rows, since the processor cannot predict where it ends.
  template <int Rows>
  [[gnu::always_inline]] static void add_strays(const Int16Block* a,
                                                AccumulatorRow<float>* accumulators,
                                                const Decoded& kept) {
    static constexpr std::uint32_t one_in_half[] = {1, 1U << 16};
    __uint128_t strays = 0;
#pragma GCC unroll 4
    for (int i = 0; i < Rows; ++i) strays |= __uint128_t{a[i].strays} << (block_size * i);
    // Without this barrier the compilers hold the accumulators in registers, and spill them.
    asm volatile("" ::: "memory");
    for (; strays != 0; strays &= strays - 1) {
      const unsigned bit = lowest_bit(strays);
      const unsigned i = bit / block_size;
      const unsigned at = bit % block_size;
      const Floats value = float{a[i].values[at]} - Floats{};
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
        const Words doubled =
            Isa::dot_of_pairs(kept.doubled[at / 2][v], Words{} + one_in_half[at % 2]);
        add(value, Isa::to_floats(doubled) * kept.half_scales[v],
            accumulators[i].values + v * Isa::lanes);
      }
    }
  }

  // Without a branch.
  [[gnu::always_inline]] static unsigned lowest_bit(__uint128_t bits) {
    const auto low = static_cast<std::uint64_t>(bits);
    const std::uint64_t is_high = low == 0 ? 1 : 0;
    return __builtin_ctzll(low | (static_cast<std::uint64_t>(bits >> 64) & -is_high)) +
           64 * is_high;
  }

  [[gnu::always_inline]] static void add(Floats x, Floats y, float* accumulator) {
    store(accumulator, Isa::fma(x, y, load<Floats>(accumulator)));
  }

  Panel block_;
};

template <class Isa>
static void multiply_in_int16(const PanelProduct<Int16Block>& product) {
  for_each_block(product, [&](const Int16Block* a, const Panel& b) MXKERNELS_INLINE_LAMBDA {
    pass_rows<Int16Strips<Isa>::rows_at_once>(Int16Strips<Isa>(b), a, product.rows,
                                              product.accumulators);
  });
}

}  // namespace MXKernels::detail::x86
