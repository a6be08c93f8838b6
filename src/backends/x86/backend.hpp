#pragma once

#include "backends/backend.hpp"

namespace MXKernels::detail::x86 {

// The widest instruction set that this processor and its operating system can run.
Architecture detect_architecture();

const Backend& backend();

}  // namespace MXKernels::detail::x86
