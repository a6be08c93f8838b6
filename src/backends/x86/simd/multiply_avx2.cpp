// The microkernels in 16 registers of 256 bits. panel_walk.hpp has the tiling.
#include "float_strip.hpp"
#include "integer_strip.hpp"

namespace MXKernels::detail::x86 {
namespace {

struct Avx2 {
  using Floats = x86::Floats;
  using Words = x86::Words;
  static constexpr int lanes = 8;
  static constexpr int float_rows = 6;

  static Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }

  static Words widen_bytes(const std::uint8_t* bytes) {
    return Words(_mm256_cvtepu8_epi32(_mm_loadu_si64(bytes)));
  }

  static Words look_up_bytes(__m128i table, Words indices) {
    return Words(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), __m256i(indices)));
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
    __m256i sum = _mm256_add_epi16(
        __m256i(dot), _mm256_maddubs_epi16(__m256i(unsigned_bytes), __m256i(signed_bytes)));
    // Without this barrier the compilers regroup the additions, and spill the products that wait
    // for them.
    asm volatile("" : "+x"(sum));
    return Words(sum);
  }

  static Words end_dot(Words dot, std::uint32_t rest) {
    return Words(_mm256_madd_epi16(__m256i(dot), _mm256_set1_epi16(1))) + rest;
  }

  // The permutation sees only the three bits of magnitude. The whole code, moved to the top, brings
  // the sign; the table has the other three bits flipped beforehand.
  static Floats decode_lowest_nibble(Words codes) {
    const Words table =
        Words(Floats{0, 0.5, 1, 1.5, 2, 3, 4, 6}) ^ (Words{0, 1, 2, 3, 4, 5, 6, 7} << 28);
    return Floats(Words(_mm256_permutevar8x32_epi32(__m256i(table), __m256i(codes))) ^
                  (codes << 28));
  }
};

}  // namespace

void multiply_avx2(const PanelProduct<IntegerBlock>& product) {
  walk_panel<Avx2, IntegerStrip<Avx2>>(product);
}

void multiply_avx2(const PanelProduct<WideIntegerBlock>& product) {
  walk_panel<Avx2, IntegerStrip<Avx2>>(product);
}

void multiply_avx2(const PanelProduct<FloatBlock>& product) {
  walk_panel<Avx2, FloatStrip<Avx2>>(product);
}

}  // namespace MXKernels::detail::x86
