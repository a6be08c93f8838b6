#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <type_traits>

#include "MXKernels/format/dense.hpp"

namespace MXKernels::detail {
namespace {

static_assert(sizeof(bfloat16) == 2 && std::is_trivially_copyable_v<bfloat16>);
static_assert(sizeof(fp4x2) == 1 && std::is_trivially_copyable_v<fp4x2>);
static_assert(sizeof(e8m0) == 1 && std::is_trivially_copyable_v<e8m0>);
static_assert(!std::is_convertible_v<float, bfloat16> && std::is_convertible_v<bfloat16, float>);
static_assert(sizeof(float16) == 2 && std::is_trivially_copyable_v<float16>);
static_assert(!std::is_convertible_v<float, float16> && std::is_convertible_v<float16, float>);
static_assert(size_of(ScalarType::f16) == 2 && size_of(ScalarType::f64) == 8);

TEST(Float16, WidensEveryPattern) {
  for (int bits = 0; bits < 0x10000; ++bits) {
    const float value = float16::from_bits(bits);
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    ASSERT_EQ(std::signbit(value), bits >= 0x8000);
    if (exponent == 31) {
      ASSERT_TRUE(fraction == 0 ? std::isinf(value) : std::isnan(value));
    } else {
      ASSERT_EQ(std::abs(value), exponent == 0 ? std::ldexp(fraction, -24)
                                               : std::ldexp(1024 + fraction, exponent - 25));
      ASSERT_EQ(float16(value).bits, bits);
    }
  }
}

TEST(Float16, RoundsOnceToNearestEvenBetweenAllNeighbours) {
  for (std::uint16_t low = 0; low < 0x7C00; ++low) {
    const double high = low == 0x7BFF ? 65536.F : float16::from_bits(low + 1);
    const double tie = (float16::from_bits(low) + high) / 2;
    const auto float_tie = static_cast<float>(tie);
    ASSERT_EQ(float16(float_tie).bits, low + low % 2);
    ASSERT_EQ(float16(std::nextafter(float_tie, 0.F)).bits, low);
    ASSERT_EQ(float16(-std::nextafter(float_tie, FLT_MAX)).bits, 0x8000 + low + 1);
    ASSERT_EQ(round_to<float16>(-std::nextafter(tie, 0.)).bits, 0x8000 + low);
    ASSERT_EQ(round_to<float16>(std::nextafter(tie, DBL_MAX)).bits, low + 1);
  }
}

TEST(Float16, KeepsNaNOverflowsToInfAndUnderflowsToZero) {
  for (const std::uint32_t nan : {0x7F800001U, 0x7FFFFFFFU, 0xFFFFFFFFU}) {
    EXPECT_TRUE(std::isnan(float{float16(std::bit_cast<float>(nan))}));
  }
  EXPECT_EQ(float16(FLT_MAX).bits, 0x7C00);
  EXPECT_EQ(float16(-HUGE_VALF).bits, 0xFC00);
  EXPECT_EQ(float16(-FLT_TRUE_MIN).bits, 0x8000);
  EXPECT_EQ(float16(0x1.Fp-26F).bits, 0);
}

TEST(Bfloat16, RoundsOnceToNearestEvenBetweenAllNeighbours) {
  for (std::uint16_t low = 0; low < 0x7F7F; ++low) {
    const double tie = (double{bfloat16::from_bits(low)} + bfloat16::from_bits(low + 1)) / 2;
    const auto float_tie = static_cast<float>(tie);
    ASSERT_EQ(bfloat16(float_tie).bits, low + low % 2);
    ASSERT_EQ(bfloat16(std::nextafter(float_tie, 0.F)).bits, low);
    ASSERT_EQ(bfloat16(-std::nextafter(float_tie, FLT_MAX)).bits, 0x8000 + low + 1);
    ASSERT_EQ(round_to<bfloat16>(tie).bits, low + low % 2);
    ASSERT_EQ(round_to<bfloat16>(-std::nextafter(tie, 0.)).bits, 0x8000 + low);
    ASSERT_EQ(round_to<bfloat16>(std::nextafter(tie, DBL_MAX)).bits, low + 1);
  }
}

TEST(Bfloat16, KeepsNaNAndOverflowsToInf) {
  for (const std::uint32_t nan : {0x7F800001U, 0x7FFFFFFFU, 0xFFFFFFFFU}) {
    EXPECT_TRUE(std::isnan(float{bfloat16(std::bit_cast<float>(nan))}));
  }
  EXPECT_EQ(bfloat16(FLT_MAX).bits, 0x7F80);
  EXPECT_EQ(round_to<bfloat16>(-DBL_MAX).bits, 0xFF80);
}

TEST(Storage, AScaleConvertsToItsPowerOfTwo) {
  for (int bits = 0; bits < 255; ++bits) {
    EXPECT_EQ(static_cast<float>(e8m0{static_cast<std::uint8_t>(bits)}),
              std::ldexp(1., bits - 127));
  }
  EXPECT_TRUE(std::isnan(static_cast<float>(e8m0{255})));
}

}  // namespace
}  // namespace MXKernels::detail
