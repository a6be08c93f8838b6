// The speed of a weight-only product by transposed(B), over that of the forward product with the
// same N x K weights and the same type. With groups, each has M rows and an equal share of N.
#include "paired_timing.hpp"
#include "weight_only_product.hpp"

namespace MXKernels::perf {
namespace {

constexpr std::int64_t experts = 4;

template <class T>
void add_speeds(Ratios& speeds, const std::string& type, const Workload& workload) {
  const Shape shape = workload.shape();
  const Matrix<mxfp4>& b = workload.mxfp4_b();
  for (const std::int64_t groups : {std::int64_t{1}, experts}) {
    const std::int64_t n = shape.n / groups;
    const WeightOnlyProduct<T, Matrix<mxfp4>> forward(workload.a, b, n, groups);
    const WeightOnlyProduct<T, decltype(transposed(b))> backward(random_normal(shape.m, n, 3),
                                                                 transposed(b), shape.k, groups);
    speeds.emplace_back(groups > 1 ? "grouped" : type, median_time_ratio(forward, backward));
  }
}

Ratios measure_speeds(const Shape& shape, const Options& options) {
  if (shape.n % experts != 0) throw std::invalid_argument("N must be a multiple of 4");
  const Workload workload(shape, options);
  Ratios speeds;
  add_speeds<bfloat16>(speeds, "bfloat16", workload);
  add_speeds<float16>(speeds, "float16", workload);
  add_speeds<float>(speeds, "float", workload);
  add_speeds<double>(speeds, "double", workload);
  return speeds;
}

}  // namespace
}  // namespace MXKernels::perf

int main(int argc, char** argv) {
  namespace perf = MXKernels::perf;
  const perf::Options defaults{.shapes = {{64, 7168, 2048}, {1024, 2048, 2048}, {65536, 128, 128}},
                               .a = perf::KindOfA::weight_only,
                               .layout = perf::native_layout};
  return perf::print_ratios(argc, argv, defaults, perf::measure_speeds);
}
