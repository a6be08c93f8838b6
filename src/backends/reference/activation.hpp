// The activations by their definitions, in double. They share nothing with the other kernels'.
#pragma once

#include "MXKernels/format/options.hpp"

namespace MXKernels::detail::reference {

// In a SwiGLU, `x` is the gate. The other activations ignore `up`.
double activate(Activation activation, double x, double up);

}  // namespace MXKernels::detail::reference
