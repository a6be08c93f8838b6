// Weight-only products in a Kokkos application's own type and layout, and their gradients.
#include <numbers>

#include "bench.hpp"
#include "cublas_peer.hpp"
#include "device_memory.hpp"
#include "graph_timing.hpp"
#include "plain_kernels.hpp"

namespace MXKernels::perf {
namespace {

// From so many rows in a group on, the weights' trip from DRAM is lost in the product's time.
constexpr std::int64_t rows_for_one_copy = 1024;

template <class T>
using Strided = Kokkos::View<T**, Kokkos::LayoutStride>;

template <class T>
Strided<T> matrix_in(const std::string& order, std::int64_t rows, std::int64_t cols) {
  if (order == "left") return Kokkos::View<T**, Kokkos::LayoutLeft>("matrix", rows, cols);
  if (order == "right") return RowMajor<T>("matrix", rows, cols);
  throw std::invalid_argument("--order holds '" + order + "', but takes left and right");
}

// Floats in rows, with every bit of their mantissas in use, as that costs power.
RowMajor<float> full_values(const Bench& bench, const RowMajor<bfloat16>& narrow) {
  const RowMajor<float> values("values", narrow.extent(0), narrow.extent(1));
  Kokkos::fence();
  copy_values(bench.stream, record_of(narrow), record_of(values), std::numbers::ln2);
  bench.exec.fence();
  return values;
}

// The products of one shape, which share their weights.
class Products {
 public:
  Products(Bench& bench, const Shape& shape, int groups)
      : bench_(bench),
        shape_(shape),
        groups_(groups),
        cold_bytes_(shape.m / groups < rows_for_one_copy ? bench.cold_bytes : 1),
        offsets_(groups + 1),
        device_offsets_("offsets", groups + 1) {
    const Workload workload({shape.m, groups * shape.n, shape.k}, bench.options);
    copies_ =
        cold_bytes_ > 1 ? copies_of(bench, workload, groups * shape.n) : std::vector{workload};
    a_ = full_values(bench, workload.a);
    b_ = workload.values_of_b();
    gradient_ = full_values(bench, random_normal(shape.m, shape.n, 4));
    for (int g = 0; g <= groups; ++g) offsets_[g] = shape.m * g / groups;
    check(cudaMemcpy(device_offsets_.data(), offsets_.data(),
                     offsets_.size() * sizeof(std::int64_t), cudaMemcpyDefault));
  }

  template <class T>
  void add(const std::string& type, const std::string& order, bool has_transposed) const {
    const std::string label = shape_.name() + " " + type + " " + order;
    const Strided<T> c = add_ours<T>(label, order, false, has_transposed);
    if (has_transposed) {
      add_ours<T>(label, order, true, has_transposed);
      return;
    }
    add_cublas_of_type(bench_.summary, bench_.stream, cold_bytes_, label,
                       {shape_, a_.data(), b_.data(), record_of(c), offsets_});
    if (cold_bytes_ > 1)
      add_read(bench_, label, packed_bytes(bench_.options.b_format, groups_ * shape_.n, shape_.k));
  }

 private:
  // Calls `plain` or `grouped` with the operands of a copy.
  template <class T, class Plain, class Grouped>
  auto with_operands(int copy, bool is_transposed, const Strided<T>& a, const Strided<T>& c,
                     const GemmOptions& options, const Plain& plain, const Grouped& grouped) const {
    const auto with_b = [&](const auto& b) {
      return groups_ == 1 ? plain(bench_.exec, a, b, c, options)
                          : grouped(bench_.exec, a, b, c, device_offsets_, options);
    };
    return std::visit(
        [&](const auto& b) { return is_transposed ? with_b(transposed(b)) : with_b(b); },
        copies_[copy].b);
  }

  // Checks the kernels that --kernel asks for against `portable`, enters them, and returns C.
  // Beside its gradient, the forward product is the baseline, with the default kernel.
  template <class T>
  Strided<T> add_ours(const std::string& label, const std::string& order, bool is_transposed,
                      bool has_transposed) const {
    const RowMajor<float>& values = is_transposed ? gradient_ : a_;
    const std::int64_t cols = is_transposed ? shape_.k : shape_.n;
    const Strided<T> a = matrix_in<T>(order, shape_.m, values.extent_int(1));
    const Strided<T> c = matrix_in<T>(order, shape_.m, cols);
    const Strided<T> expected = matrix_in<T>(order, shape_.m, cols);
    Kokkos::fence();
    copy_values(bench_.stream, record_of(values), record_of(a));
    const auto multiply = [self = *this, is_transposed, a](int copy, const Strided<T>& to,
                                                           const GemmOptions& options) {
      self.with_operands(
          copy, is_transposed, a, to, options, [](const auto&... all) { gemm(all...); },
          [](const auto&... all) { grouped_gemm(all...); });
    };
    multiply(0, expected, {.kernel = "portable"});

    const bool is_baseline = has_transposed && !is_transposed;
    const std::string unlisted = bench_.options.kernel == "blas" && !is_baseline ? "blas" : "";
    const std::vector<KernelInfo> listed = with_operands(
        0, is_transposed, a, c, {.workspace = bench_.workspace, .kernel = unlisted},
        [](const auto&... all) { return gemm_kernels(all...); },
        [](const auto&... all) { return grouped_gemm_kernels(all...); });
    for (const std::string& kernel :
         wanted_kernels(listed, is_baseline ? "" : bench_.options.kernel)) {
      const GemmOptions options{.workspace = bench_.workspace, .kernel = kernel};
      check(cudaMemsetAsync(c.data(), 0xFF, c.size() * sizeof(T), bench_.stream));
      multiply(0, c, options);
      if (!(relative_error(bench_.stream, record_of(c), record_of(expected)) <
            tolerance_of(record_of(c).type))) {
        throw std::runtime_error((kernel + " is wrong on ").append(label));
      }
      add_graph(bench_.summary,
                {.shape = label,
                 .kernel = is_baseline ? "forward " + kernel : kernel,
                 .is_baseline = is_baseline,
                 .flop = shape_.flop()},
                bench_.stream, static_cast<int>(copies_.size()),
                [=](int copy) { multiply(copy, c, options); });
    }
    return c;
  }

  Bench& bench_;
  Shape shape_;
  int groups_;
  std::size_t cold_bytes_;
  std::vector<std::int64_t> offsets_;
  Kokkos::View<std::int64_t*> device_offsets_;
  std::vector<Workload> copies_;
  RowMajor<float> a_;
  RowMajor<float> b_;
  RowMajor<float> gradient_;  // of C
};

}  // namespace

void add_scalar_types(Bench& bench, const Shape& shape, const TypedProducts& wanted) {
  if (wanted.types.empty() || wanted.orders.empty())
    throw std::invalid_argument("--order, --transposed and --groups need a --type and an order");
  const Products products(bench, shape, wanted.groups);
  for (const std::string& type : wanted.types) {
    const auto add = type == "bf16"  ? &Products::add<bfloat16>
                     : type == "f16" ? &Products::add<float16>
                     : type == "f32" ? &Products::add<float>
                     : type == "f64" ? &Products::add<double>
                                     : nullptr;
    if (add == nullptr)
      throw std::invalid_argument("--type holds '" + type + "', but takes bf16, f16, f32 and f64");
    for (const std::string& order : wanted.orders)
      (products.*add)(type, order, wanted.has_transposed);
  }
}

}  // namespace MXKernels::perf
