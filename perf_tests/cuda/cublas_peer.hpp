// cuBLAS on operands that are already dequantised.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <string>
#include <vector>

#include "MXKernels/format/dense.hpp"
#include "common/options.hpp"
#include "common/summary.hpp"

namespace MXKernels::perf {

// Row-major, on the device.
struct PeerOperands {
  Shape shape;
  const float* a;
  const float* b;
  detail::DenseOutput expected;
  // Of the groups of rows, each of which takes a call and has weights of its own.
  std::vector<std::int64_t> offsets;
};

// Both functions check and enter each of the first algorithms that cuBLASLt's heuristic offers; the
// summary shows the fastest.

// As bfloat16 and as FP8, which is left out where there is no algorithm for the shape.
void add_cublas_peers(Summary& summary, cudaStream_t stream, std::size_t cold_bytes,
                      const PeerOperands& operands);

// All in the type of `expected`, with the operands in rows and again in columns.
void add_cublas_of_type(Summary& summary, cudaStream_t stream, std::size_t cold_bytes,
                        const std::string& label, const PeerOperands& operands);

// What two right products of a type may differ by, in relative_error's terms.
double tolerance_of(detail::ScalarType type);

}  // namespace MXKernels::perf
