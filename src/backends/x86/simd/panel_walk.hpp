// What the microkernels have in common. B stands still and A moves: a strip of
// a panel's block is decoded once, and every row of A then passes over it. So B is never unpacked
// to more than one block, and one loop serves every M. The accumulators stay in the first-level
// cache.
//
//                            one block of the panel, decoded
//                          +-------------+-------------+
//                     32 k | lane=column | lane=column |     a strip is two vectors: the whole
//                          +-------------+-------------+     panel in AVX-512, half in AVX2
//     a few rows of A,     +-------------+-------------+
//     broadcast       -->  |  registers  |  registers  | --> accumulators
//                          +-------------+-------------+
//     the next rows ...
//
// `Isa` gives the vector types and the few operations that the compilers' operators lack. It lives
// in an unnamed namespace, which keeps every instantiation over it inside its own file.
#pragma once

#include "kernels.hpp"
#include "vectors.hpp"

namespace MXKernels::detail::x86 {

inline constexpr int strip_vectors = 2;
inline constexpr int word_nibbles = 2 * word_bytes;
// A comes from the second-level cache.
inline constexpr int a_prefetch_bytes = 2048;

// One block of a strip, still encoded.
template <class Isa>
struct EncodedStrip {
  using Floats = typename Isa::Floats;
  using Words = typename Isa::Words;

  const std::uint8_t* elements;
  const std::uint8_t* scales;

  static EncodedStrip at(const Panel& block, int column) {
    return {.elements = block.elements + word_bytes * column, .scales = block.scales + column};
  }

  Words word(int index, int vector) const {
    return load<Words>(elements + word_bytes * (index * panel_width + vector * Isa::lanes));
  }

  // As an exponent, byte 0 flushes to zero and 255 gives Inf, which Inf * 0 + Inf turns into NaN.
  Floats scale(int vector) const {
    const auto power = bit_cast<Floats>(Isa::widen_bytes(scales + vector * Isa::lanes) << 23);
    return Isa::fma(power, Floats{}, power);
  }
};

// Takes rows Rows at a time, and what is left in ever smaller powers of two.
template <int Rows, class Strip, class ABlock, class... Column>
[[gnu::always_inline]] static inline void pass_rows(const Strip& strip, const ABlock* a, int rows,
                                                    AccumulatorsOf<ABlock>* accumulators,
                                                    Column... column) {
  for (; rows >= Rows; rows -= Rows, a += Rows, accumulators += Rows) {
    for (std::size_t line = 0; line < Rows * sizeof(ABlock); line += 64) {
      __builtin_prefetch(reinterpret_cast<const char*>(a) + a_prefetch_bytes + line);
    }
    strip.template add_products<Rows>(a, accumulators, column...);
  }
  if constexpr (Rows > 1) {
    constexpr int fewer = Rows > 8 ? 8 : Rows > 4 ? 4 : Rows / 2;
    if (rows > 0) pass_rows<fewer>(strip, a, rows, accumulators, column...);
  }
}

// Prefetches one step of B into the second-level cache.
static inline void prefetch_step(Prefetch& next) {
  for (int line = 0; line < panel_block_bytes / 2; line += 64) {
    __builtin_prefetch(next.elements + line, 0, 2);
    __builtin_prefetch(next.elements + next.gap + line, 0, 2);
  }
  __builtin_prefetch(next.scales, 0, 2);
  next.elements += next.step;
  next.scales += panel_width;
}

// Calls visit(a block of all rows of A, that block of the panel).
template <class ABlock, class Visit>
[[gnu::always_inline]] static inline void for_each_block(const PanelProduct<ABlock>& product,
                                                         const Visit& visit) {
  auto [a, rows, blocks, b, next, accumulators] = product;
  for (int block = 0; block < blocks; ++block) {
    prefetch_step(next);
    visit(a, b);
    a += rows;
    b.elements += panel_block_bytes;
    b.scales += panel_width;
  }
}

template <class Isa, class Strip, class ABlock>
static void walk_panel(const PanelProduct<ABlock>& product) {
  const int rows = product.rows;
  AccumulatorsOf<ABlock>* const accumulators = product.accumulators;
  for_each_block(product, [=](const ABlock* a, const Panel& b) MXKERNELS_INLINE_LAMBDA {
    for (int column = 0; column < panel_width; column += strip_vectors * Isa::lanes) {
      const Strip strip(EncodedStrip<Isa>::at(b, column));
      pass_rows<Strip::rows_at_once>(strip, a, rows, accumulators, column);
    }
  });
}

}  // namespace MXKernels::detail::x86
