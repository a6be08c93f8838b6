// A program written against release 1, which uses every public name of MXKernels.hpp. It must build
// and pass with every later release. Never edit it: give new names a new file.
#include <MXKernels.hpp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace mx = MXKernels;

namespace {

using Exec = Kokkos::DefaultExecutionSpace;
using Space = Exec::memory_space;
using Floats = Kokkos::View<float**, Kokkos::LayoutRight, Space>;
using Matrix = mx::Matrix<mx::mxfp4, Space>;

#define REQUIRE(...) require(__VA_ARGS__, __LINE__)

void require(bool holds, int line) {
  if (holds) return;
  std::printf("line %d does not hold\n", line);
  std::exit(1);
}

Floats filled(int rows, int cols, float value) {
  const Floats view("view", rows, cols);
  Kokkos::deep_copy(view, value);
  return view;
}

template <class View>
auto first_of(const View& view) {
  Kokkos::fence();
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, view)(0, 0);
}

template <class Format, class MemorySpace>
std::int64_t elements_in(const mx::Matrix<Format, MemorySpace>& matrix) {
  return matrix.rows() * matrix.cols();
}

// A caller's own function, with the name of one of the library's helpers.
template <class T>
int owner_of(const T& /*value*/) {
  return 1;
}

void storage() {
  static_assert(sizeof(mx::bfloat16) == 2 && sizeof(mx::fp4x2) == 1 && sizeof(mx::e8m0) == 1);
  static_assert(std::is_trivially_copyable_v<mx::bfloat16> &&
                std::is_trivially_copyable_v<mx::fp4x2> && std::is_trivially_copyable_v<mx::e8m0>);
  static_assert(mx::mxfp4::block_size == 32 && mx::mxfp4::bytes_per_block == 16);
  static_assert(std::is_same_v<mx::mxfp4::element_type, mx::fp4x2> &&
                std::is_same_v<mx::mxfp4::scale_type, mx::e8m0>);
  const float three = mx::bfloat16::from_bits(0x4040);
  REQUIRE(three == 3 && mx::bfloat16(3.F).bits == 0x4040);
  REQUIRE(mx::fp4x2{0x71} == mx::fp4x2{.bits = 0x71} && mx::e8m0{127} != mx::e8m0{.bits = 128});
}

void matrices(const Exec& exec) {
  static_assert(std::is_same_v<mx::Matrix<mx::mxfp4>, Matrix> &&
                std::is_same_v<Matrix::format, mx::mxfp4> &&
                std::is_same_v<Matrix::memory_space, Space>);
  const Matrix allocated(exec, "W", 32, 64);
  const Matrix::elements_type elements = allocated.elements();
  const Matrix::scales_type scales = allocated.scales();
  const Matrix wrapped(elements, scales, 32, 64);
  const mx::ConstMatrix<mx::mxfp4, Space> constant = wrapped;
  REQUIRE(elements_in(wrapped) == 2048 && Matrix().rows() == 0);
  REQUIRE(constant.layout() ==
          mx::Layout{mx::ElementLayout::row_major, mx::ScaleLayout::row_major});

  REQUIRE(owner_of(wrapped) + owner_of(mx::quantized<mx::mxfp4>(Floats())) == 2);
  REQUIRE(mx::slice(constant, Kokkos::make_pair(2, 5)).rows() == 3);

  const Floats values = filled(32, 64, 6.5F);
  for (const auto& [rule, scale] : {std::pair(mx::ScaleRule::floor, 127),
                                    {mx::ScaleRule::even, 127},
                                    {mx::ScaleRule::ratio_ceil, 128},
                                    {mx::ScaleRule::ceil, 128}}) {
    mx::quantize(exec, values, wrapped, rule);
    REQUIRE(first_of(scales).bits == scale);
  }
  mx::quantize(exec, values, wrapped);
  REQUIRE(first_of(elements).bits == 0x77);

  const mx::Layout aiter{.elements = mx::ElementLayout::aiter, .scales = mx::ScaleLayout::aiter};
  const Matrix shuffled(exec, "shuffled", 32, 64, aiter);
  mx::repack(exec, constant, shuffled);
  const Matrix packed = mx::pack(
      exec, mx::ConstMatrix<mx::mxfp4>(shuffled.elements(), shuffled.scales(), 32, 64, aiter));
  REQUIRE(packed.layout().elements == mx::ElementLayout::native &&
          packed.layout().scales == mx::ScaleLayout::native);

  const mx::Matrix<mx::mxfp4, Kokkos::HostSpace> mirror =
      mx::create_mirror_and_copy(Kokkos::HostSpace{}, packed);
  mx::deep_copy(packed, mirror);
  mx::deep_copy(exec, packed, mirror);
  const Matrix both(exec, "both", 64, 64);
  mx::interleave(exec, packed, constant, both);
  const Matrix part = mx::slice(mx::slice(both, Kokkos::ALL, {32, 64}), std::pair(1, 3));
  const Floats back("back", 2, 32);
  mx::dequantize(exec, part, back);
  REQUIRE(first_of(back) == 6);
}

