// The compiled side of the public templates.
#pragma once

#include <string_view>
#include <vector>

#include "../MXKernels_GemmOptions.hpp"
#include "../backends/instance.hpp"
#include "../backends/problem.hpp"

namespace MXKernels::detail {

void run_gemm(const Instance& instance, const GemmProblem& problem, const Workspace& workspace,
              std::string_view forced_kernel);
std::vector<KernelInfo> list_gemm_kernels(const Instance& instance, const GemmProblem& problem,
                                          const Workspace& workspace,
                                          std::string_view forced_kernel);

void run_quantize(const Instance& instance, const QuantizeProblem& problem);
void run_dequantize(const Instance& instance, const DequantizeProblem& problem);
void run_repack(const Instance& instance, const RepackProblem& problem);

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
