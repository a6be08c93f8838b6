#pragma once

#include "backends/backend.hpp"

namespace MXKernels::detail::cuda {

const Backend& backend();

}  // namespace MXKernels::detail::cuda
