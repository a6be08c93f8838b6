#include "cublas_peer.hpp"

#include <cublasLt.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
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

using detail::DenseOutput;
using detail::ScalarType;

struct Precision {
  const char* name;
  cudaDataType type;
  int bytes;
  ScalarType c_type;
  double tolerance;
};

// FP8 sums coarsely, and rounds a weight-only A.
constexpr Precision fp8{"cuBLASLt FP8", CUDA_R_8F_E4M3, 1, ScalarType::bf16, 0.05};

constexpr Precision precision_of(ScalarType type) {
  switch (type) {
    case ScalarType::bf16:
      return {"cuBLAS bf16", CUDA_R_16BF, 2, type, 0.01};
    case ScalarType::f16:
      return {"cuBLAS f16", CUDA_R_16F, 2, type, 0x1p-9};
    case ScalarType::f32:
      return {"cuBLAS f32", CUDA_R_32F, 4, type, 0x1p-14};
    case ScalarType::f64:
      return {"cuBLAS f64", CUDA_R_64F, 8, type, 0x1p-43};
  }
  __builtin_unreachable();
}

// In cuBLAS's column-major terms, C^T = B * A^T for operands in rows, and C = A * B^T for operands
// in columns, for each group that has rows.
class Product {
 public:
  Product(cudaStream_t stream, std::size_t cold_bytes, const PeerOperands& operands,
          const Precision& precision, bool in_columns)
      : stream_(stream), in_columns_(in_columns) {
    const auto [m, n, k] = operands.shape;
    const bool has_doubles = precision.type == CUDA_R_64F;
    check(cublasLtCreate(&handle_));
    check(cublasLtMatmulDescInit(&operation_, has_doubles ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                                 has_doubles ? CUDA_R_64F : CUDA_R_32F));
    set(in_columns ? CUBLASLT_MATMUL_DESC_TRANSB : CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
    if (precision.bytes == 1) set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, std::int8_t{1});

    const auto matrix = [&](void* data, std::int64_t rows, std::int64_t cols) {
      return DenseOutput{data, precision.c_type,      rows,
                         cols, in_columns ? 1 : cols, in_columns ? rows : 1};
    };
    const auto fill = [&](const DenseOutput& to, const float* values) {
      const DenseOutput from{const_cast<float*>(values), ScalarType::f32, to.rows, to.cols,
                             to.cols};
      precision.bytes == 1 ? copy_as_fp8(stream, from, to.data) : copy_values(stream, from, to);
    };
    const auto describe = [&](cublasLtMatrixLayoutOpaque_t& layout, cudaDataType type,
                              std::int64_t rows, const DenseOutput& whole) {
      check(in_columns ? cublasLtMatrixLayoutInit(&layout, type, rows, whole.cols, whole.rows)
                       : cublasLtMatrixLayoutInit(&layout, type, whole.cols, rows, whole.cols));
    };

    const Precision of_c = precision_of(precision.c_type);
    a_ = device_bytes(m * k * precision.bytes);
    c_ = device_bytes(m * n * of_c.bytes);
    const DenseOutput a = matrix(a_.get(), m, k);
    c_record_ = matrix(c_.get(), m, n);
    fill(a, operands.a);
    describe(b_layout_, precision.type, n, matrix(nullptr, n, k));
    for (std::size_t g = 0; g + 1 < operands.offsets.size(); ++g) {
      const std::int64_t first = operands.offsets[g];
      const std::int64_t rows = operands.offsets[g + 1] - first;
      if (rows == 0) continue;
      Group& group =
          groups_.emplace_back(Group{.a = a_.get() + a.offset(first, 0) * precision.bytes,
                                     .c = c_.get() + c_record_.offset(first, 0) * of_c.bytes,
                                     .values_of_b = operands.b + g * n * k});
      describe(group.a_layout, precision.type, rows, a);
      describe(group.c_layout, of_c.type, rows, c_record_);
      find_algorithms(group);
    }

    b_bytes_ = detail::round_up(n * k * precision.bytes, 256);
    copies_ = copies_for(cold_bytes, groups_.size() * b_bytes_);
    b_ = device_bytes(copies_ * groups_.size() * b_bytes_);
    for (int copy = 0; copy < copies_; ++copy) {
      for (std::size_t g = 0; g < groups_.size(); ++g)
        fill(matrix(weights(copy, g), n, k), groups_[g].values_of_b);
    }
  }
  Product(const Product&) = delete;
  Product& operator=(const Product&) = delete;
  ~Product() { cublasLtDestroy(handle_); }

