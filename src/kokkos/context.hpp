// What the backends need to know of a Kokkos instance.
#pragma once

#include "backends/backend.hpp"

namespace MXKernels::detail {

// Has no scratch, and points to `instance`.
Context context_of(const Instance& instance);

// Whether work on the two is ordered, as one queue.
bool same_instance(const Instance& a, const Instance& b);

}  // namespace MXKernels::detail
