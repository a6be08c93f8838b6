// The native layout of the x86 kernels.
#pragma once

#include "aiter.hpp"

namespace MXKernels::detail {

struct X86Layout : AiterLayout {};

}  // namespace MXKernels::detail
