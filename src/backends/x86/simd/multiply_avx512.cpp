// The microkernels in 32 registers of 512 bits, with VNNI. panel_walk.hpp has the tiling.

// GCC's partial redundancy elimination gives each instance of add_products its own copy of the
// decoded strip, and spills them.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-pre")
#endif

#include "float_strip.hpp"
#include "int16_strip.hpp"
#include "integer_strip.hpp"

namespace MXKernels::detail::x86 {
namespace {

struct Avx512 {
  using Floats [[gnu::vector_size(64)]] = float;
  using Doubles [[gnu::vector_size(64)]] = double;
  using Words [[gnu::vector_size(64)]] = std::uint32_t;
  static constexpr int lanes = 16;
  static constexpr int float_rows = 12;
  // GCC 12 warns of an uninitialised variable in the unmasked forms of some intrinsics.
  static constexpr __mmask16 every_lane = 0xFFFF;

  static Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
  static Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }

  static Floats to_floats(Words integers) {
    return _mm512_maskz_cvtepi32_ps(every_lane, __m512i(integers));
  }

  static Words widen_bytes(const std::uint8_t* bytes) {
    return Words(_mm512_maskz_cvtepu8_epi32(every_lane, load<__m128i>(bytes)));
  }

  static Words look_up_bytes(__m128i table, Words indices) {
    return Words(
        _mm512_shuffle_epi8(_mm512_maskz_broadcast_i32x4(every_lane, table), __m512i(indices)));
  }

  static Words begin_dot(const IntegerBlock& a) { return Words{} + a.start; }
  static std::uint32_t rest_of_start(const IntegerBlock& /*a*/) { return 0; }

  static Words add_to_dot(Words dot, Words unsigned_bytes, Words signed_bytes) {
    return Words(_mm512_dpbusd_epi32(__m512i(dot), __m512i(unsigned_bytes), __m512i(signed_bytes)));
  }

  static Words end_dot(Words dot, std::uint32_t /*rest*/) { return dot; }

  // Twice the values of nibbles `index` and `index + 4`, as 16-bit integers. The permutation reads
  // a fifth bit, so the table stands twice.
  static Words doubled_pair(Words word, int index) {
    using Int16s [[gnu::vector_size(64)]] = std::int16_t;
    const Int16s table = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12,
                          0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
    return Words(_mm512_permutexvar_epi16(__m512i(word >> (4 * index)), __m512i(table)));
  }

  static Words dot_of_pairs(Words a, Words b) {
    return Words(_mm512_madd_epi16(__m512i(a), __m512i(b)));
  }
  static Words add_pairs_to_dot(Words dot, Words a, Words b) {
    return Words(_mm512_dpwssd_epi32(__m512i(dot), __m512i(a), __m512i(b)));
  }

  static Floats scaled_nibble(Words word, int index, Floats scale) {
    const Floats table = {0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6};
    return _mm512_maskz_permutexvar_ps(every_lane, __m512i(word >> (4 * index)), table) * scale;
  }

  static __m512i widen_words(const std::uint8_t* words) {
    return _mm512_maskz_cvtepu32_epi64(0xFF, load<__m256i>(words));
  }

  static Doubles scaled_nibble(__m512i word, int index, Doubles scale) {
    const Doubles table = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
    return _mm512_permutex2var_pd(table, __m512i(Words(word) >> (4 * index)), -table) * scale;
  }
};

}  // namespace

void multiply_avx512(const PanelProduct<IntegerBlock>& product) {
  walk_panel<Avx512, IntegerStrip<Avx512>>(product);
}

void multiply_avx512(const PanelProduct<WideIntegerBlock>& product) {
  walk_panel<Avx512, IntegerStrip<Avx512>>(product);
}

void multiply_avx512(const PanelProduct<Int16Block>& product) {
  multiply_in_int16<Avx512>(product);
}

void multiply_avx512(const PanelProduct<FloatBlock>& product) {
  multiply_in_floats<Avx512>(product);
}

void multiply_avx512(const PanelProduct<DoubleBlock>& product) {
  multiply_in_floats<Avx512>(product);
}

void multiply_avx512(const TileProduct<FloatBlock>& product) { multiply_tile<Avx512>(product); }

void multiply_avx512(const TileProduct<DoubleBlock>& product) { multiply_tile<Avx512>(product); }

}  // namespace MXKernels::detail::x86
