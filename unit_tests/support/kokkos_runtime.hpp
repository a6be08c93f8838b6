// Kokkos, for tests that do not include it. Link mxkernels_test_main, which finalises it.
#pragma once

#include <optional>

#include "model.hpp"

namespace MXKernels::test {

// Initialises Kokkos on the first call. False if it was built for a GPU that this machine lacks.
bool start_kokkos();

// A * B^T in float by KokkosBlas::gemm, or nothing if Kokkos Kernels is missing or cannot start.
std::optional<Table> kokkos_blas_product(const Table& a, const Table& b);

}  // namespace MXKernels::test
