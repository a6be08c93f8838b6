// The formats of OCP's MX 1.0 as values, and the numbers that tell their elements apart.
#pragma once

#include <cstdint>

#include "MXKernels/format/arithmetic.hpp"

namespace MXKernels::detail {

enum class Format : std::uint8_t { mxfp4, mxfp6, mxfp6_e3m2, mxfp8, mxfp8_e5m2, mxint8 };

inline constexpr int block_size = 32;

// An element is a sign and a magnitude's code, which counts the values upwards from 0: first the
// subnormals, then 2^mantissa_bits for each exponent from emin to emax.
struct ElementFormat {
  const char* name;
  int bits;
  int mantissa_bits;
  int emin;
  int emax;
  std::uint32_t max_code;     // of the largest finite magnitude
  bool has_infinity = false;  // as the code after that; any others are NaN
  bool is_integer = false;    // in two's complement, which has -2 and no -0
};

MXKERNELS_INLINE constexpr ElementFormat element_format(Format format) {
  switch (format) {
    case Format::mxfp4:
      return {"mxfp4", 4, 1, 0, 2, 0x7};
    case Format::mxfp6:
      return {"mxfp6", 6, 3, 0, 2, 0x1F};
    case Format::mxfp6_e3m2:
      return {"mxfp6_e3m2", 6, 2, -2, 4, 0x1F};
    case Format::mxfp8:
      return {"mxfp8", 8, 3, -6, 8, 0x7E};
    case Format::mxfp8_e5m2:
      return {"mxfp8_e5m2", 8, 2, -14, 15, 0x7B, /*has_infinity=*/true};
    case Format::mxint8:
      return {"mxint8", 8, 6, 0, 0, 0x7F, /*has_infinity=*/false, /*is_integer=*/true};
  }
  __builtin_unreachable();
}

MXKERNELS_INLINE constexpr int bytes_per_block(Format format) {
  return element_format(format).bits * block_size / 8;
}

template <Format F>
struct FormatConstant {
  static constexpr Format value = F;
};

// Calls `function` with the FormatConstant of the format.
#if defined(__NVCC__)
#pragma nv_exec_check_disable  // `function` exists only on the side that calls this
#endif
template <class Function>
MXKERNELS_INLINE constexpr auto with_format(Format format, const Function& function) {
  switch (format) {
    case Format::mxfp4:
      return function(FormatConstant<Format::mxfp4>{});
    case Format::mxfp6:
      return function(FormatConstant<Format::mxfp6>{});
    case Format::mxfp6_e3m2:
      return function(FormatConstant<Format::mxfp6_e3m2>{});
    case Format::mxfp8:
      return function(FormatConstant<Format::mxfp8>{});
    case Format::mxfp8_e5m2:
      return function(FormatConstant<Format::mxfp8_e5m2>{});
    case Format::mxint8:
      return function(FormatConstant<Format::mxint8>{});
  }
  __builtin_unreachable();
}

}  // namespace MXKernels::detail
