// Kernels for every valid problem. The host's need no Kokkos; the device's run on any other space.
#pragma once

#include "backends/backend.hpp"

namespace MXKernels::detail::portable {

const Backend& host_backend();
const Backend& device_backend();

}  // namespace MXKernels::detail::portable
