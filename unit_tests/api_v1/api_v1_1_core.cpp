// A program written against release 1.1, which uses every name that it added to MXKernels.hpp. It
// must build and pass with every later release. Never edit it: give new names a new file.
#include <MXKernels.hpp>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <type_traits>

static_assert(MXKERNELS_VERSION >= 10100);

namespace mx = MXKernels;

namespace {

using Exec = Kokkos::DefaultExecutionSpace;
template <class T>
using View = Kokkos::View<T**, Kokkos::LayoutRight>;
using Vector = Kokkos::View<float*>;
using Matrix = mx::Matrix<mx::mxfp4>;

#define REQUIRE(...) require(__VA_ARGS__, __LINE__)

void require(bool holds, int line) {
  if (holds) return;
  std::printf("line %d does not hold\n", line);
  std::exit(1);
}

bool is_near(double value, double expected) {
  return std::abs(value - expected) <= 1e-4 * std::abs(expected);
}

template <class T = float>
View<T> filled(int rows, int cols, float value) {
  const View<T> view("view", rows, cols);
  Kokkos::deep_copy(view, static_cast<T>(value));
  return view;
}

Vector filled_vector(int size, float value) {
  const Vector vector("vector", size);
  Kokkos::deep_copy(vector, value);
  return vector;
}

template <class AnyView>
auto first_of(const AnyView& view) {
  Kokkos::fence();
  return *Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, view).data();
}

template <class Format = mx::mxfp4>
mx::Matrix<Format> matrix_of(int rows, int cols, float value,
                             const mx::Quantization& quantization = {}) {
  const mx::Matrix<Format> matrix(Exec{}, "matrix", rows, cols);
  const View<float> values = filled(rows, cols, value);
  mx::quantize(Exec{}, values, matrix, quantization);
  Kokkos::fence();
  return matrix;
}

void storage() {
  static_assert(sizeof(mx::float16) == 2 && std::is_trivially_copyable_v<mx::float16>);
  const float three = mx::float16::from_bits(0x4200);
  REQUIRE(three == 3 && mx::float16(3.F).bits == 0x4200);
  REQUIRE(static_cast<float>(mx::e8m0{129}) == 4);
}

// `code` and `scale` are those of a block of ones, and `code` fills a byte of the stream.
template <class Format>
void format(const Exec& exec, int bytes, int code, int scale) {
  using Element = typename Format::element_type;
  static_assert(sizeof(Element) == 1 && std::is_same_v<typename Format::scale_type, mx::e8m0>);
  REQUIRE(Format::block_size == 32 && Format::bytes_per_block == bytes);
  const mx::Matrix<Format> ones = matrix_of<Format>(4, 32, 1);
  REQUIRE(first_of(ones.elements()) == Element{.bits = static_cast<std::uint8_t>(code)});
  REQUIRE(first_of(ones.scales()).bits == scale);
  REQUIRE(mx::create_mirror_and_copy(Kokkos::HostSpace{}, ones)(3, 31) == 1);

  const View<mx::float16> a = filled<mx::float16>(2, 32, 3);
  const View<mx::float16> c("C", 2, 4);
  const Matrix twos = matrix_of(4, 32, 2);
  const mx::Matrix<Format> packed = mx::pack(exec, ones);
  mx::gemm(exec, mx::quantized<Format>(a), twos, c);
  mx::gemm(exec, a, packed, c, {.beta = 1});
  REQUIRE(first_of(c) == 288);
}

void rotation(const Exec& exec) {
  const mx::Quantization rotated{.rule = mx::ScaleRule::floor, .hadamard = 64};
  const Matrix b = matrix_of(4, 64, 1, rotated);
  const View<float> a = filled(2, 64, 2);
  const View<float> c("C", 2, 4);
  mx::gemm(exec, mx::quantized<mx::mxfp8>(a, {.hadamard = 64}), b, c);
  REQUIRE(first_of(c) == 128);

  const View<double> turned("turned", 2, 64);
  mx::hadamard(exec, a, turned, rotated.hadamard);
  REQUIRE(first_of(turned) == 16);
  try {
    mx::hadamard(exec, a, turned, 128);
    REQUIRE(false);
  } catch (const std::invalid_argument&) {
    REQUIRE(first_of(turned) == 16);
  }
}

