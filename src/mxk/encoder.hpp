// The library's conversions on the calling thread, and what quantising loses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "MXKernels/format/dense.hpp"
#include "MXKernels/format/formats.hpp"
#include "MXKernels/format/options.hpp"

namespace MXKernels::detail::mxk {

struct Encoding {
  Format format = Format::mxfp4;
  ScaleRule rule = ScaleRule::even;
};

constexpr const char* name_of(ScaleRule rule) {
  switch (rule) {
    case ScaleRule::even:
      return "even";
    case ScaleRule::floor:
      return "floor";
    case ScaleRule::ratio_ceil:
      return "ratio_ceil";
    case ScaleRule::ceil:
      return "ceil";
  }
  __builtin_unreachable();
}

struct Loss {
  // Sums of squares, over the blocks that are finite.
  double signal = 0;
  double error = 0;
  Index nan_blocks = 0;

  Loss& operator+=(const Loss& other) {
    signal += other.signal;
    error += other.error;
    nan_blocks += other.nan_blocks;
    return *this;
  }
};

constexpr bool can_encode(std::string_view dtype) {
  return dtype == "F32" || dtype == "F16" || dtype == "BF16";
}

// `values` is aligned to its type. The bytes are those of MXKernels::quantize.
Loss encode(ScalarType type, const void* values, Index blocks, Encoding encoding,
            std::uint8_t* elements, std::uint8_t* scales);

void decode(Format format, const std::uint8_t* elements, const std::uint8_t* scales, Index blocks,
            float* values);

// Rounds to the type of `to`, after a rotation of that size unless it is 0.
void convert(const DenseInput& from, const DenseOutput& to, int hadamard = 0);

}  // namespace MXKernels::detail::mxk
