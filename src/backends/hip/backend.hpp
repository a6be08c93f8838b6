#pragma once

#include "backends/backend.hpp"

namespace MXKernels::detail::hip {

const Backend& backend();

}  // namespace MXKernels::detail::hip
