// Quantises to every format of 6 or 8 bits, in floats. An element's binade, or the format's lowest
// if that is higher, sets the step between its neighbouring codes:
//
//   code of a magnitude = round(magnitude / step) + (binade - lowest binade) * 2^mantissa_bits
//
// MXINT8 is the case of a single binade. The division is by a power of two, and so is exact unless
// the result rounds to 0 anyway. The rounding names its mode, so no bit of the MXCSR matters.
#include "MXKernels/format/codec.hpp"
#include "kernels.hpp"
#include "scalars.hpp"

namespace MXKernels::detail::x86 {
namespace {

using F32 = Ieee<float>;

Words max(Words a, Words b) { return Words(_mm256_max_epu32(__m256i(a), __m256i(b))); }

std::uint32_t block_amax(const Words (&magnitudes)[4]) {
  const auto eight =
      __m256i(max(max(magnitudes[0], magnitudes[1]), max(magnitudes[2], magnitudes[3])));
  __m128i four = _mm_max_epu32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
  four = _mm_max_epu32(four, _mm_shuffle_epi32(four, 0b01'00'11'10));
  return _mm_cvtsi128_si32(_mm_max_epu32(four, _mm_shuffle_epi32(four, 0b10'11'00'01)));
}

// Narrowing saturates, and so keeps the signs. The result is in the order of `in_element_order`.
__m256i narrow(const Words (&v)[4]) {
  return _mm256_packs_epi16(_mm256_packs_epi32(__m256i(v[0]), __m256i(v[1])),
                            _mm256_packs_epi32(__m256i(v[2]), __m256i(v[3])));
}

__m256i in_element_order(__m256i narrowed) {
  return _mm256_permutevar8x32_epi32(narrowed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

// `lowest` is the bits of the power of two at which the format's lowest binade begins.
template <bool IsInteger>
Words magnitude_codes(Words magnitudes, Words lowest, int mantissa_bits) {
  const Words binades = IsInteger ? lowest : max(magnitudes & F32::infinity, lowest);
  const auto per_step = Floats((2U * F32::bias + mantissa_bits) * F32::unit - binades);
  const Floats steps =
      _mm256_round_ps(Floats(magnitudes) * per_step, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
  return Words(_mm256_cvttps_epi32(steps)) +
         ((binades - lowest) >> (Words{} + (F32::mantissa_bits - mantissa_bits)));
}

// Defers a block that holds NaN or Inf, or whose scale is extreme.
template <bool IsInteger, class Stored>
Deferred encode(const Stored* values, int count, ScaleRule rule, RowCodes<std::uint8_t> codes,
                std::uint8_t* scales) {
  const ElementFormat format = element_format(codes.format);
  const auto bump = scale_bump<std::uint32_t>(rule, F32::unit, codes.format);
  const __m256i max_code = _mm256_set1_epi8(static_cast<char>(format.max_code));
  const __m256i sign_bit = _mm256_set1_epi8(static_cast<char>(1 << (format.bits - 1)));
  // From this exponent field up, every subnormal float rounds to 0.
  const int min_lowest = format.mantissa_bits + 2;

  Deferred deferred = 0;
  for (int i = 0; i < count; ++i, values += block_size) {
    prefetch_values<sizeof(Stored) * block_size>(values);
    Words bits[4];
    Words magnitudes[4];
    for (int j = 0; j < 4; ++j) {
      bits[j] = bits_to_quantize(values + 8 * j);
      magnitudes[j] = bits[j] & ~F32::sign;
    }
    const std::uint32_t amax = block_amax(magnitudes);
    const auto field = static_cast<int>((amax + bump) >> F32::mantissa_bits);
    const int scale = larger(field - format.emax, 0);
    if (field > 2 * F32::bias || (scale + format.emin < min_lowest && amax != 0)) [[unlikely]] {
      deferred |= Deferred{1} << i;
      continue;
    }
    const Words lowest = Words{} + larger(scale + format.emin, min_lowest) * F32::unit;
    for (Words& part : magnitudes)
      part = magnitude_codes<IsInteger>(part, lowest, format.mantissa_bits);
    const __m256i saturated = _mm256_min_epi8(narrow(magnitudes), max_code);
    const __m256i signs = narrow(bits);
    const __m256i result = IsInteger ? _mm256_sign_epi8(saturated, signs)
                                     : saturated | (__m256i(Int8s(signs) < 0) & sign_bit);
    store_wide_codes(codes, i, format.bits, in_element_order(result));
    scales[i] = static_cast<std::uint8_t>(scale);
  }
  return deferred;
}

}  // namespace

Deferred encode_wide(ScalarType type, const void* values, int count, ScaleRule rule,
                     RowCodes<std::uint8_t> codes, std::uint8_t* scales) {
  return with_scalar_type(type, [&]<class T>(Tag<T>) {
    const auto encode_as =
        element_format(codes.format).is_integer ? encode<true, T> : encode<false, T>;
    return encode_as(static_cast<const T*>(values), count, rule, codes, scales);
  });
}

}  // namespace MXKernels::detail::x86
