// What the core needs to know of a Kokkos instance.
#pragma once

#include "core/platform.hpp"

namespace MXKernels::detail {

// Its context has no scratch, and points to `instance`.
Platform platform_of(const Instance& instance);

// In a build for CUDA or HIP. It asks the runtime about each GPU once.
Device describe_gpu(int id);

// Whether work on the two is ordered, as one queue.
bool same_instance(const Instance& a, const Instance& b);

}  // namespace MXKernels::detail