void products(const Exec& exec) {
  const Floats a = filled(2, 32, 1);
  const Floats c("C", 2, 4);
  const Matrix b(exec, "B", 4, 32);
  const Matrix quantized_a(exec, "A", 2, 32);
  mx::quantize(exec, a, quantized_a);
  const Floats weights = filled(4, 32, 2);
  mx::quantize(exec, weights, b);
  const mx::Workspace workspace(exec);
  REQUIRE(mx::Workspace(exec, 1024).bytes() == 1024 && mx::Workspace().bytes() == 0);

  mx::gemm(exec, mx::quantized<mx::mxfp4>(a), b, c);
  mx::gemm(exec, mx::quantized<mx::mxfp4>(a, mx::ScaleRule::floor), b, c, {.beta = 1});
  mx::gemm(exec, quantized_a, b, c, {.beta = 1, .workspace = workspace});
  const Kokkos::View<float*, Space> bias("bias", 4);
  Kokkos::deep_copy(bias, 8);
  mx::GemmOptions options{.alpha = .5F,
                          .beta = 1,
                          .bias = bias,
                          .activation = mx::Activation::none,
                          .workspace = workspace,
                          .kernel = "portable"};
  mx::gemm(exec, a, b, c, options);
  REQUIRE(first_of(c) == 232);
  const std::vector<mx::KernelInfo> kernels = mx::gemm_kernels(exec, a, b, c, options);
  REQUIRE(kernels.front().name == std::string("portable") && kernels.front().workspace_bytes == 0);

  const Floats half("half", 2, 2);
  for (const auto& [activation, result] : {std::pair(mx::Activation::relu, 64),
                                           {mx::Activation::gelu, 64},
                                           {mx::Activation::silu, 64},
                                           {mx::Activation::tanh, 1},
                                           {mx::Activation::sigmoid, 1},
                                           {mx::Activation::swiglu, 4096},
                                           {mx::Activation::swiglu_gpt_oss, 56}}) {
    const bool is_gated =
        activation == mx::Activation::swiglu || activation == mx::Activation::swiglu_gpt_oss;
    mx::gemm(exec, a, b, is_gated ? half : c, {.activation = activation});
    REQUIRE(mx::bfloat16(first_of(is_gated ? half : c)) == static_cast<float>(result));
  }

  const Kokkos::View<int*, Space> offsets("offsets", 3);
  Kokkos::deep_copy(Kokkos::subview(offsets, 2), 2);
  mx::grouped_gemm(exec, a, b, half, offsets);
  options.bias = {};
  options.kernel = mx::grouped_gemm_kernels(exec, a, b, half, offsets).front().name;
  mx::grouped_gemm(exec, a, b, half, offsets, options);
  REQUIRE(first_of(half) == 96);

  const Kokkos::View<std::int64_t*, Space> wide_offsets("offsets", 2);
  Kokkos::deep_copy(Kokkos::subview(wide_offsets, 1), 2);
  const Kokkos::View<mx::bfloat16**, Space> narrow("A", 2, 32);
  Kokkos::deep_copy(narrow, mx::bfloat16(3.F));
  const Kokkos::View<double***, Space> batch("C", 2, 2, 4);
  mx::grouped_gemm(exec, narrow, b, Kokkos::subview(batch, Kokkos::ALL, 0, Kokkos::ALL),
                   wide_offsets);
  Kokkos::fence();
  REQUIRE(Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, batch)(1, 0, 3) == 192);

  const auto host_b = mx::create_mirror_and_copy(Kokkos::HostSpace{}, b);
  const Kokkos::View<double**, Kokkos::HostSpace> square("square", 4, 4);
  mx::gemm(Kokkos::DefaultHostExecutionSpace{}, host_b, host_b, square, {.kernel = "reference"});
  REQUIRE(first_of(square) == 128);
  try {
    mx::gemm(exec, a, b, half);
    REQUIRE(false);
  } catch (const std::invalid_argument&) {
    REQUIRE(first_of(half) == 96);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  storage();
  matrices(Exec{});
  products(Exec{});
  std::printf("holds\n");
}
