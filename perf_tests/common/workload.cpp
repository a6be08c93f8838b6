#include "workload.hpp"

#include <Kokkos_Random.hpp>
#include <algorithm>
#include <cmath>
#include <iostream>
#include <limits>
#include <random>
#include <sstream>
#include <stdexcept>

namespace MXKernels::perf {
namespace {

using Host = Kokkos::DefaultHostExecutionSpace;

AnyMatrix quantize_as(const RowMajor<bfloat16>& values, detail::Format format,
                      const Quantization& quantization, Layout layout) {
  AnyMatrix matrix = any_matrix(format, static_cast<std::int64_t>(values.extent(0)),
                                static_cast<std::int64_t>(values.extent(1)), layout);
  std::visit([&](const auto& to) { quantize(Exec{}, values, to, quantization); }, matrix);
  Kokkos::fence();
  return matrix;
}

RowMajor<float> values_of(const AnyMatrix& matrix) {
  return std::visit(
      [](const auto& from) {
        RowMajor<float> values("values", from.rows(), from.cols());
        dequantize(Exec{}, from, values);
        Kokkos::fence();
        return values;
      },
      matrix);
}

template <class Function>
auto with_operands(const Workload& workload, const Function& function) {
  return with_a(workload, [&](const auto& a) {
    return std::visit([&](const auto& b) { return function(a, b); }, workload.b);
  });
}

struct FillNormal {
  RowMajor<bfloat16> values;
  RowMajor<float> column_gains;  // one row
  Kokkos::Random_XorShift64_Pool<Exec> pool;
  static constexpr std::int64_t run = 256;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    auto random = pool.get_state();
    const auto end = detail::smaller((item + 1) * run, static_cast<std::int64_t>(values.size()));
    for (std::int64_t i = item * run; i < end; ++i) {
      const float gain = column_gains(0, i % values.extent(1));
      values.data()[i] = bfloat16(gain * static_cast<float>(random.normal()));
    }
    pool.free_state(random);
  }
};

// A language model's features differ in size, and a few are far larger than the rest.
RowMajor<float> column_gains(Data data, std::int64_t cols) {
  const RowMajor<float> gains("gains", 1, cols);
  const auto on_host = Kokkos::create_mirror_view(gains);
  std::mt19937 random(cols);
  std::normal_distribution<float> normal;
  for (std::int64_t j = 0; j < cols; ++j) {
    const float outlier = j % 256 == 77 ? 30 : 1;
    on_host(0, j) = data == Data::model ? outlier * std::exp(normal(random) / 2) : 1;
  }
  Kokkos::deep_copy(gains, on_host);
  return gains;
}

RowMajor<bfloat16> random_values(Data data, std::int64_t rows, std::int64_t cols,
                                 std::uint64_t seed) {
  const RowMajor<bfloat16> values("values", rows, cols);
  const std::int64_t items = detail::ceil_div(rows * cols, FillNormal::run);
  Kokkos::parallel_for(
      Kokkos::RangePolicy<Exec, Kokkos::IndexType<std::int64_t>>(0, items),
      FillNormal{values, column_gains(data, cols), Kokkos::Random_XorShift64_Pool<Exec>(seed)});
  Kokkos::fence();
  return values;
}

}  // namespace

AnyMatrix any_matrix(detail::Format format, std::int64_t rows, std::int64_t cols, Layout layout) {
  return detail::with_format(format, [&]<detail::Format F>(detail::FormatConstant<F>) {
    using Quantized = std::variant_alternative_t<static_cast<std::size_t>(F), AnyMatrix>;
    static_assert(detail::format_of<typename Quantized::format> == F);
    return AnyMatrix(Quantized(Exec{}, "matrix", rows, cols, layout));
  });
}

RowMajor<bfloat16> random_normal(std::int64_t rows, std::int64_t cols, std::uint64_t seed) {
  return random_values(Data::gaussian, rows, cols, seed);
}

std::vector<std::string> wanted_kernels(const std::vector<KernelInfo>& listed,
                                        const std::string& wanted) {
  std::vector<std::string> names;
  std::string all_names;
  for (const auto& [name, workspace_bytes] : listed) {
    const bool is_tuned = name != "portable" && name != "reference";
    if (wanted == "all" ? names.empty() || is_tuned
                        : names.empty() && name.find(wanted) != std::string::npos) {
      names.push_back(name);
    }
    all_names += " " + name;
  }
  if (names.empty()) {
    throw std::invalid_argument("no kernel's name holds '" + wanted +
                                "'; these can run:" + all_names);
  }
  return names;
}

