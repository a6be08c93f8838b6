// Dequantises every format of 6 or 8 bits. A float code, moved into the fields of a float16, is its
// value times a power of two, subnormal or not. One exact multiplication then applies that power
// and the scale, so no bit of the MXCSR matters.
#include "MXKernels/format/codec.hpp"
#include "kernels.hpp"
#include "scalars.hpp"

namespace MXKernels::detail::x86 {
namespace {

using Uint16s [[gnu::vector_size(32)]] = std::uint16_t;

constexpr int f16_mantissa_bits = 10;
constexpr int f16_emin = -14;
// Between these scales, every value of every format is a normal float or zero.
constexpr int min_scale = 32;
constexpr int max_scale = 224;

struct Sixteen {
  Floats first;
  Floats second;
};

Sixteen widen_integers(__m128i codes) {
  return {_mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(codes)),
          _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_srli_si128(codes, 8)))};
}

Sixteen widen_floats(__m128i codes, const ElementFormat& format) {
  const auto wide = Uint16s(_mm256_cvtepu8_epi16(codes)) << (16 - format.bits);
  const int shift = 15 - f16_mantissa_bits - (format.bits - 1 - format.mantissa_bits);
  const auto halves = __m256i((wide & 0x8000) | ((wide & 0x7FFF) >> shift));
  return {_mm256_cvtph_ps(_mm256_castsi256_si128(halves)),
          _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1))};
}

// The values have so few bits that a bfloat16 needs no rounding.
void store_exact(bfloat16* to, Floats first, Floats second) {
  store(to,
        in_order(_mm256_packus_epi32(__m256i(Words(first) >> 16), __m256i(Words(second) >> 16))));
}

template <class Stored>
void store_exact(Stored* to, Floats first, Floats second) {
  store_sixteen(to, first, second);
}

// Defers a block with a code for NaN or Inf, or with an extreme scale on anything but zeros.
template <bool IsInteger, class Stored>
Deferred decode(RowCodes<const std::uint8_t> codes, const std::uint8_t* scales, int count,
                Stored* values) {
  const ElementFormat format = element_format(codes.format);
  const int exponent = IsInteger ? -format.mantissa_bits : format.emin - f16_emin;
  const __m256i magnitude =
      _mm256_set1_epi8(static_cast<char>(IsInteger ? -1 : (1 << (format.bits - 1)) - 1));
  const __m256i max_code = _mm256_set1_epi8(static_cast<char>(format.max_code));

  Deferred deferred = 0;
  for (int i = 0; i < count; ++i, values += block_size) {
    const __m256i bytes = load_wide_codes(codes, i, format.bits);
    const int scale = smaller<int>(larger<int>(scales[i], min_scale), max_scale);
    const bool is_special =
        !IsInteger && _mm256_movemask_epi8(_mm256_cmpgt_epi8(bytes & magnitude, max_code)) != 0;
    if (is_special || (scale != scales[i] &&
                       (scales[i] == nan_scale || _mm256_testz_si256(bytes, magnitude) == 0)))
        [[unlikely]] {
      deferred |= Deferred{1} << i;
      continue;
    }
    const auto factor = bit_cast<float>((scale + exponent) * Ieee<float>::unit);
    const __m128i halves[] = {_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1)};
    for (int j = 0; j < 2; ++j) {
      const auto [first, second] =
          IsInteger ? widen_integers(halves[j]) : widen_floats(halves[j], format);
      store_exact(values + 16 * j, first * factor, second * factor);
    }
  }
  return deferred;
}

}  // namespace

Deferred decode_wide(RowCodes<const std::uint8_t> codes, const std::uint8_t* scales, int count,
                     ScalarType type, void* values) {
  return with_scalar_type(type, [&]<class T>(Tag<T>) {
    const auto decode_as =
        element_format(codes.format).is_integer ? decode<true, T> : decode<false, T>;
    return decode_as(codes, scales, count, static_cast<T*>(values));
  });
}

}  // namespace MXKernels::detail::x86
