#pragma once

#include "summary.hpp"
#include "workload.hpp"

namespace MXKernels::perf {

// Enters KokkosBlas::gemm in float, on operands that are dequantised beforehand, with B stored
// either way round. Does nothing in a build without Kokkos Kernels.
void add_blas_baseline(Summary& summary, const std::string& shape_name, const Workload& workload);

}  // namespace MXKernels::perf
