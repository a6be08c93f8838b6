// Random operands on the default execution space, and the check that comes before any timing.
#pragma once

#include <MXKernels.hpp>
#include <memory>
#include <string>
#include <vector>

#include "options.hpp"

namespace MXKernels::perf {

using Exec = Kokkos::DefaultExecutionSpace;
template <class Scalar>
using RowMajor = Kokkos::View<Scalar**, Kokkos::LayoutRight, Exec::memory_space>;

RowMajor<bfloat16> random_normal(std::int64_t rows, std::int64_t cols, std::uint64_t seed);

template <class From, class To>
void convert(const RowMajor<From>& from, const RowMajor<To>& to) {
  const auto host_from = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, from);
  const auto host_to = Kokkos::create_mirror_view(to);
  for (std::size_t i = 0; i < from.size(); ++i) host_to.data()[i] = To(host_from.data()[i]);
  Kokkos::deep_copy(to, host_to);
}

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

  KindOfA kind;
  RowMajor<bfloat16> a;
  Matrix<mxfp4> quantized_a;
  Matrix<mxfp4> b;
  RowMajor<bfloat16> c;
};

// Calls `function` with A as gemm takes it.
template <class Function>
auto with_a(const Workload& workload, const Function& function) {
  if (workload.kind == KindOfA::quantized) return function(quantized<mxfp4>(workload.a));
  if (workload.kind == KindOfA::prequantized) return function(workload.quantized_a);
  return function(workload.a);
}

}  // namespace MXKernels::perf
