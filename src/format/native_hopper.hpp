// The native layout of the hopper kernels.
#pragma once

#include "aiter.hpp"

namespace MXKernels::detail {

struct HopperLayout : AiterLayout {};

}  // namespace MXKernels::detail
