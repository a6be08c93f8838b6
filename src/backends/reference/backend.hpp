#pragma once

#include "backends/backend.hpp"

namespace MXKernels::detail::reference {

const Backend& backend();

}  // namespace MXKernels::detail::reference
