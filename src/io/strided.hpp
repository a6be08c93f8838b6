// Walks between a View's memory and a file's row-major order.
#pragma once

#include "MXKernels/io/calls.hpp"

namespace MXKernels::detail::files {

inline bool is_row_major(const ViewRecord& view) {
  Index run = 1;
  for (std::size_t d = view.extents.size(); d-- > 0; run *= view.extents[d]) {
    if (view.strides[d] != run && view.extents[d] != 1) return false;
  }
  return true;
}

// Calls copy(offset in the View, offset in the file, length), in elements, for each run that is
// contiguous in both.
template <class Copy>
void for_each_run(const ViewRecord& view, const Copy& copy) {
  const Index count = elements_in(view.extents);
  if (count == 0) return;
  std::size_t outer = view.extents.size();
  Index run = 1;
  while (outer > 0 && (view.strides[outer - 1] == run || view.extents[outer - 1] == 1)) {
    run *= view.extents[--outer];
  }

  Shape position(outer);
  Index offset = 0;
  for (Index done = 0; done < count; done += run) {
    copy(offset, done, run);
    for (std::size_t d = outer; d-- > 0;) {
      offset += view.strides[d];
      if (++position[d] < view.extents[d]) break;
      offset -= position[d] * view.strides[d];
      position[d] = 0;
    }
  }
}

}  // namespace MXKernels::detail::files
