#include "cublas_peer.hpp"

#include <cublasLt.h>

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

// In cuBLAS's column-major terms, C^T = B * A^T.
class Product {
 public:
  Product(cudaStream_t stream, const PeerOperands& operands, const Precision& precision)
      : stream_(stream), c_record_(operands.expected) {
    const auto [m, n, k] = operands.shape;
    copy_bytes_ = detail::round_up(n * k * precision.bytes, 256);
    copies_ = copies_for(copy_bytes_);
    a_ = device_bytes(m * k * precision.bytes);
    b_ = device_bytes(copies_ * copy_bytes_);
    c_ = device_bytes(m * n * sizeof(bfloat16));
    c_record_.data = c_.get();
    narrow(stream, operands.a, a_.get(), m * k, precision.bytes);
    for (int copy = 0; copy < copies_; ++copy) {
      narrow(stream, operands.b, b_.get() + copy * copy_bytes_, n * k, precision.bytes);
    }

    check(cublasLtCreate(&handle_));
    check(cublasLtMatmulDescInit(&operation_, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
    if (precision.bytes == 1) set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, std::int8_t{1});
    check(cublasLtMatrixLayoutInit(&a_layout_, precision.type, k, m, k));
    check(cublasLtMatrixLayoutInit(&b_layout_, precision.type, k, n, k));
    check(cublasLtMatrixLayoutInit(&c_layout_, CUDA_R_16BF, n, m, n));
  }
  Product(const Product&) = delete;
  Product& operator=(const Product&) = delete;
  ~Product() { cublasLtDestroy(handle_); }

  int copies() const { return copies_; }
  const detail::DenseOutput& c() const { return c_record_; }

  std::vector<cublasLtMatmulHeuristicResult_t> algorithms() {
    cublasLtMatmulPreferenceOpaque_t preference{};
    check(cublasLtMatmulPreferenceInit(&preference));
    check(cublasLtMatmulPreferenceSetAttribute(&preference,
                                               CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                               &workspace_bytes, sizeof workspace_bytes));
    std::vector<cublasLtMatmulHeuristicResult_t> found(algorithms_tried);
    int count = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle_, &operation_, &b_layout_, &a_layout_, &c_layout_, &c_layout_, &preference,
        algorithms_tried, found.data(), &count);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status);
    found.resize(count);
    return found;
  }

  void multiply(const cublasLtMatmulAlgo_t& algorithm, int copy) {
    const float one = 1;
    const float zero = 0;
    check(cublasLtMatmul(handle_, &operation_, &one, b_.get() + copy * copy_bytes_, &b_layout_,
                         a_.get(), &a_layout_, &zero, c_.get(), &c_layout_, c_.get(), &c_layout_,
                         &algorithm, workspace_.get(), workspace_bytes, stream_));
  }

 private:
  template <class Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) {
    check(cublasLtMatmulDescSetAttribute(&operation_, attribute, &value, sizeof value));
  }

  cudaStream_t stream_;
  detail::DenseOutput c_record_;
  std::size_t copy_bytes_ = 0;
  int copies_ = 0;
  std::shared_ptr<std::byte> a_;
  std::shared_ptr<std::byte> b_;
  std::shared_ptr<std::byte> c_;
  std::shared_ptr<std::byte> workspace_ = device_bytes(workspace_bytes);
  cublasLtHandle_t handle_ = nullptr;
  cublasLtMatmulDescOpaque_t operation_{};
  cublasLtMatrixLayoutOpaque_t a_layout_{};
  cublasLtMatrixLayoutOpaque_t b_layout_{};
  cublasLtMatrixLayoutOpaque_t c_layout_{};
};

}  // namespace

void add_cublas_peers(Summary& summary, cudaStream_t stream, const PeerOperands& operands) {
  const Shape& shape = operands.shape;
  for (const Precision& precision : precisions) {
    const auto product = std::make_shared<Product>(stream, operands, precision);
    int rank = 0;
    for (const auto& offer : product->algorithms()) {
      const auto call = [product, offer](int copy) { product->multiply(offer.algo, copy); };
      check(cudaMemsetAsync(product->c().data, 0xFF, shape.m * shape.n * sizeof(bfloat16), stream));
      call(0);
      if (!(relative_error(stream, product->c(), operands.expected) < precision.tolerance)) {
        throw std::runtime_error(std::string(precision.name) + " is wrong on " + shape.name());
      }
      add_graph(summary,
                {.shape = shape.name(),
                 .kernel = precision.name,
                 .is_baseline = true,
                 .setting = "algorithm " + std::to_string(rank++),
                 .flop = shape.flop()},
                stream, product->copies(), call);
    }
  }
}

}  // namespace MXKernels::perf
