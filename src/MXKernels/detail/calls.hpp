// The compiled side of the public templates.
#pragma once

#include "MXKernels/detail/instance.hpp"
#include "MXKernels/records/problem.hpp"

namespace MXKernels::detail {

void check_offsets(const char* call, const Groups& groups, Index m);

void run_quantize(const Instance& instance, const QuantizeProblem& problem);
void run_dequantize(const Instance& instance, const DequantizeProblem& problem);
void run_hadamard(const Instance& instance, const CopyProblem& problem);
void run_repack(const Instance& instance, const RepackProblem& problem);
void run_interleave(const Instance& instance, const InterleaveProblem& problem);

// Memory that the default execution space cannot access is taken to be the host's.
struct CopyAccess {
  bool instance_reaches_both;
  bool default_space_reaches_from;
  bool default_space_reaches_to;
};

void run_deep_copy(const Instance& instance, const RepackProblem& problem, CopyAccess access);

// Kokkos 3.4's own initialisation hangs on a GPU from 4 GiB up.
void run_zero_fill(const Instance& instance, void* data, Index bytes);

Packing native_packing(const Instance& instance);

}  // namespace MXKernels::detail
