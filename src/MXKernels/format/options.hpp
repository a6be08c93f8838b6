// The choices that a caller makes about a quantised matrix, and about a product.
#pragma once

#include <cstdint>

namespace MXKernels {

/// With a block's largest magnitude m * 2^e (1 <= m < 2), its scale is 2^(e - emax), doubled:
enum class ScaleRule : std::uint8_t {
  even,        ///< where m rounds to 2 (m >= 1.75 in mxfp4), as aiter's Triton quantiser does
  floor,       ///< never, as the OCP specification has it
  ratio_ceil,  ///< where an element would saturate (m > 1.5 in mxfp4)
  ceil,        ///< at m > 1
};

/// `native` is the fastest on one backend. It may change in any release, so never store it.
enum class ElementLayout : std::uint8_t { row_major, aiter, native };
enum class ScaleLayout : std::uint8_t { row_major, aiter, native };

struct Layout {
  ElementLayout elements = ElementLayout::row_major;
  ScaleLayout scales = ScaleLayout::row_major;
  bool operator==(const Layout&) const = default;
};

enum class Activation : std::uint8_t {
  none,
  relu,
  gelu,  ///< by the error function, not the tanh approximation
  silu,
  tanh,
  sigmoid,
  /// The two below take gate and up from even and odd rows of B, so C has half the columns.
  /// GemmOptions::swiglu_limit clamps both first.
  swiglu,          ///< silu(gate) * up
  swiglu_gpt_oss,  ///< gate * sigmoid(1.702 gate) * (up + 1), by default with a limit of 7
};

enum class Accumulation : std::uint8_t {
  fp32,  ///< exact products, summed in fp32, or in double for a weight-only A of doubles
  fast,  ///< also admits kernels that sum in fewer bits, or flush what is far below a row's largest
};

}  // namespace MXKernels
