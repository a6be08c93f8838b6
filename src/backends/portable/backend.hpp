#pragma once

#include "backends/backend.hpp"

namespace MXKernels::detail::portable {

const Backend& backend();

}  // namespace MXKernels::detail::portable
