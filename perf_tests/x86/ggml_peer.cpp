#include "ggml_peer.hpp"

#include <ggml-alloc.h>
#include <ggml-cpp.h>
#include <ggml-cpu.h>

#include <memory>
#include <stdexcept>
#include <vector>

#include "MXKernels/format/packed_blocks.hpp"
#include "host_timing.hpp"

namespace MXKernels::perf {
namespace {

// A GGUF block is the scale, then 16 bytes of which byte j holds elements j and j + 16.
std::vector<std::uint8_t> gguf_blocks(const Matrix<mxfp4>& matrix) {
  const detail::PackedInput record = detail::packed_input<Exec>(matrix);
  std::vector<std::uint8_t> bytes;
  for (std::int64_t row = 0; row < record.rows; ++row) {
    for (std::int64_t block = 0; block < detail::blocks_in(record.cols); ++block) {
      const auto [codes, scale] = detail::load_block(record, row, block);
      bytes.push_back(scale);
      for (int j = 0; j < 16; ++j) bytes.push_back(codes.code(j) | codes.code(j + 16) << 4);
    }
  }
  return bytes;
}

// The plain buffer type, and those in which ggml rearranges weights for this processor.
std::vector<ggml_backend_buffer_type_t> weight_buffer_types() {
  std::vector<ggml_backend_buffer_type_t> types = {ggml_backend_cpu_buffer_type()};
  ggml_backend_reg_t cpu = ggml_backend_cpu_reg();
  const auto extra_types = reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(
      ggml_backend_reg_get_proc_address(cpu, "ggml_backend_dev_get_extra_bufts"));
  if (extra_types == nullptr) return types;
  for (auto* type = extra_types(ggml_backend_reg_dev_get(cpu, 0)); *type != nullptr; ++type) {
    types.push_back(*type);
  }
  return types;
}

ggml_context_ptr new_context() {
  const std::size_t bytes = 4 * ggml_tensor_overhead() + ggml_graph_overhead();
  return ggml_context_ptr(ggml_init({.mem_size = bytes, .mem_buffer = nullptr, .no_alloc = true}));
}

// The graph, its plan, its scratch and its threads are all made once, outside the timing.
class GgmlProduct {
 public:
  GgmlProduct(const Shape& shape, ggml_backend_buffer_type_t weight_type)
      : b_(ggml_new_tensor_2d(weights_.get(), GGML_TYPE_MXFP4, shape.k, shape.n)),
        a_(ggml_new_tensor_2d(activations_.get(), GGML_TYPE_F32, shape.k, shape.m)),
        c_(ggml_mul_mat(activations_.get(), b_, a_)),
        weight_buffer_(ggml_backend_alloc_ctx_tensors_from_buft(weights_.get(), weight_type)),
        activation_buffer_(ggml_backend_alloc_ctx_tensors_from_buft(
            activations_.get(), ggml_backend_cpu_buffer_type())) {}

  bool is_supported() const {
    return ggml_backend_dev_supports_op(ggml_backend_reg_dev_get(ggml_backend_cpu_reg(), 0), c_);
  }

  void prepare(const Workload& workload) {
    ggml_backend_tensor_set(b_, gguf_blocks(workload.mxfp4_b()).data(), 0, ggml_nbytes(b_));
    ggml_backend_tensor_set(a_, workload.values_of_a().data(), 0, ggml_nbytes(a_));
    graph_ = ggml_new_graph(activations_.get());
    ggml_build_forward_expand(graph_, c_);
    ggml_threadpool_params threads = ggml_threadpool_params_default(Exec{}.concurrency());
    pool_.reset(ggml_threadpool_new(&threads));
    plan_ = ggml_graph_plan(graph_, threads.n_threads, pool_.get());
    scratch_.resize(plan_.work_size);
    plan_.work_data = scratch_.data();
  }

  void multiply() {
    if (ggml_graph_compute(graph_, &plan_) != GGML_STATUS_SUCCESS) {
      throw std::runtime_error("ggml_graph_compute failed");
    }
  }

  // Rounding A to 8 bits moves the product by about half a percent.
  void check(const RowMajor<bfloat16>& expected) const {
    const auto* actual = static_cast<const float*>(c_->data);
    double error = 0;
    double norm = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const double value = expected.data()[i];
      error += (actual[i] - value) * (actual[i] - value);
      norm += value * value;
    }
    if (!(error <= 0.03 * 0.03 * norm)) throw std::runtime_error("ggml's product is not ours");
  }

 private:
  ggml_context_ptr weights_ = new_context();
  ggml_context_ptr activations_ = new_context();
  ggml_tensor* b_;
  ggml_tensor* a_;
  ggml_tensor* c_;
  ggml_backend_buffer_ptr weight_buffer_;
  ggml_backend_buffer_ptr activation_buffer_;
  ggml_cgraph* graph_ = nullptr;
  std::unique_ptr<ggml_threadpool, void (*)(ggml_threadpool*)> pool_{nullptr, ggml_threadpool_free};
  ggml_cplan plan_{};
  std::vector<std::uint8_t> scratch_;
};

}  // namespace

void add_ggml_baseline(Summary& summary, const Shape& shape, const Workload& workload) {
  if (shape.k % detail::block_size != 0) return;
  workload.check(Exec{}, {});
  for (ggml_backend_buffer_type_t type : weight_buffer_types()) {
    const auto product = std::make_shared<GgmlProduct>(shape, type);
    if (!product->is_supported()) continue;
    product->prepare(workload);
    product->multiply();
    product->check(workload.c);
    add_call(summary,
             {.shape = shape.name(),
              .kernel = "ggml",
              .is_baseline = true,
              .setting = ggml_backend_buft_name(type),
              .flop = shape.flop()},
             [product] { product->multiply(); });
  }
}

}  // namespace MXKernels::perf
