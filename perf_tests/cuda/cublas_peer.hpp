// cuBLAS on operands that are already dequantised, as bfloat16 and as FP8.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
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

// Checks and enters each of the first algorithms that cuBLASLt's heuristic offers; the summary
// shows the fastest. FP8 is left out where it has none for the shape.
void add_cublas_peers(Summary& summary, cudaStream_t stream, std::size_t cold_bytes,
                      const PeerOperands& operands);

}  // namespace MXKernels::perf
