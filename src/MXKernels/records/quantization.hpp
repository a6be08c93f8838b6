#pragma once

#include <optional>

#include "MXKernels/format/formats.hpp"
#include "MXKernels/format/options.hpp"

namespace MXKernels {

/// How values become blocks. Set these by name, as in {.hadamard = 32}.
struct Quantization {
  /// Unset, it is `even` for mxfp4, and `ratio_ceil`, which never saturates, for other formats.
  std::optional<ScaleRule> rule = {};
  /// The length of the runs along a row that are rotated first: 0 for none, 32, 64 or 128. It must
  /// divide the columns. Rotating both operands of a product alike leaves it unchanged.
  int hadamard = 0;
};

namespace detail {

constexpr ScaleRule rule_for(Format format, const Quantization& quantization) {
  return quantization.rule.value_or(format == Format::mxfp4 ? ScaleRule::even
                                                            : ScaleRule::ratio_ceil);
}

}  // namespace detail
}  // namespace MXKernels
