// MXFP4 quantisation and GEMM for Kokkos. This is the one header to include.
#pragma once

#include "MXKernels_Convert.hpp"
#include "MXKernels_Copy.hpp"
#include "MXKernels_Gemm.hpp"
#include "MXKernels_Matrix.hpp"
#include "MXKernels_Slice.hpp"
#include "MXKernels_Workspace.hpp"