void products(const Exec& exec) {
  const Matrix b = matrix_of(4, 32, 2);
  const View<double> gradient = filled<double>(2, 4, 3);
  const View<double> back("back", 2, 32);
  mx::gemm(exec, gradient, mx::transposed(b), back);
  REQUIRE(first_of(back) == 24);
  REQUIRE(!mx::gemm_kernels(exec, gradient, mx::transposed(b), back).empty());

  const Kokkos::View<int*> offsets("offsets", 3);
  Kokkos::deep_copy(Kokkos::subview(offsets, 2), 2);
  const View<double> half = filled<double>(2, 2, 3);
  mx::grouped_gemm(exec, half, mx::transposed(mx::ConstMatrix<mx::mxfp4>(b)), back, offsets);
  REQUIRE(first_of(back) == 12);

  const View<float> a = filled(2, 32, 1);
  const mx::Workspace workspace(exec);
  for (const auto accumulation : {mx::Accumulation::fp32, mx::Accumulation::fast}) {
    mx::gemm(exec, mx::quantized<mx::mxfp4>(a), b, half,
             {.activation = mx::Activation::swiglu,
              .swiglu_limit = 20,
              .accumulation = accumulation,
              .workspace = workspace});
    REQUIRE(is_near(first_of(half), 400));
  }
}

void layer(const Exec& exec) {
  const Matrix up = matrix_of(2 * 64, 32, 1);
  const Matrix down = matrix_of(2 * 8, 32, .5F);
  const View<float> x = filled(3, 32, 1);
  const View<int> experts = filled<int>(3, 2, 1);
  const View<float> weights = filled(3, 2, .25F);
  const View<float> y("y", 3, 8);
  const mx::ExpertLayerOptions options{.up_bias = filled_vector(2 * 64, 4),
                                       .down_bias = filled_vector(2 * 8, 2),
                                       .activation = mx::Activation::swiglu,
                                       .swiglu_limit = 32,
                                       .accumulation = mx::Accumulation::fp32,
                                       .workspace = mx::Workspace(exec)};
  mx::expert_layer(exec, x, experts, weights, up, down, y, options);
  REQUIRE(is_near(first_of(y), 8193));

  const View<std::int64_t> dropped = filled<std::int64_t>(3, 2, -1);
  mx::expert_layer(exec, mx::quantized<mx::mxfp8>(x), dropped, weights, up, down, y, options);
  REQUIRE(first_of(y) == 0);
}

using Policy = Kokkos::TeamPolicy<Exec>;

struct ThereAndBack {
  mx::ConstMatrix<mx::mxfp4> b;
  Vector x;
  Vector y;

  KOKKOS_FUNCTION void operator()(const Policy::member_type& team) const {
    mx::team_gemv(team, b, x, y);
    mx::team_gemv(team, mx::transposed(b), y, x);
    Kokkos::single(Kokkos::PerTeam(team), [&] { y(0) += b(3, 31); });
  }
};

void in_a_kernel(const Exec& exec) {
  const ThereAndBack kernel{matrix_of(4, 32, 2), filled_vector(32, 1), filled_vector(4, 0)};
  Kokkos::parallel_for(Policy(exec, 1, Kokkos::AUTO), kernel);
  REQUIRE(first_of(kernel.y) == 66 && first_of(kernel.x) == 512);
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Exec exec;
  storage();
  format<mx::mxfp6>(exec, 24, 0x18, 125);
  format<mx::mxfp6_e3m2>(exec, 24, 0x1C, 123);
  format<mx::mxfp8>(exec, 32, 0x78, 119);
  format<mx::mxfp8_e5m2>(exec, 32, 0x78, 112);
  format<mx::mxint8>(exec, 32, 0x40, 127);
  rotation(exec);
  products(exec);
  layer(exec);
  in_a_kernel(exec);
  std::printf("holds\n");
}
