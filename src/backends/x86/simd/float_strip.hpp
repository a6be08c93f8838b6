// Weight-only A times B in floats. A lane is a column of C. The strip is decoded to 32 x 2 vectors
// with the scales applied, which is exact, so the result is that of a plain float GEMM.
//
//   word w of each column   | e7 ... e0 | e7 ... e0 | ...    nibble j becomes weights[8w + j]
//   registers[i]            |  column 0 |  column 1 | ...    += A(i, k), broadcast, * weights[k]
#pragma once

#include "panel_walk.hpp"

namespace MXKernels::detail::x86 {

template <class Isa>
class FloatStrip {
  using Floats = typename Isa::Floats;

 public:
  static constexpr int rows_at_once = Isa::float_rows;

  [[gnu::always_inline]] explicit FloatStrip(const EncodedStrip<Isa>& encoded) {
    for (int v = 0; v < strip_vectors; ++v) {
      const Floats scale = encoded.scale(v);
      for (int w = 0; w < block_words; ++w) {
        const auto word = encoded.word(w, v);
#pragma GCC unroll 8
        for (int j = 0; j < 8; ++j) {
          weights_[8 * w + j][v] = Isa::decode_lowest_nibble(word >> (4 * j)) * scale;
        }
      }
    }
  }

  template <int Rows>
  [[gnu::always_inline]] void add_products(const FloatBlock* a, AccumulatorRow* accumulators,
                                           int column) const {
    Floats registers[Rows][strip_vectors];
#pragma GCC unroll 16
    for (int i = 0; i < Rows; ++i) {
      for (int v = 0; v < strip_vectors; ++v) {
        registers[i][v] = load<Floats>(accumulators[i].values + column + v * Isa::lanes);
      }
    }
#pragma GCC unroll 4
    for (int k = 0; k < block_size; ++k) {
#pragma GCC unroll 16
      for (int i = 0; i < Rows; ++i) {
        const Floats value = a[i].values[k] - Floats{};
        for (int v = 0; v < strip_vectors; ++v) {
          registers[i][v] = Isa::fma(value, weights_[k][v], registers[i][v]);
        }
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < Rows; ++i) {
      for (int v = 0; v < strip_vectors; ++v) {
        store(accumulators[i].values + column + v * Isa::lanes, registers[i][v]);
      }
    }
  }

 private:
  Floats weights_[block_size][strip_vectors];
};

}  // namespace MXKernels::detail::x86
