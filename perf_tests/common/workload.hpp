// Random operands on the default execution space, and the check that comes before any timing.
#pragma once

#include <MXKernels.hpp>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "options.hpp"

namespace MXKernels::perf {

using Exec = Kokkos::DefaultExecutionSpace;
template <class Scalar>
using RowMajor = Kokkos::View<Scalar**, Kokkos::LayoutRight, Exec::memory_space>;

// The alternatives are in the order of detail::Format.
using AnyMatrix = std::variant<Matrix<mxfp4>, Matrix<mxfp6>, Matrix<mxfp6_e3m2>, Matrix<mxfp8>,
                               Matrix<mxfp8_e5m2>, Matrix<mxint8>>;

// Allocates a matrix of zeros.
AnyMatrix any_matrix(detail::Format format, std::int64_t rows, std::int64_t cols, Layout layout);

RowMajor<bfloat16> random_normal(std::int64_t rows, std::int64_t cols, std::uint64_t seed);

template <class From, class To>
void convert(const RowMajor<From>& from, const RowMajor<To>& to) {
  const auto host_from = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, from);
  const auto host_to = Kokkos::create_mirror_view(to);
  for (std::size_t i = 0; i < from.size(); ++i) host_to.data()[i] = To(host_from.data()[i]);
  Kokkos::deep_copy(to, host_to);
}

// The names that the --kernel option asks for. Throws if there is none.
std::vector<std::string> wanted_kernels(const std::vector<KernelInfo>& listed,
                                        const std::string& wanted);

struct Workload {
  Workload(const Shape& shape, const Options& options);

  // Enqueues C = A * B^T. An empty name leaves the choice of kernel to the library.
  void multiply(const Exec& exec, const GemmOptions& options) const;

  // Those that the --kernel option asks for. Throws if there is none.
  std::vector<std::string> kernels(const std::string& wanted, const Workspace& workspace) const;

  // Fills C with NaN, multiplies, and calls check_result.
  void check(const Exec& exec, const GemmOptions& options) const;

  // The same, but it prints the fault, so that one wrong kernel does not cost the others' times.
  bool passes_check(const Exec& exec, const GemmOptions& options) const;

  // Throws unless all of C is written, and 32 rows spread over it agree with `reference`.
  void check_result(const std::string& kernel) const;

  // The values that are multiplied, for a peer that takes plain numbers.
  RowMajor<float> values_of_a() const;
  RowMajor<float> values_of_b() const;

  // For a benchmark that takes no other B. Throws if B has another format.
  const Matrix<mxfp4>& mxfp4_b() const;

  Shape shape() const;

  KindOfA kind;
  Quantization quantization;
  RowMajor<bfloat16> a;
  AnyMatrix quantized_a;
  AnyMatrix b;
  RowMajor<bfloat16> c;
};

// Calls `function` with `view` as an A that gemm quantises like the workload's.
template <class View, class Function>
auto with_quantized(const Workload& workload, const View& view, const Function& function) {
  return std::visit(
      [&]<class Quantized>(const Quantized& /*matrix*/) {
        return function(quantized<typename Quantized::format>(view, workload.quantization));
      },
      workload.quantized_a);
}

// Calls `function` with A as gemm takes it.
template <class Function>
auto with_a(const Workload& workload, const Function& function) {
  if (workload.kind == KindOfA::quantized) return with_quantized(workload, workload.a, function);
  if (workload.kind == KindOfA::prequantized) return std::visit(function, workload.quantized_a);
  return function(workload.a);
}

}  // namespace MXKernels::perf
