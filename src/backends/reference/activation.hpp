// The activations by their definitions, in double. They share nothing with the other kernels'.
#pragma once

#include "MXKernels/records/problem.hpp"

namespace MXKernels::detail::reference {

// In a SwiGLU, `x` is the gate. The other activations ignore `up`.
double activate(const Epilogue& epilogue, double x, double up);

}  // namespace MXKernels::detail::reference
