#pragma once

#include "common/summary.hpp"
#include "common/workload.hpp"

namespace MXKernels::perf {

// Enters ggml's product of float activations and MXFP4 weights, with the weights repacked and as
// they are. ggml rounds the activations to 8 bits inside the call. It takes only whole blocks, so
// nothing is entered for any other K.
void add_ggml_baseline(Summary& summary, const Shape& shape, const Workload& workload);

}  // namespace MXKernels::perf
