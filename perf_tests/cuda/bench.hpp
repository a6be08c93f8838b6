// What hopper_perf's suites share.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <string>
#include <vector>

#include "common/summary.hpp"
#include "common/workload.hpp"

namespace MXKernels::perf {

struct Bench {
  const Options& options;
  cudaStream_t stream;
  std::size_t
      cold_bytes;  // that the copies of the weights hold together, so that each call reads DRAM
  Exec exec{stream};
  Workspace workspace{exec};
  Workspace listing_workspace{Exec{}};  // Workload lists kernels on the default instance
  Summary summary{};
};

template <class View>
detail::DenseOutput record_of(const View& view) {
  return detail::dense_record<Exec, void>(view);
}

// Without any layout's padding.
std::size_t packed_bytes(detail::Format format, std::int64_t rows, std::int64_t cols);

// The workload, once for each copy of its weights, of which a call reads `rows`.
std::vector<Workload> copies_of(const Bench& bench, const Workload& workload, std::int64_t rows);

// The baseline that only reads so many rows of weights, or so many bytes.
void add_read(Bench& bench, const Shape& shape, std::int64_t rows);
void add_read(Bench& bench, const std::string& shape, std::size_t weight_bytes);

// Weight-only products whose A and C have one type and order.
struct TypedProducts {
  std::vector<std::string> types = {};
  std::vector<std::string> orders = {"left"};
  bool has_transposed = false;
  int groups = 1;
};

void add_scalar_types(Bench& bench, const Shape& shape, const TypedProducts& wanted);

// The suites of layers.cpp.
void add_epilogues(Bench& bench, const Shape& shape);
void add_experts(Bench& bench, const Shape& shape, int experts);
void add_expert_layer(Bench& bench, const Shape& shape, int experts);

}  // namespace MXKernels::perf
