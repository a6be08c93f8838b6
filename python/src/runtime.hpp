// The library's calls on plain records, so that the bindings compile without Kokkos, and Kokkos
// without Python. Any thread may call these.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "MXKernels/records/experts.hpp"
#include "MXKernels/records/kernel_info.hpp"
#include "MXKernels/records/problem.hpp"
#include "place.hpp"

namespace MXKernels::detail::python {

// "host", "cuda" or "hip".
std::string_view backend();

// Starts Kokkos, unless it runs. Every call below does so too, on the GPU of its operands.
void start(const Place& place);
// No call may be under way, or follow.
void stop();
// For a child process, which has none of its parent's threads.
void after_fork();

std::shared_ptr<void> allocate(int gpu, std::size_t bytes);

Packing native_packing_at(const Place& place);

void run(const Place& place, const QuantizeProblem& problem);
void run(const Place& place, const DequantizeProblem& problem);
void run(const Place& place, const CopyProblem& problem);
void run(const Place& place, const RepackProblem& problem);
void run(const Place& place, const InterleaveProblem& problem);
void run(const Place& place, const ZeroProblem& problem);

// GemmOptions, with a record for the bias.
struct ProductOptions {
  float alpha = 1;
  float beta = 0;
  std::optional<DenseInput> bias = {};
  Activation activation = Activation::none;
  std::optional<float> swiglu_limit = {};
  Accumulation accumulation = Accumulation::fp32;
  std::string_view kernel = {};
};

// A product whose problem has only its operands and groups.
struct Product {
  const char* call;
  GemmProblem problem;
  bool is_grouped;
  ProductOptions options;
};

void run(const Place& place, const Product& product);
std::vector<KernelInfo> list_kernels(const Place& place, const Product& product);

// Likewise, with ExpertLayerOptions.
struct ExpertLayer {
  ExpertLayerProblem problem;
  std::optional<DenseInput> up_bias;
  std::optional<DenseInput> down_bias;
  Activation activation;
  std::optional<float> swiglu_limit;
  Accumulation accumulation;
};

void run(const Place& place, const ExpertLayer& layer);

}  // namespace MXKernels::detail::python