  int copies() const { return copies_; }
  int algorithms() const { return algorithms_; }
  const DenseOutput& c() const { return c_record_; }

  void multiply(int algorithm, int copy) {
    const float one = 1;
    const double wide_one = 1;
    const double zero = 0;  // in either type
    const void* alpha = &one;
    if (c_record_.type == ScalarType::f64) alpha = &wide_one;
    for (std::size_t g = 0; g < groups_.size(); ++g) {
      Group& group = groups_[g];
      const auto [left, right] = in_order<const std::byte*>(group.a, weights(copy, g));
      const auto [left_layout, right_layout] = in_order(&group.a_layout, &b_layout_);
      check(cublasLtMatmul(handle_, &operation_, alpha, left, left_layout, right, right_layout,
                           &zero, group.c, &group.c_layout, group.c, &group.c_layout,
                           &group.offers[algorithm].algo, workspace_.get(), workspace_bytes,
                           stream_));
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

  template <class T>
  std::pair<T, T> in_order(T of_a, T of_b) const {
    return in_columns_ ? std::pair(of_a, of_b) : std::pair(of_b, of_a);
  }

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
    const auto [left_layout, right_layout] = in_order(&group.a_layout, &b_layout_);
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle_, &operation_, left_layout, right_layout, &group.c_layout, &group.c_layout,
        &preference, algorithms_tried, group.offers, &count);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status);
    algorithms_ = std::min(algorithms_, count);
  }

  template <class Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) {
    check(cublasLtMatmulDescSetAttribute(&operation_, attribute, &value, sizeof value));
  }

  cudaStream_t stream_;
  bool in_columns_;
  DenseOutput c_record_;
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

void add_algorithms(Summary& summary, cudaStream_t stream, std::size_t cold_bytes,
                    const std::string& label, const PeerOperands& operands,
                    const Precision& precision, bool in_columns) {
  const auto product =
      std::make_shared<Product>(stream, cold_bytes, operands, precision, in_columns);
  const DenseOutput& c = product->c();
  for (int rank = 0; rank < product->algorithms(); ++rank) {
    const auto call = [product, rank](int copy) { product->multiply(rank, copy); };
    check(cudaMemsetAsync(c.data, 0xFF, c.rows * c.cols * size_of(c.type), stream));
    call(0);
    if (!(relative_error(stream, c, operands.expected) < precision.tolerance)) {
      throw std::runtime_error(std::string(precision.name) + " is wrong on " + label);
    }
    add_graph(summary,
              {.shape = label,
               .kernel = precision.name,
               .is_baseline = true,
               .setting = "algorithm " + std::to_string(rank) + (in_columns ? " in columns" : ""),
               .flop = operands.shape.flop()},
              stream, product->copies(), call);
  }
}

}  // namespace

void add_cublas_peers(Summary& summary, cudaStream_t stream, std::size_t cold_bytes,
                      const PeerOperands& operands) {
  for (const Precision& precision : {precision_of(ScalarType::bf16), fp8})
    add_algorithms(summary, stream, cold_bytes, operands.shape.name(), operands, precision, false);
}

void add_cublas_of_type(Summary& summary, cudaStream_t stream, std::size_t cold_bytes,
                        const std::string& label, const PeerOperands& operands) {
  const Precision precision = precision_of(operands.expected.type);
  for (const bool in_columns : {false, true})
    add_algorithms(summary, stream, cold_bytes, label, operands, precision, in_columns);
}

double tolerance_of(ScalarType type) { return precision_of(type).tolerance; }

}  // namespace MXKernels::perf
