#pragma once

#include "backends/backend.hpp"

namespace MXKernels::detail {

// Has empty tables for a device that this build has no tuned kernels for.
const Backend& tuned_backend(const Device& device);

Architecture host_architecture();

}  // namespace MXKernels::detail
