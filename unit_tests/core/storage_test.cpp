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

TEST(Bfloat16, RoundsOnceToNearestEvenBetweenAllNeighbours) {
  for (std::uint16_t low = 0; low < 0x7F7F; ++low) {
    const double tie = (double{bfloat16::from_bits(low)} + bfloat16::from_bits(low + 1)) / 2;
    const auto float_tie = static_cast<float>(tie);
    ASSERT_EQ(bfloat16(float_tie).bits, low + low % 2);
    ASSERT_EQ(bfloat16(std::nextafter(float_tie, 0.F)).bits, low);
    ASSERT_EQ(bfloat16(-std::nextafter(float_tie, FLT_MAX)).bits, 0x8000 + low + 1);
    ASSERT_EQ(to_bfloat16(tie).bits, low + low % 2);
    ASSERT_EQ(to_bfloat16(-std::nextafter(tie, 0.)).bits, 0x8000 + low);
    ASSERT_EQ(to_bfloat16(std::nextafter(tie, DBL_MAX)).bits, low + 1);
  }
}

TEST(Bfloat16, KeepsNaNAndOverflowsToInf) {
  for (const std::uint32_t nan : {0x7F800001U, 0x7FFFFFFFU, 0xFFFFFFFFU}) {
    EXPECT_TRUE(std::isnan(float{bfloat16(std::bit_cast<float>(nan))}));
  }
  EXPECT_EQ(bfloat16(FLT_MAX).bits, 0x7F80);
  EXPECT_EQ(to_bfloat16(-DBL_MAX).bits, 0xFF80);
}

}  // namespace
}  // namespace MXKernels::detail
