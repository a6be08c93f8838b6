// Seeded random problems, for the combinations that no one thought to list. The environment's
// MXKERNELS_RANDOM_CASES asks for a longer run.
#include <algorithm>
#include <cstdlib>
#include <random>

#include "fixture.hpp"

namespace MXKernels::test {
namespace {

std::uint32_t case_count() {
  const char* wanted = std::getenv("MXKERNELS_RANDOM_CASES");
  return wanted != nullptr ? std::stoul(wanted) : 60;
}

class Draw {
 public:
  Draw(std::uint32_t seed, Packing native) : random_(seed), native_(native) {}

  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  // Faults gather at and beside the multiples of a tile.
  Index extent(Index most) {
    const Index limit = most / among<Index>({1, 3, 9});
    const Index any = 1 + static_cast<Index>(random_() % limit);
    return std::max<Index>(1, round_up(any, among<Index>({1, 8, 32, 64})) + among({-1, 0, 0, 1}));
  }

  DenseForm dense() {
    using enum ScalarType;
    return {.type = among({bf16, bf16, bf16, f16, f32, f64}),
            .order = among({Order::right, Order::right, Order::right, Order::left, Order::strided}),
            .padding = among({0, 0, 1, 4, 8}),
            .misalignment = among({0, 0, 0, 1, 2, 4})};
  }

  PackedForm packed() {
    const auto packing = [&] { return among({Packing::row_major, Packing::aiter, native_}); };
    const Packing elements = packing();
    return {.elements = elements,
            .scales = among({elements, elements, packing()}),
            .padding = among({0, 0, 1, 4, 16}),
            .misalignment = among({0, 0, 0, 0, 1, 4, 8})};
  }

  ScaleRule rule() { return all_rules[random_() % std::size(all_rules)]; }

  // Half of them are mxfp4, for which there are the most kernels.
  Format format() {
    return among({Format::mxfp4, all_formats[random_() % std::size(all_formats)]});
  }
  Format format_of_b() { return among({Format::mxfp4, format()}); }

  int hadamard(Index k) {
    const int size = among({0, 32, 64, 128});
    return size != 0 && k % size == 0 ? size : 0;
  }

  GemmForm form() {
    using enum OperandKind;
    return {.kind = among({quantized, quantized, prequantized, weight_only}),
            .a = dense(),
            .a_packed = packed(),
            .b = packed(),
            .c = dense(),
            .bias = dense(),
            .offsets = {.is_wide = among({false, true}), .stride = among({1, 1, 2})}};
  }

  Activation activation() {
    return among({Activation::none, all_activations[random_() % std::size(all_activations)],
                  all_activations[random_() % std::size(all_activations)]});
  }

  // In order, some equal, and some outside the rows.
  std::vector<Index> offsets(Index groups, Index m) {
    if (groups == 0) return {};
    std::vector<Index> drawn(groups + 1, m);
    drawn[0] = among({0, 0, -2, 1});
    for (Index i = 1; i < groups; ++i) {
      drawn[i] = among({drawn[i - 1], drawn[i - 1] + 1, static_cast<Index>(random_() % (m + 4))});
    }
    std::sort(drawn.begin(), drawn.end());
    return drawn;
  }

  Table table(Index rows, Index cols) {
    const int spread = among({0, 0, 3, 30});
    return spread == 0 ? normal_table(rows, cols, random_())
                       : wide_table(rows, cols, spread, random_());
  }

 private:
  std::mt19937 random_;
  Packing native_;
};

TEST_P(Contract, RandomProducts) {
  for (std::uint32_t seed = 0; seed < case_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Draw draw(seed, target().native());
    const Index m = draw.extent(140);
    const Index n = draw.extent(300);
    const Index k = draw.extent(1500);
    const GemmCase test{
        .a = draw.table(m, k),
        .b = quantize_table(draw.table(n, k), ScaleRule::even, draw.format_of_b()),
        .rule = draw.rule(),
        .epilogue = {.alpha = draw.among({1.F, 1.F, -.3F}), .beta = draw.among({0.F, 0.F, 1.7F})},
        .c = normal_table(m, n, seed),
        .a_format = draw.format(),
        .hadamard = draw.hadamard(k)};
    const GemmForm form = draw.form();
    expect_gemm(rounded(form, test), {form});
  }
}

TEST_P(Contract, RandomLayers) {
  for (std::uint32_t seed = 0; seed < case_count() / 2 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Draw draw(seed, target().native());
    const Index groups = draw.among({0, 0, 1, 3, 6});
    const Index m = draw.extent(100);
    const Index n = round_up(draw.extent(150), draw.among({2, groups > 0 ? 32 : 2}));
    const Index k = draw.extent(700);
    const Index rows_of_b = std::max<Index>(groups, 1) * n;
    GemmCase test{
        .a = normal_table(m, k, seed),
        .b = quantize_table(normal_table(rows_of_b, k, ~seed), ScaleRule::even, draw.format_of_b()),
        .rule = draw.rule(),
        .epilogue = {.alpha = draw.among({1.F, -.1F}), .activation = draw.activation()},
        .bias = draw.among({true, true, false}) ? draw.table(1, rows_of_b) : Table(),
        .offsets = draw.offsets(groups, m),
        .a_format = draw.format(),
        .hadamard = draw.hadamard(k)};
    if (!test.epilogue.is_gated()) {
      test.epilogue.beta = draw.among({0.F, 0.F, 1.7F});
      test.c = normal_table(m, n, seed + 1);
    }
    const GemmForm form = draw.form();
    expect_gemm(rounded(form, test), {form});
  }
}

TEST_P(Contract, RandomConversions) {
  for (std::uint32_t seed = 0; seed < case_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Draw draw(seed, target().native());
    const Index rows = draw.extent(200);
    const DenseForm dense = draw.dense();
    const Table values = rounded(dense.type, draw.table(rows, draw.extent(1500)));
    const ScaleRule rule = draw.rule();
    const PackedForm packed = draw.packed();
    const int hadamard = draw.hadamard(values.cols);
    const BlockTable blocks = quantize_table(rotated(values, hadamard), rule, draw.format());
    expect_quantize(values, dense, packed, rule, blocks, hadamard);
    expect_dequantize(blocks, packed, dense, dequantize_table(blocks));
    expect_repack(blocks, packed, draw.packed());
  }
}

}  // namespace
}  // namespace MXKernels::test
