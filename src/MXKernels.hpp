// Microscaled (MX) quantisation and GEMM for Kokkos. This is the one header to include.
#pragma once

#include "MXKernels/convert.hpp"
#include "MXKernels/copy.hpp"
#include "MXKernels/expert_layer.hpp"
#include "MXKernels/gemm.hpp"
#include "MXKernels/matrix.hpp"
#include "MXKernels/slice.hpp"
#include "MXKernels/team_gemv.hpp"
#include "MXKernels/transposed.hpp"
#include "MXKernels/version.hpp"
#include "MXKernels/workspace.hpp"
