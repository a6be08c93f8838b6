// The element codecs against NVIDIA's, which needs the CUDA toolkit's headers but no GPU.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "MXKernels/format/codec.hpp"
#include "backends/reference/codec.hpp"

#if __has_include(<cuda_fp4.h>)
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>
#endif

namespace MXKernels::detail {
namespace {

#if __has_include(<cuda_fp4.h>)
// The toolkit has no mxint8, whose code is a rounded number of 64ths.
std::uint32_t nvidias_code(Format format, double value) {
  switch (format) {
    case Format::mxfp4:
      return __nv_cvt_double_to_fp4(value, __NV_E2M1, cudaRoundNearest);
    case Format::mxfp6:
      return __nv_cvt_double_to_fp6(value, __NV_E2M3, cudaRoundNearest);
    case Format::mxfp6_e3m2:
      return __nv_cvt_double_to_fp6(value, __NV_E3M2, cudaRoundNearest);
    case Format::mxfp8:
      return __nv_cvt_double_to_fp8(value, __NV_SATFINITE, __NV_E4M3);
    case Format::mxfp8_e5m2:
      return __nv_cvt_double_to_fp8(value, __NV_SATFINITE, __NV_E5M2);
    case Format::mxint8:
      break;
  }
  return static_cast<std::uint8_t>(std::lrint(std::clamp(value * 64, -127., 127.)));
}

float nvidias_value(Format format, std::uint8_t code) {
  switch (format) {
    case Format::mxfp4:
      return __half2float(__nv_cvt_fp4_to_halfraw(code, __NV_E2M1));
    case Format::mxfp6:
      return __half2float(__nv_cvt_fp6_to_halfraw(code, __NV_E2M3));
    case Format::mxfp6_e3m2:
      return __half2float(__nv_cvt_fp6_to_halfraw(code, __NV_E3M2));
    case Format::mxfp8:
      return __half2float(__nv_cvt_fp8_to_halfraw(code, __NV_E4M3));
    case Format::mxfp8_e5m2:
      return __half2float(__nv_cvt_fp8_to_halfraw(code, __NV_E5M2));
    case Format::mxint8:
      break;
  }
  return static_cast<float>(static_cast<std::int8_t>(code)) / 64;
}

template <class Constant>
class Codec : public testing::Test {};

using Formats = testing::Types<FormatConstant<Format::mxfp4>, FormatConstant<Format::mxfp6>,
                               FormatConstant<Format::mxfp6_e3m2>, FormatConstant<Format::mxfp8>,
                               FormatConstant<Format::mxfp8_e5m2>, FormatConstant<Format::mxint8>>;
TYPED_TEST_SUITE(Codec, Formats);

TYPED_TEST(Codec, EncodesEveryBfloat16AtEveryScaleThatCanHoldIt) {
  constexpr Format format = TypeParam::value;
  for (std::uint32_t bits = 0; bits < 0x10000; ++bits) {
    const float value = bfloat16::from_bits(bits);
    if (!std::isfinite(value)) continue;
    // From the scale that `floor` gives a block whose largest it is, until it has rounded to 0.
    const int least = scale_for<float>((bits & 0x7FFFU) << 16, ScaleRule::floor, format);
    for (int scale = least; scale < nan_scale; scale += scale < least + 35 ? 1 : 41) {
      ASSERT_EQ((encode_element<float, format>(bits << 16, scale)),
                nvidias_code(format, std::ldexp(double{value}, scale_bias - scale)))
          << value << " at scale " << scale;
    }
  }
}

TYPED_TEST(Codec, RoundsDoublesOnceBesideEveryTie) {
  constexpr Format format = TypeParam::value;
  const std::uint32_t max_code = element_format(format).max_code;
  for (std::uint32_t code = 0; code < max_code; ++code) {
    const double tie = (nvidias_value(format, code) + nvidias_value(format, code + 1)) / 2;
    for (const double value : {std::nextafter(tie, 0), tie, -tie, -std::nextafter(tie, 1e9)}) {
      const std::uint32_t wanted = nvidias_code(format, value);
      EXPECT_EQ((encode_element<double, format>(bit_cast<std::uint64_t>(value), scale_bias)),
                wanted)
          << value;
      const reference::Values block{value, nvidias_value(format, max_code)};
      EXPECT_EQ(reference::encode(block, ScaleRule::even, format).codes.code(0), wanted) << value;
    }
  }
}

TYPED_TEST(Codec, DecodesEveryCode) {
  constexpr Format format = TypeParam::value;
  for (std::uint32_t code = 0; code < 1U << element_format(format).bits; ++code) {
    const double wanted = nvidias_value(format, code);
    for (const double value : {double{decode_element<float, format>(code, scale_bias)},
                               reference::decode({{{code}}, scale_bias}, format)[0]}) {
      if (std::isnan(wanted)) {
        EXPECT_TRUE(std::isnan(value)) << code;
      } else {
        EXPECT_EQ(bit_cast<std::uint64_t>(value), bit_cast<std::uint64_t>(wanted)) << code;
      }
    }
  }
}
#else
TEST(Codec, NeedsItsHeader) { GTEST_SKIP() << "cuda_fp4.h, of CUDA 12.8 or later, was not found"; }
#endif

}  // namespace
}  // namespace MXKernels::detail
