// The vector exponential, at every seam between its powers of two and beyond its limits.
#include "backends/x86/simd/kernels.hpp"
#include "host_instance.hpp"
#include "support/compare.hpp"
#include "support/operands.hpp"

namespace MXKernels::test {
namespace {

TEST_F(X86, ActivationsAreAccurateAtEveryFiniteBfloat16) {
  constexpr Index magnitudes = 0x7F80;
  const Table arguments(2 * magnitudes / x86::panel_width, x86::panel_width, [](Index i, Index j) {
    const Index index = i * x86::panel_width + j;
    return float{bfloat16::from_bits(index / 2 + index % 2 * 0x8000)};
  });
  std::vector<x86::SumRow> sums(arguments.rows);
  for (Index i = 0; i < arguments.rows; ++i) {
    for (Index j = 0; j < arguments.cols; ++j)
      sums[i].values[j] = static_cast<float>(arguments(i, j));
  }
  const Product exact{.values = arguments, .tolerance = Table(arguments.rows, arguments.cols)};
  for (const Activation activation :
       {Activation::gelu, Activation::silu, Activation::tanh, Activation::sigmoid}) {
    const Epilogue epilogue{.activation = activation};
    const HostDense c(arguments.rows, arguments.cols, {.type = ScalarType::f32});
    x86::update_rows(epilogue, sums.data(), 1, c.output());
    EXPECT_TRUE(keeps_contract(c.table(), ScalarType::f32, exact, epilogue))
        << "activation " << static_cast<int>(activation);
  }
}

}  // namespace
}  // namespace MXKernels::test
