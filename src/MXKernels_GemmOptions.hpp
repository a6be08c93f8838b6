#pragma once

#include <cstddef>
#include <string>

#include "MXKernels_Workspace.hpp"
#include "dispatch/bias.hpp"
#include "format/options.hpp"

namespace MXKernels {

/// Set these by name, as in {.beta = 1, .workspace = workspace}: members may come between them.
struct GemmOptions {
  float alpha = 1;
  /// With 0, C is never read.
  float beta = 0;
  /// A rank-1 View of bfloat16, float or double, with an entry for each row of B.
  detail::Bias bias = {};
  Activation activation = Activation::none;
  /// A small one, or none, only narrows the choice of kernel.
  Workspace workspace = {};
  /// A name from gemm_kernels. Empty leaves the choice to the library.
  std::string kernel = {};
};

struct KernelInfo {
  std::string name;
  /// The least workspace with which the kernel can run the call.
  std::size_t workspace_bytes = 0;
};

}  // namespace MXKernels
