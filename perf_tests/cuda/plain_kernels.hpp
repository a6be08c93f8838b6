// The benchmark's own small kernels.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

#include "MXKernels/format/dense.hpp"

namespace MXKernels::perf {

// Reads `bytes`, a multiple of 16, once. It writes to `sink` only if they hash to one value.
void read_once(cudaStream_t stream, const void* data, std::size_t bytes, void* sink);

// Converts to rows of FP8 E4M3.
void copy_as_fp8(cudaStream_t stream, const detail::DenseOutput& from, void* to);

// Both may have any type and strides.
void copy_values(cudaStream_t stream, const detail::DenseOutput& from,
                 const detail::DenseOutput& to, double factor = 1);

// The norm of actual - expected over that of expected. Waits for the stream.
double relative_error(cudaStream_t stream, const detail::DenseOutput& actual,
                      const detail::DenseOutput& expected);

}  // namespace MXKernels::perf
