// The microkernels in 16 registers of 256 bits. panel_walk.hpp has the tiling.
#include "float_strip.hpp"
#include "int16_strip.hpp"
#include "integer_strip.hpp"

namespace MXKernels::detail::x86 {
namespace {

struct Avx2 {
  using Floats = x86::Floats;
  using Doubles = x86::Doubles;
  using Words = x86::Words;
  static constexpr int lanes = 8;
  static constexpr int float_rows = 6;

  static Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
  static Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }

  static Floats to_floats(Words integers) { return _mm256_cvtepi32_ps(__m256i(integers)); }

  static Words widen_bytes(const std::uint8_t* bytes) {
    return Words(_mm256_cvtepu8_epi32(_mm_loadu_si64(bytes)));
  }

  static Words look_up_bytes(__m128i table, Words indices) {
    return Words(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), __m256i(indices)));
  }

  // Without this barrier the compilers regroup a sum's additions, and spill the products that wait
  // for them.
  static Words in_this_order(Words sum) {
    asm volatile("" : "+x"(sum));
    return sum;
  }

  // A dot product is two 16-bit halves until its end. With B's offset, each is at most 16 * 24
  // * 60.
  static Words begin_dot(const IntegerBlock& /*a*/) { return Words{}; }
  static std::uint32_t rest_of_start(const IntegerBlock& a) { return a.start; }

  // These halves may wrap on the way, but end without the offset, and so within 16 * 12 * 128.
  static Words begin_dot(const WideIntegerBlock& a) { return Words{} + a.half_starts; }
  static std::uint32_t rest_of_start(const WideIntegerBlock& a) {
    return bit_cast<std::uint32_t>(a.origin);
  }

  static Words add_to_dot(Words dot, Words unsigned_bytes, Words signed_bytes) {
    return in_this_order(Words(_mm256_add_epi16(
        __m256i(dot), _mm256_maddubs_epi16(__m256i(unsigned_bytes), __m256i(signed_bytes)))));
  }

  static Words end_dot(Words dot, std::uint32_t rest) {
    return Words(_mm256_madd_epi16(__m256i(dot), _mm256_set1_epi16(1))) + rest;
  }

  // Twice the values of the four nibbles that lie in their bytes as nibble `index` does.
  static Words doubled_bytes(Words word, int index) {
    return look_up_bytes(doubled_values(0), (word >> (index % 2 * 4)) & 0x0F0F0F0FU);
  }

  // Twice the values of nibbles `index` and `index + 4`, as 16-bit integers.
  static Words doubled_pair(Words word, int index) {
    const auto bytes = __m256i(doubled_bytes(word, index));
    return Words(index < 2 ? _mm256_maddubs_epi16(_mm256_set1_epi16(1), bytes)
                           : _mm256_srai_epi16(bytes, 8));
  }

  static Words dot_of_pairs(Words a, Words b) {
    return Words(_mm256_madd_epi16(__m256i(a), __m256i(b)));
  }
  static Words add_pairs_to_dot(Words dot, Words a, Words b) {
    return in_this_order(dot + dot_of_pairs(a, b));
  }

  // Four nibbles share one lookup of their doubled values. Each then moves to the top of its lane.
  static Floats scaled_nibble(Words word, int index, Floats scale) {
    const Words bytes = doubled_bytes(word, index);
    const Words to_top = ((Words{0, 4, 8, 12, 0, 4, 8, 12} + index / 2) << 24) | 0x808080U;
    const auto top = Words(_mm256_shuffle_epi8(__m256i(bytes), __m256i(to_top)));
    return to_floats(top) * (scale * 0x1p-25F);
  }

  static __m256i widen_words(const std::uint8_t* words) {
    return _mm256_cvtepu32_epi64(load<__m128i>(words));
  }

  // All eight share one lookup. Each then becomes the lowest byte of 2^52, which spares a slow
  // conversion, and the FMA takes that and the offset away again, exactly.
  static Doubles scaled_nibble(__m256i word, int index, Doubles scale) {
    constexpr int offset = IntegerBlock::weight_offset;
    const Words evens_then_odds = Words(word | _mm256_slli_epi64(word, 28)) & 0x0F0F0F0FU;
    const Words bytes = look_up_bytes(doubled_values(offset), evens_then_odds);
    const __m256i to_bottom = (__m256i{0, 8, 0, 8} + (index % 2 * 4 + index / 2)) | ~0xFFLL;
    const __m256i bottom = _mm256_shuffle_epi8(__m256i(bytes), to_bottom);
    const Doubles half_scale = scale * 0.5;
    return fma(_mm256_or_pd(Doubles(bottom), _mm256_set1_pd(0x1p52)), half_scale,
               half_scale * -(0x1p52 + offset));
  }
};

}  // namespace

void multiply_avx2(const PanelProduct<IntegerBlock>& product) {
  walk_panel<Avx2, IntegerStrip<Avx2>>(product);
}

void multiply_avx2(const PanelProduct<WideIntegerBlock>& product) {
  walk_panel<Avx2, IntegerStrip<Avx2>>(product);
}

void multiply_avx2(const PanelProduct<Int16Block>& product) { multiply_in_int16<Avx2>(product); }

void multiply_avx2(const PanelProduct<FloatBlock>& product) { multiply_in_floats<Avx2>(product); }

void multiply_avx2(const PanelProduct<DoubleBlock>& product) { multiply_in_floats<Avx2>(product); }

void multiply_avx2(const TileProduct<FloatBlock>& product) { multiply_tile<Avx2>(product); }

void multiply_avx2(const TileProduct<DoubleBlock>& product) { multiply_tile<Avx2>(product); }

}  // namespace MXKernels::detail::x86
