// What another format of A, or a rotation, costs: its time over that of the product with --a_format
// and --hadamard, on the same B.
#include <iomanip>
#include <iostream>
#include <stdexcept>

#include "common/workload.hpp"
#include "paired_timing.hpp"

namespace MXKernels::perf {
namespace {

using detail::Format;

constexpr Format formats[] = {Format::mxfp4,      Format::mxint8, Format::mxfp6,
                              Format::mxfp6_e3m2, Format::mxfp8,  Format::mxfp8_e5m2};
constexpr int rotations[] = {32, 64, 128};
constexpr int column_width = 15;

void check_last_row(Workload workload, const std::string& name) {
  const std::pair last(workload.c.extent(0) - 1, workload.c.extent(0));
  workload.a = Kokkos::subview(workload.a, last, Kokkos::ALL);
  workload.c = Kokkos::subview(workload.c, last, Kokkos::ALL);
  workload.check_result(name);
}

void print_costs(const Shape& shape, const Options& options) {
  const GemmOptions call{.workspace = Workspace(Exec{})};
  const Workload plain(shape, options);
  const auto print_cost = [&](Format format, int hadamard) {
    Workload other = plain;
    other.quantized_a = any_matrix(format, 0, 0, {});
    other.quantization.hadamard = hadamard;
    const double cost = median_time_ratio([&] { other.multiply(Exec{}, call); },
                                          [&] { plain.multiply(Exec{}, call); });
    check_last_row(other, detail::element_format(format).name);
    std::cout << std::setw(column_width) << cost;
  };
  std::cout << std::setw(column_width) << shape.name();
  for (const Format format : formats) print_cost(format, options.hadamard);
  for (const int size : rotations) print_cost(options.a_format, size);
  std::cout << '\n';
}

int print_table(const Options& options) {
  if (options.a != KindOfA::quantized) throw std::invalid_argument("this takes only --a=quantized");
  const Kokkos::ScopeGuard kokkos;
  std::cout << std::fixed << std::setprecision(3) << std::setw(column_width) << "shape";
  for (const Format format : formats)
    std::cout << std::setw(column_width) << detail::element_format(format).name;
  for (const int size : rotations)
    std::cout << std::setw(column_width) << "hadamard " + std::to_string(size);
  std::cout << '\n';
  for (const Shape& shape : options.shapes) print_costs(shape, options);
  return 0;
}

}  // namespace
}  // namespace MXKernels::perf

int main(int argc, char** argv) {
  namespace perf = MXKernels::perf;
  return perf::run_main(argc, argv, {.layout = perf::native_layout}, perf::print_table);
}
