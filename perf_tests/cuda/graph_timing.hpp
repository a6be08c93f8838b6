// The method of timing: one CUDA graph of back-to-back calls, each on its own copy of the weights.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <functional>

#include "common/summary.hpp"

namespace MXKernels::perf {

std::size_t l2_bytes();

// How many copies of `bytes` make `total_bytes`.
int copies_for(std::size_t total_bytes, std::size_t bytes);

// Captures call(0) to call(copies - 1), several times over if they are few. Each repetition of the
// benchmark is one replay, and reports the time per call.
void add_graph(Summary& summary, const Entry& entry, cudaStream_t stream, int copies,
               const std::function<void(int copy)>& call);

}  // namespace MXKernels::perf
