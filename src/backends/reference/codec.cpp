#include "codec.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace MXKernels::detail::reference {
namespace {

constexpr std::array<double, 8> magnitudes = {0, 0.5, 1, 1.5, 2, 3, 4, 6};

// A conversion would give zero for a subnormal in a program that -ffast-math has set to flush.
double widen(float value) {
  const auto bits = bit_cast<std::uint32_t>(value);
  if ((bits & 0x7F800000U) != 0) return value;
  const double magnitude = (bits & 0x007FFFFFU) * 0x1p-149;
  return (bits >> 31) != 0 ? -magnitude : magnitude;
}

bool doubles_scale(ScaleRule rule, double mantissa) {
  switch (rule) {
    case ScaleRule::even:
      return mantissa >= 1.75;
    case ScaleRule::ratio_ceil:
      return mantissa > 1.5;
    case ScaleRule::ceil:
      return mantissa > 1;
    case ScaleRule::floor:
      break;
  }
  return false;
}

int scale_byte(double largest, ScaleRule rule) {
  if (largest < std::numeric_limits<double>::min()) return 0;
  const int exponent = std::ilogb(largest);
  const int doubling = doubles_scale(rule, std::ldexp(largest, -exponent)) ? 1 : 0;
  return std::clamp(exponent - 2 + doubling + scale_bias, 0, 254);
}

std::uint32_t nearest_code(double magnitude) {
  std::uint32_t code = 0;
  for (std::uint32_t upper = 1; upper < magnitudes.size(); ++upper) {
    const double tie = (magnitudes[upper - 1] + magnitudes[upper]) / 2;
    if (upper % 2 == 0 ? magnitude >= tie : magnitude > tie) code = upper;
  }
  return code;
}

}  // namespace

Values read_values(const DenseInput& matrix, Index row, Index block) {
  Values values{};
  const Index first = block * block_size;
  for (Index col = first; col < std::min(first + block_size, matrix.cols); ++col) {
    values[col - first] = matrix.type == ScalarType::f64
                              ? load_value<double>(matrix, row, col)
                              : widen(load_value<float>(matrix, row, col));
  }
  return values;
}

Block encode(const Values& values, ScaleRule rule) {
  double largest = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) return {.codes = {}, .scale = nan_scale};
    largest = std::max(largest, std::abs(value));
  }
  Block block{.codes = {}, .scale = static_cast<std::uint8_t>(scale_byte(largest, rule))};
  const double inverse_scale = std::ldexp(1.0, scale_bias - block.scale);
  for (int j = 0; j < block_size; ++j) {
    const std::uint32_t sign = std::signbit(values[j]) ? 8 : 0;
    block.codes.put_code(j, sign | nearest_code(std::abs(values[j]) * inverse_scale));
  }
  return block;
}

Values decode(const Block& block) {
  const double scale = block.scale == nan_scale ? std::numeric_limits<double>::quiet_NaN()
                                                : std::ldexp(1.0, block.scale - scale_bias);
  Values values{};
  for (int j = 0; j < block_size; ++j) {
    const std::uint32_t code = block.codes.code(j);
    values[j] = (code < 8 ? scale : -scale) * magnitudes[code % 8];
  }
  return values;
}

}  // namespace MXKernels::detail::reference
