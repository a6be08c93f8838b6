#pragma once

#include <cstdint>

#include "MXKernels/format/arithmetic.hpp"

namespace MXKernels::detail::files {

// An F16 value. Widening is exact, has no branch, and meets no subnormal float on the way.
struct Half {
  std::uint16_t bits;

  explicit constexpr operator float() const {
    constexpr std::uint32_t unit = 1U << 23;
    constexpr std::uint32_t rebias = (127 - 15) * unit;
    const std::uint32_t magnitude = (bits & 0x7FFFU) << 13;
    const std::uint32_t is_special = magnitude >= 31 * unit ? ~0U : 0U;
    const std::uint32_t is_subnormal = magnitude < unit ? ~0U : 0U;
    // A subnormal is given a leading one, which is then taken away again.
    const float value =
        bit_cast<float>(magnitude + rebias + (is_special & rebias) + (is_subnormal & unit)) -
        bit_cast<float>(is_subnormal & (rebias + unit));
    return bit_cast<float>(bit_cast<std::uint32_t>(value) | ((bits & 0x8000U) << 16));
  }
};

}  // namespace MXKernels::detail::files
