#pragma once

#include "backends/backend.hpp"

namespace MXKernels::detail::hip {

const Backend& backend();

// Whether the code that the runtime loads for this GPU holds our kernels, as that for a generic
// target does not. Throws std::runtime_error if the library has no code for the GPU.
bool has_tuned_code(int device_id);

}  // namespace MXKernels::detail::hip
