// Where a call runs. Nothing here needs Kokkos or Python.
#pragma once

namespace MXKernels::detail::python {

inline constexpr int no_gpu = -1;

struct Place {
  int gpu = no_gpu;
  void* stream = nullptr;
  // Whether the operands' library works on that stream. If not, a call waits for the whole GPU,
  // before and after.
  bool is_callers_stream = false;
};

}  // namespace MXKernels::detail::python