Workload::Workload(const Shape& shape, const Options& options)
    : kind(options.a),
      quantization{.hadamard = options.hadamard},
      a(random_values(options.data, shape.m, shape.k, 1)),
      quantized_a(quantize_as(a, options.a_format, quantization, {})),
      b(quantize_as(random_normal(shape.n, shape.k, 2), options.b_format, quantization,
                    options.layout)),
      c("C", shape.m, shape.n) {}

void Workload::multiply(const Exec& exec, const GemmOptions& options) const {
  with_operands(*this,
                [&](const auto& left, const auto& right) { gemm(exec, left, right, c, options); });
}

std::vector<std::string> Workload::kernels(const std::string& wanted,
                                           const Workspace& workspace) const {
  const std::vector<KernelInfo> listed =
      with_operands(*this, [&](const auto& left, const auto& right) {
        return gemm_kernels(Exec{}, left, right, c, {.workspace = workspace});
      });
  return wanted_kernels(listed, wanted);
}

void Workload::check(const Exec& exec, const GemmOptions& options) const {
  Kokkos::deep_copy(c, bfloat16(std::numeric_limits<float>::quiet_NaN()));
  multiply(exec, options);
  exec.fence();
  check_result(options.kernel);
}

bool Workload::passes_check(const Exec& exec, const GemmOptions& options) const {
  try {
    check(exec, options);
    return true;
  } catch (const std::runtime_error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return false;
  }
}

void Workload::check_result(const std::string& kernel) const {
  const auto host_a = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, a);
  const auto host_c = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, c);
  const Shape size = shape();
  const auto refuse = [&](const auto&... reason) {
    std::ostringstream message;
    message << kernel << " is wrong on " << size.name();
    ((message << ": ") << ... << reason);
    throw std::runtime_error(message.str());
  };
  const auto is_nan = [](float value) { return std::isnan(value); };
  if (std::any_of(host_c.data(), host_c.data() + host_c.size(), is_nan)) refuse("C holds NaN");

  const std::size_t samples = std::min<std::size_t>(a.extent(0), 32);
  const auto row_of = [&](std::size_t i) {
    return i == 0 ? 0 : i * (a.extent(0) - 1) / (samples - 1);
  };
  const Kokkos::View<bfloat16**, Kokkos::LayoutRight, Host> rows("rows", samples, size.k);
  for (std::size_t i = 0; i < samples; ++i) {
    std::copy_n(&host_a(row_of(i), 0), size.k, &rows(i, 0));
  }
  const Kokkos::View<double**, Host> expected("expected", samples, size.n);
  const auto multiply_rows = [&](const auto& right) {
    const auto host_b = create_mirror_and_copy(Kokkos::HostSpace{}, right);
    const auto by_b = [&](const auto& left) {
      gemm(Host{}, left, host_b, expected, {.kernel = "reference"});
    };
    if (kind == KindOfA::weight_only) return by_b(rows);
    with_quantized(*this, rows, by_b);
  };
  std::visit(multiply_rows, b);

  for (std::size_t i = 0; i < samples; ++i) {
    // The rounding to bfloat16, and ample room for fp32 sums of this row times weights near 1.
    double slack = 0;
    for (std::int64_t j = 0; j < size.k; ++j) slack += std::abs(float{rows(i, j)}) * 0x1p-20;
    for (std::int64_t j = 0; j < size.n; ++j) {
      const double got = host_c(row_of(i), j);
      if (std::abs(got - expected(i, j)) > 0x1p-8 * std::abs(expected(i, j)) + slack) {
        refuse("C(", row_of(i), ", ", j, ") is ", got, ", not ", expected(i, j));
      }
    }
  }
}

const Matrix<mxfp4>& Workload::mxfp4_b() const {
  if (const auto* matrix = std::get_if<Matrix<mxfp4>>(&b)) return *matrix;
  throw std::invalid_argument("this benchmark takes only --b_format=mxfp4");
}

Shape Workload::shape() const {
  const auto rows = [](const auto& matrix) { return matrix.rows(); };
  return {.m = std::visit(rows, quantized_a),
          .n = std::visit(rows, b),
          .k = static_cast<std::int64_t>(a.extent(1))};
}

RowMajor<float> Workload::values_of_a() const {
  if (kind != KindOfA::weight_only) return values_of(quantized_a);
  const RowMajor<float> values("values", a.extent(0), a.extent(1));
  convert(a, values);
  return values;
}

RowMajor<float> Workload::values_of_b() const { return values_of(b); }

}  // namespace MXKernels::perf
