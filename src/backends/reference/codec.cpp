#include "codec.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace MXKernels::detail::reference {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

// An element type, as OCP's specification defines it.
class Element {
 public:
  static Element floating(int exponent_bits, int mantissa_bits, double largest, bool has_infinity) {
    Element element(mantissa_bits, 1U << (exponent_bits + mantissa_bits));
    const int bias = (1 << (exponent_bits - 1)) - 1;
    for (int exponent = 0; exponent < 1 << exponent_bits; ++exponent) {
      for (int mantissa = 0; mantissa < 1 << mantissa_bits; ++mantissa) {
        const double fraction = std::ldexp(mantissa, -mantissa_bits);
        const double value = exponent == 0 ? std::ldexp(fraction, 1 - bias)
                                           : std::ldexp(1 + fraction, exponent - bias);
        const int code = exponent << mantissa_bits | mantissa;
        if (value <= largest) element.max_code_ = code;
        const double special = has_infinity && mantissa == 0 ? infinity : nan;
        element.values_[code] = value <= largest ? value : special;
        element.values_[code + element.sign_] = -element.values_[code];
      }
    }
    return element;
  }

  static Element int8() {
    Element element(6, 0);
    for (int code = 0; code < 256; ++code)
      element.values_[code] = (code < 128 ? code : code - 256) / 64.;
    element.max_code_ = 127;
    return element;
  }

  double value(std::uint32_t code) const { return values_[code]; }

  std::uint32_t nearest_code(double value) const {
    const double magnitude = std::abs(value);
    auto code = static_cast<std::uint32_t>(
        std::lower_bound(values_.begin() + 1, values_.begin() + max_code_, magnitude) -
        values_.begin());
    const double tie = (values_[code - 1] + values_[code]) / 2;
    if (magnitude < tie || (magnitude == tie && code % 2 == 1)) --code;
    if (!std::signbit(value)) return code;
    return sign_ != 0 ? sign_ + code : (256 - code) % 256;
  }

  int scale_byte(double largest, ScaleRule rule) const {
    if (largest < std::numeric_limits<double>::min()) return 0;
    const int exponent = std::ilogb(largest);
    const int doubling = doubles_scale(rule, std::ldexp(largest, -exponent)) ? 1 : 0;
    return std::clamp(exponent - emax() + doubling + scale_bias, 0, 254);
  }

 private:
  Element(int mantissa_bits, std::uint32_t sign) : mantissa_bits_(mantissa_bits), sign_(sign) {}

  int emax() const { return std::ilogb(values_[max_code_]); }

  bool doubles_scale(ScaleRule rule, double mantissa) const {
    switch (rule) {
      case ScaleRule::even:
        return mantissa >= 2 - std::ldexp(1, -mantissa_bits_ - 1);
      case ScaleRule::ratio_ceil:
        return std::ldexp(mantissa, emax()) > values_[max_code_];
      case ScaleRule::ceil:
        return mantissa > 1;
      case ScaleRule::floor:
        break;
    }
    return false;
  }

  int mantissa_bits_;
  std::uint32_t sign_;                   // its bit, or 0 for two's complement
  std::array<double, 256> values_ = {};  // by code
  int max_code_ = 0;                     // of the largest finite value
};

// A conversion would give zero for a subnormal in a program that -ffast-math has set to flush.
double widen(float value) {
  const auto bits = bit_cast<std::uint32_t>(value);
  if ((bits & 0x7F800000U) != 0) return value;
  const double magnitude = (bits & 0x007FFFFFU) * 0x1p-149;
  return (bits >> 31) != 0 ? -magnitude : magnitude;
}

const Element& element_of(Format format) {
  static const Element e2m1 = Element::floating(2, 1, 6, false);
  static const Element e2m3 = Element::floating(2, 3, 7.5, false);
  static const Element e3m2 = Element::floating(3, 2, 28, false);
  static const Element e4m3 = Element::floating(4, 3, 448, false);
  static const Element e5m2 = Element::floating(5, 2, 57344, true);
  static const Element int8 = Element::int8();
  switch (format) {
    case Format::mxfp4:
      return e2m1;
    case Format::mxfp6:
      return e2m3;
    case Format::mxfp6_e3m2:
      return e3m2;
    case Format::mxfp8:
      return e4m3;
    case Format::mxfp8_e5m2:
      return e5m2;
    case Format::mxint8:
      return int8;
  }
  __builtin_unreachable();
}

// Sylvester's recursion, H(2n) = [H(n), H(n); H(n), -H(n)], in fp32.
void multiply_by_sylvester(float* run, int size) {
  const int half = size / 2;
  if (half == 0) return;
  multiply_by_sylvester(run, half);
  multiply_by_sylvester(run + half, half);
  for (int j = 0; j < half; ++j) {
    const float difference = run[j] - run[half + j];
    run[j] += run[half + j];
    run[half + j] = difference;
  }
}

Values read_rotated(const DenseInput& matrix, Index row, Index first, int size) {
  std::array<float, 128> run{};
  for (int j = 0; j < size; ++j) run[j] = load_value<float>(matrix, row, first / size * size + j);
  multiply_by_sylvester(run.data(), size);
  const auto factor = static_cast<float>(1 / std::sqrt(size));
  Values values{};
  for (int j = 0; j < block_size; ++j) values[j] = widen(run[first % size + j] * factor);
  return values;
}

}  // namespace

Values read_values(const DenseInput& matrix, Index row, Index block, int hadamard) {
  const Index first = block * block_size;
  if (hadamard != 0) return read_rotated(matrix, row, first, hadamard);
  Values values{};
  for (Index col = first; col < std::min(first + block_size, matrix.cols); ++col) {
    values[col - first] = matrix.type == ScalarType::f64
                              ? load_value<double>(matrix, row, col)
                              : widen(load_value<float>(matrix, row, col));
  }
  return values;
}

UnpackedBlock encode(const Values& values, ScaleRule rule, Format format) {
  double largest = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) return {.codes = {}, .scale = nan_scale};
    largest = std::max(largest, std::abs(value));
  }
  const Element& element = element_of(format);
  UnpackedBlock block{.codes = {},
                      .scale = static_cast<std::uint8_t>(element.scale_byte(largest, rule))};
  const double inverse_scale = std::ldexp(1.0, scale_bias - block.scale);
  for (int j = 0; j < block_size; ++j) {
    block.codes.put_code(j, element.nearest_code(values[j] * inverse_scale));
  }
  return block;
}

Values decode(const UnpackedBlock& block, Format format) {
  const Element& element = element_of(format);
  const double scale = block.scale == nan_scale ? nan : std::ldexp(1.0, block.scale - scale_bias);
  Values values{};
  for (int j = 0; j < block_size; ++j) values[j] = scale * element.value(block.codes.code(j));
  return values;
}

}  // namespace MXKernels::detail::reference
