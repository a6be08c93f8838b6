#include "cublas_peer.hpp"

#include <cublasLt.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "device_memory.hpp"
#include "graph_timing.hpp"
#include "plain_kernels.hpp"

namespace MXKernels::perf {
namespace {

constexpr int algorithms_tried = 4;
constexpr std::size_t workspace_bytes = std::size_t{64} << 20;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw std::runtime_error(std::string("cuBLASLt: ") + cublasLtGetStatusString(status));
  }
}
using perf::check;

struct Precision {
  const char* name;
  cudaDataType type;
  int bytes;
  double tolerance;  // FP8 sums coarsely, and rounds a weight-only A
};

constexpr Precision precisions[] = {{"cuBLAS bf16", CUDA_R_16BF, 2, 0.01},
                                    {"cuBLASLt FP8", CUDA_R_8F_E4M3, 1, 0.05}};

// In cuBLAS's column-major terms, C^T = B * A^T, for each group that has rows.
class Product {
 public:
  Product(cudaStream_t stream, std::size_t cold_bytes, const PeerOperands& operands,
          const Precision& precision)
      : stream_(stream), c_record_(operands.expected) {
    const auto [m, n, k] = operands.shape;
    check(cublasLtCreate(&handle_));
    check(cublasLtMatmulDescInit(&operation_, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
    if (precision.bytes == 1) set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, std::int8_t{1});
    check(cublasLtMatrixLayoutInit(&b_layout_, precision.type, k, n, k));

    a_ = device_bytes(m * k * precision.bytes);
    c_ = device_bytes(m * n * sizeof(bfloat16));
    c_record_.data = c_.get();
    narrow(stream, operands.a, a_.get(), m * k, precision.bytes);
    for (std::size_t g = 0; g + 1 < operands.offsets.size(); ++g) {
      const std::int64_t first = operands.offsets[g];
      const std::int64_t rows = operands.offsets[g + 1] - first;
      if (rows == 0) continue;
      Group& group = groups_.emplace_back(Group{.a = a_.get() + first * k * precision.bytes,
                                                .c = c_.get() + first * n * sizeof(bfloat16),
                                                .values_of_b = operands.b + g * n * k});
      check(cublasLtMatrixLayoutInit(&group.a_layout, precision.type, k, rows, k));
      check(cublasLtMatrixLayoutInit(&group.c_layout, CUDA_R_16BF, n, rows, n));
      find_algorithms(group);
    }

    b_bytes_ = detail::round_up(n * k * precision.bytes, 256);
    copies_ = copies_for(cold_bytes, groups_.size() * b_bytes_);
    b_ = device_bytes(copies_ * groups_.size() * b_bytes_);
    for (int copy = 0; copy < copies_; ++copy) {
      for (std::size_t g = 0; g < groups_.size(); ++g) {
        narrow(stream, groups_[g].values_of_b, weights(copy, g), n * k, precision.bytes);
      }
    }
  }
  Product(const Product&) = delete;
  Product& operator=(const Product&) = delete;
  ~Product() { cublasLtDestroy(handle_); }

  int copies() const { return copies_; }
  int algorithms() const { return algorithms_; }
  const detail::DenseOutput& c() const { return c_record_; }

  void multiply(int algorithm, int copy) {
    const float one = 1;
    const float zero = 0;
    for (std::size_t g = 0; g < groups_.size(); ++g) {
      Group& group = groups_[g];
      check(cublasLtMatmul(handle_, &operation_, &one, weights(copy, g), &b_layout_, group.a,
                           &group.a_layout, &zero, group.c, &group.c_layout, group.c,
                           &group.c_layout, &group.offers[algorithm].algo, workspace_.get(),
                           workspace_bytes, stream_));
    }
  }

 private:
  struct Group {
    const std::byte* a;
    std::byte* c;
    const float* values_of_b;
    cublasLtMatrixLayoutOpaque_t a_layout = {};
    cublasLtMatrixLayoutOpaque_t c_layout = {};
    cublasLtMatmulHeuristicResult_t offers[algorithms_tried] = {};
  };

  std::byte* weights(int copy, std::size_t group) const {
    return b_.get() + (copy * groups_.size() + group) * b_bytes_;
  }

  void find_algorithms(Group& group) {
    cublasLtMatmulPreferenceOpaque_t preference{};
    check(cublasLtMatmulPreferenceInit(&preference));
    check(cublasLtMatmulPreferenceSetAttribute(&preference,
                                               CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                               &workspace_bytes, sizeof workspace_bytes));
    int count = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle_, &operation_, &b_layout_, &group.a_layout, &group.c_layout, &group.c_layout,
        &preference, algorithms_tried, group.offers, &count);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status);
    algorithms_ = std::min(algorithms_, count);
  }

  template <class Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) {
    check(cublasLtMatmulDescSetAttribute(&operation_, attribute, &value, sizeof value));
  }

  cudaStream_t stream_;
  detail::DenseOutput c_record_;
  std::vector<Group> groups_;
  std::size_t b_bytes_ = 0;
  int copies_ = 0;
  int algorithms_ = algorithms_tried;  // that every group has
  std::shared_ptr<std::byte> a_;
  std::shared_ptr<std::byte> b_;
  std::shared_ptr<std::byte> c_;
  std::shared_ptr<std::byte> workspace_ = device_bytes(workspace_bytes);
  cublasLtHandle_t handle_ = nullptr;
  cublasLtMatmulDescOpaque_t operation_{};
  cublasLtMatrixLayoutOpaque_t b_layout_{};
};

}  // namespace

void add_cublas_peers(Summary& summary, cudaStream_t stream, std::size_t cold_bytes,
                      const PeerOperands& operands) {
  const Shape& shape = operands.shape;
  for (const Precision& precision : precisions) {
    const auto product = std::make_shared<Product>(stream, cold_bytes, operands, precision);
    for (int rank = 0; rank < product->algorithms(); ++rank) {
      const auto call = [product, rank](int copy) { product->multiply(rank, copy); };
      check(cudaMemsetAsync(product->c().data, 0xFF, shape.m * shape.n * sizeof(bfloat16), stream));
      call(0);
      if (!(relative_error(stream, product->c(), operands.expected) < precision.tolerance)) {
        throw std::runtime_error(std::string(precision.name) + " is wrong on " + shape.name());
      }
      add_graph(summary,
                {.shape = shape.name(),
                 .kernel = precision.name,
                 .is_baseline = true,
                 .setting = "algorithm " + std::to_string(rank),
                 .flop = shape.flop()},
                stream, product->copies(), call);
    }
  }
}

}  // namespace MXKernels::perf
