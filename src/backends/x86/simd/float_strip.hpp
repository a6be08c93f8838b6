// Weight-only A times B in floats or in doubles. A lane is a column of C:
//
//   sums[i]   | column 0 | column 1 | ...    += A(i, k), broadcast, * the weights at k
//
// Many rows of A share a block that is decoded to a WeightTile. A few take each vector of weights
// straight from its decoding, which then runs beside the FMAs.
#pragma once

#include "float_weights.hpp"

namespace MXKernels::detail::x86 {

// weights(w, j, v) is vector v of the strip at `column`, for nibble j of word w.
template <class Isa, int Rows, class Real, class Weights>
[[gnu::always_inline]] static inline void add_float_strip(const RealBlock<Real>* a,
                                                          AccumulatorRow<Real>* accumulators,
                                                          int column, const Weights& weights) {
  using Vector = VectorOf<Isa, Real>;
  constexpr int lanes = lanes_of<Isa, Real>;
  // Eight sums in flight hide the FMA's latency, so one or two rows deal k out to several chains.
  constexpr int chains = Rows < 4 ? 4 / Rows : 1;
  Vector sums[chains][Rows][strip_vectors] = {};
#pragma GCC unroll 16
  for (int i = 0; i < Rows; ++i) {
#pragma GCC unroll 2
    for (int v = 0; v < strip_vectors; ++v) {
      sums[0][i][v] = load<Vector>(accumulators[i].values + column + v * lanes);
    }
  }
#pragma GCC unroll 1
  for (int w = 0; w < block_words; ++w) {
#pragma GCC unroll 8
    for (int j = 0; j < word_nibbles; ++j) {
      const Vector b[strip_vectors] = {weights(w, j, 0), weights(w, j, 1)};
#pragma GCC unroll 16
      for (int i = 0; i < Rows; ++i) {
        const Vector value = a[i].values[word_nibbles * w + j] - Vector{};
#pragma GCC unroll 2
        for (int v = 0; v < strip_vectors; ++v) {
          sums[j % chains][i][v] = Isa::fma(value, b[v], sums[j % chains][i][v]);
        }
      }
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < Rows; ++i) {
#pragma GCC unroll 2
    for (int v = 0; v < strip_vectors; ++v) {
#pragma GCC unroll 4
      for (int chain = 1; chain < chains; ++chain) sums[0][i][v] += sums[chain][i][v];
      store(accumulators[i].values + column + v * lanes, sums[0][i][v]);
    }
  }
}

// Each few rows of A cross one of these a strip at a time.
template <class Isa, class Real>
struct TileStrips {
  static constexpr int lanes = lanes_of<Isa, Real>;
  const WeightTile<Real>& tile;

  template <int Rows>
  [[gnu::always_inline]] void add_products(const RealBlock<Real>* a,
                                           AccumulatorRow<Real>* accumulators) const {
#pragma GCC unroll 1
    for (int column = 0; column < panel_width; column += strip_vectors * lanes) {
      add_float_strip<Isa, Rows>(
          a, accumulators, column, [&](int w, int j, int v) MXKERNELS_INLINE_LAMBDA {
            return load<VectorOf<Isa, Real>>(tile.values[word_nibbles * w + j] + column +
                                             v * lanes);
          });
    }
  }
};

template <class Isa, class Real>
struct EncodedStrips {
  static constexpr int lanes = lanes_of<Isa, Real>;
  const Panel& block;

  template <int Rows>
  [[gnu::always_inline]] void add_products(const RealBlock<Real>* a,
                                           AccumulatorRow<Real>* accumulators) const {
#pragma GCC unroll 1
    for (int column = 0; column < panel_width; column += strip_vectors * lanes) {
      const EncodedWeights<Isa, Real> encoded[strip_vectors] = {{block, column},
                                                                {block, column + lanes}};
      add_float_strip<Isa, Rows>(a, accumulators, column,
                                 [&](int w, int j, int v)
                                     MXKERNELS_INLINE_LAMBDA { return encoded[v].at(w, j); });
    }
  }
};

// Out of line, so that one copy serves a panel and a tile.
template <class Isa, class Real>
[[gnu::noinline]] static void multiply_tile(const TileProduct<RealBlock<Real>>& product) {
  pass_rows<Isa::float_rows>(TileStrips<Isa, Real>{*product.b}, product.a, product.rows,
                             product.accumulators);
}

template <class Isa, class Real>
static void multiply_in_floats(const PanelProduct<RealBlock<Real>>& product) {
  constexpr int few_rows = 4;
  const int rows = product.rows;
  AccumulatorRow<Real>* const accumulators = product.accumulators;
  if (rows <= few_rows) {
    for_each_block(product, [=](const RealBlock<Real>* a, const Panel& b) MXKERNELS_INLINE_LAMBDA {
      pass_rows<few_rows>(EncodedStrips<Isa, Real>{b}, a, rows, accumulators);
    });
    return;
  }
  WeightTile<Real> tile;
  for_each_block(product, [&](const RealBlock<Real>* a, const Panel& b) {
    decode_block<Isa>(b, tile);
    multiply_tile<Isa, Real>({a, rows, &tile, accumulators});
  });
}

}  // namespace MXKernels::detail::x86
