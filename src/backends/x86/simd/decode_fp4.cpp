// Dequantises MXFP4 by table. A value has one bit of mantissa, so in a float or a double all but
// its top 16 bits are zero, and two byte shuffles find those. No arithmetic is done, so the MXCSR
// does not matter.
//
//   codes           | e0      | e1      | ... e15 |    indices into the two tables of their scale
//   interleaved     | low high| low high| ...     |    bfloat16, or the tops of floats or doubles
#include "MXKernels/format/codec.hpp"
#include "kernels.hpp"
#include "scalars.hpp"

namespace MXKernels::detail::x86 {
namespace {

// The top two bytes of each value, by scale and code.
struct TopBits {
  std::uint8_t low[256][16];
  std::uint8_t high[256][16];
};

template <class Real>
consteval TopBits tabulate() {
  TopBits table{};
  for (int scale = 0; scale < 256; ++scale) {
    for (std::uint32_t code = 0; code < 16; ++code) {
      const auto bits = bit_cast<typename Ieee<Real>::Bits>(decode_element<Real>(code, scale));
      table.low[scale][code] = static_cast<std::uint8_t>(bits >> (8 * sizeof(Real) - 16));
      table.high[scale][code] = static_cast<std::uint8_t>(bits >> (8 * sizeof(Real) - 8));
    }
  }
  return table;
}

constexpr TopBits float_table = tabulate<float>();
constexpr TopBits double_table = tabulate<double>();

void store_tops(bfloat16* to, __m128i tops) { store(to, tops); }

template <class Stored>
void store_tops(Stored* to, __m128i tops) {
  store_eight(to, Floats(_mm256_slli_epi32(_mm256_cvtepu16_epi32(tops), 16)));
}

void store_tops(double* to, __m128i tops) {
  store(to, _mm256_slli_epi64(_mm256_cvtepu16_epi64(tops), 48));
  store(to + 4, _mm256_slli_epi64(_mm256_cvtepu16_epi64(_mm_srli_si128(tops, 8)), 48));
}

template <class Stored>
void decode(RowCodes<const std::uint8_t> codes, const std::uint8_t* scales, int count,
            Stored* values) {
  const TopBits& table = sizeof(Stored) == sizeof(double) ? double_table : float_table;
  const __m128i nibble = _mm_set1_epi8(0x0F);
  for (int i = 0; i < count; ++i) {
    const auto bytes = load_fp4_codes(codes, i);
    const auto low_table = load<__m128i>(table.low[scales[i]]);
    const auto high_table = load<__m128i>(table.high[scales[i]]);
    const __m128i even = bytes & nibble;
    const __m128i odd = _mm_srli_epi16(bytes, 4) & nibble;
    const __m128i halves[] = {_mm_unpacklo_epi8(even, odd), _mm_unpackhi_epi8(even, odd)};
    for (const __m128i half : halves) {
      const __m128i low = _mm_shuffle_epi8(low_table, half);
      const __m128i high = _mm_shuffle_epi8(high_table, half);
      store_tops(values, _mm_unpacklo_epi8(low, high));
      store_tops(values + 8, _mm_unpackhi_epi8(low, high));
      values += 16;
    }
  }
}

}  // namespace

void decode_fp4(RowCodes<const std::uint8_t> codes, const std::uint8_t* scales, int count,
                ScalarType type, void* values) {
  with_scalar_type(type,
                   [&]<class T>(Tag<T>) { decode(codes, scales, count, static_cast<T*>(values)); });
}

}  // namespace MXKernels::detail::x86
