#pragma once

#include <optional>
#include <string>

#include "MXKernels/detail/bias.hpp"
#include "MXKernels/format/options.hpp"
#include "MXKernels/workspace.hpp"

namespace MXKernels {

/// Set these by name, as in {.beta = 1, .workspace = workspace}: members may come between them.
struct GemmOptions {
  float alpha = 1;
  /// With 0, C is never read.
  float beta = 0;
  /// A rank-1 View of any type that a matrix may have, with an entry for each row of B, or for
  /// each column of each group of a transposed one.
  detail::Bias bias = {};
  Activation activation = Activation::none;
  /// For a SwiGLU: gate = min(gate, limit) and up = clamp(up, -limit, limit). 0 is no limit. Unset,
  /// it is none for `swiglu` and 7 for `swiglu_gpt_oss`.
  std::optional<float> swiglu_limit = {};
  Accumulation accumulation = Accumulation::fp32;
  /// A small one, or none, only narrows the choice of kernel.
  Workspace workspace = {};
  /// A name from gemm_kernels. Empty leaves the choice to the library.
  std::string kernel = {};
};

}  // namespace MXKernels
