// A block of a panel as floats or doubles, a column of C to a lane. The scales are applied, which
// is exact, so a product with these weights is that of a plain GEMM.
//
//   word w of each column   | e7 ... e0 | e7 ... e0 | ...    nibble j is the weight at k = 8w + j
#pragma once

#include "MXKernels/format/codec.hpp"
#include "panel_walk.hpp"

namespace MXKernels::detail::x86 {

template <class Isa, class Real>
using VectorOf =
    std::conditional_t<std::is_same_v<Real, double>, typename Isa::Doubles, typename Isa::Floats>;

template <class Isa, class Real>
inline constexpr int lanes_of = sizeof(VectorOf<Isa, Real>) / sizeof(Real);

// A double holds every scale, and every element times it.
struct DoubleScales {
  double of_byte[256];
};

static constexpr DoubleScales double_scales = []() consteval {
  constexpr std::uint32_t code_of_1 = 2;
  DoubleScales table{};
  for (int byte = 0; byte < 256; ++byte) {
    table.of_byte[byte] = decode_element<double>(code_of_1, byte);
  }
  return table;
}();

// One vector of columns, decoded on demand.
template <class Isa, class Real>
class EncodedWeights {
  using Vector = VectorOf<Isa, Real>;

 public:
  [[gnu::always_inline]] EncodedWeights(const Panel& block, int column)
      : encoded_(EncodedStrip<Isa>::at(block, column)) {
    if constexpr (std::is_same_v<Real, double>) {
#pragma GCC unroll 8
      for (int i = 0; i < lanes_of<Isa, Real>; ++i) {
        scale_[i] = double_scales.of_byte[encoded_.scales[i]];
      }
    } else {
      scale_ = encoded_.scale(0);
    }
  }

  [[gnu::always_inline]] Vector at(int word, int nibble) const {
    if constexpr (std::is_same_v<Real, double>) {
      const std::uint8_t* words = encoded_.elements + word * panel_width * word_bytes;
      return Isa::scaled_nibble(Isa::widen_words(words), nibble, scale_);
    } else {
      return Isa::scaled_nibble(encoded_.word(word, 0), nibble, scale_);
    }
  }

 private:
  EncodedStrip<Isa> encoded_;
  Vector scale_{};
};

template <class Isa, class Real>
[[gnu::always_inline]] static inline void decode_block(const Panel& block, WeightTile<Real>& tile) {
  for (int column = 0; column < panel_width; column += lanes_of<Isa, Real>) {
    const EncodedWeights<Isa, Real> encoded(block, column);
    for (int w = 0; w < block_words; ++w) {
      // All loads come before the stores, which for all the compiler knows would change B.
      VectorOf<Isa, Real> weights[word_nibbles];
#pragma GCC unroll 8
      for (int j = 0; j < word_nibbles; ++j) weights[j] = encoded.at(w, j);
#pragma GCC unroll 8
      for (int j = 0; j < word_nibbles; ++j) {
        store(tile.values[word_nibbles * w + j] + column, weights[j]);
      }
    }
  }
}

}  // namespace MXKernels::detail::x86
