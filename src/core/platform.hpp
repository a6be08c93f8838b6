#pragma once

#include "MXKernels/records/kernel_info.hpp"
#include "backends/backend.hpp"

namespace MXKernels::detail {

// Where a call runs, and the kernels that exist for it there.
struct Platform {
  Context context;
  const Backend* tuned = nullptr;  // never null, but its tables may be empty
  const Backend* portable = nullptr;
  // Slabs are sized for this, and not for the caller's workspace, so that a plan's name settles the
  // order of its sums.
  std::size_t slab_budget = default_workspace_bytes;
};

inline constexpr Backend no_tuned_kernels{};

// This processor, on the calling thread alone. It needs neither Kokkos nor a GPU's runtime.
Platform host_platform();

}  // namespace MXKernels::detail
