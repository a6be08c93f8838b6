// What other operands cost: a product's time over that of the one that the options describe. For a
// quantised A they are its formats and rotations, and for a weight-only A its types and B's
// formats.
#include <span>
#include <stdexcept>

#include "paired_timing.hpp"
#include "weight_only_product.hpp"

namespace MXKernels::perf {
namespace {

using detail::Format;

constexpr Format formats[] = {Format::mxfp4,      Format::mxint8, Format::mxfp6,
                              Format::mxfp6_e3m2, Format::mxfp8,  Format::mxfp8_e5m2};
constexpr int rotations[] = {32, 64, 128};

void check_last_row(Workload workload, const std::string& name) {
  const std::pair last(workload.c.extent(0) - 1, workload.c.extent(0));
  workload.a = Kokkos::subview(workload.a, last, Kokkos::ALL);
  workload.c = Kokkos::subview(workload.c, last, Kokkos::ALL);
  workload.check_result(name);
}

Ratios quantized_costs(const Shape& shape, const Options& options) {
  const GemmOptions call{.workspace = Workspace(Exec{})};
  const Workload plain(shape, options);
  const auto cost_of = [&](Format format, int hadamard) {
    Workload other = plain;
    other.quantized_a = any_matrix(format, 0, 0, {});
    other.quantization.hadamard = hadamard;
    const double cost = median_time_ratio([&] { other.multiply(Exec{}, call); },
                                          [&] { plain.multiply(Exec{}, call); });
    check_last_row(other, detail::element_format(format).name);
    return cost;
  };
  Ratios costs;
  for (const Format format : formats) {
    costs.emplace_back(detail::element_format(format).name, cost_of(format, options.hadamard));
  }
  for (const int size : rotations) {
    costs.emplace_back("hadamard " + std::to_string(size), cost_of(options.a_format, size));
  }
  return costs;
}

Ratios weight_only_costs(const Shape& shape, Options options) {
  const GemmOptions call{.workspace = Workspace(Exec{})};
  const Workload plain(shape, options);
  const auto cost_of = [&](const auto& multiply) {
    return median_time_ratio(multiply, [&] { plain.multiply(Exec{}, call); });
  };
  const auto cost_of_type = [&]<class T>(detail::Tag<T>) {
    return cost_of(WeightOnlyProduct<T, Matrix<mxfp4>>(plain.a, plain.mxfp4_b(), shape.n));
  };
  Ratios costs = {{"float16", cost_of_type(detail::Tag<float16>{})},
                  {"float", cost_of_type(detail::Tag<float>{})},
                  {"double", cost_of_type(detail::Tag<double>{})}};
  for (const Format format : std::span(formats).subspan(1)) {
    options.b_format = format;
    const Workload other(shape, options);
    const std::string name = detail::element_format(format).name;
    costs.emplace_back("B " + name, cost_of([&] { other.multiply(Exec{}, call); }));
    check_last_row(other, name);
  }
  return costs;
}

Ratios measure_costs(const Shape& shape, const Options& options) {
  if (options.a == KindOfA::prequantized) {
    throw std::invalid_argument("this takes --a=quantized or --a=weight_only");
  }
  return options.a == KindOfA::quantized ? quantized_costs(shape, options)
                                         : weight_only_costs(shape, options);
}

}  // namespace
}  // namespace MXKernels::perf

int main(int argc, char** argv) {
  namespace perf = MXKernels::perf;
  return perf::print_ratios(argc, argv, {.layout = perf::native_layout}, perf::measure_costs);
}
