// Seeded random problems, for the combinations that no one thought to list. The environment's
// MXKERNELS_RANDOM_CASES asks for a longer run.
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
    return {.type = among({bf16, bf16, f32, f64}),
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
  using enum OperandKind;
  for (std::uint32_t seed = 0; seed < case_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Draw draw(seed, target().native());
    const Index m = draw.extent(140);
    const Index n = draw.extent(300);
    const Index k = draw.extent(1500);
    const GemmCase test{
        .a = draw.table(m, k),
        .b = quantize_table(draw.table(n, k)),
        .rule = draw.rule(),
        .epilogue = {.alpha = draw.among({1.F, 1.F, -.3F}), .beta = draw.among({0.F, 0.F, 1.7F})},
        .c = normal_table(m, n, seed)};
    expect_gemm(test, {{.kind = draw.among({quantized, quantized, prequantized, weight_only}),
                        .a = draw.dense(),
                        .a_packed = draw.packed(),
                        .b = draw.packed(),
                        .c = draw.dense()}});
  }
}

TEST_P(Contract, RandomConversions) {
  for (std::uint32_t seed = 0; seed < case_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Draw draw(seed, target().native());
    const Index rows = draw.extent(200);
    const Table values = draw.table(rows, draw.extent(1500));
    const ScaleRule rule = draw.rule();
    const DenseForm dense = draw.dense();
    const PackedForm packed = draw.packed();
    const BlockTable blocks = quantize_table(values, rule);
    expect_quantize(values, dense, packed, rule, blocks);
    expect_dequantize(blocks, packed, dense, dequantize_table(blocks));
    expect_repack(blocks, packed, draw.packed());
  }
}

}  // namespace
}  // namespace MXKernels::test
