// Every kernel applies the bias and each activation, on every path to C.
#include <cmath>
#include <optional>

#include "backends/reference/activation.hpp"
#include "fixture.hpp"

namespace MXKernels::test {
namespace {

GemmCase layer(Index m, Index n, Index k, Activation activation) {
  GemmCase test = normal_case(m, n, k);
  // Keeps the products where the activations bend.
  const float alpha = std::exp2(-std::floor(std::log2(static_cast<float>(k) + 1) / 2));
  test.epilogue = {.alpha = alpha, .activation = activation};
  test.bias = normal_table(1, n, 3);
  return test;
}

const std::vector<GemmForm> fast_and_general = {
    {.c = {.type = ScalarType::f32}, .bias = {.type = ScalarType::f32}},
    {.c = {.type = ScalarType::f64, .order = Order::left}, .bias = {.type = ScalarType::f64}}};

TEST_P(Contract, BiasAndReluOnEveryForm) { expect_gemm(layer(19, 72, 96, Activation::relu)); }

TEST_P(Contract, BiasWithBetaOnEveryForm) {
  GemmCase test = layer(5, 37, 64, Activation::tanh);
  test.epilogue.beta = -.75F;
  test.c = normal_table(5, 37, 4);
  expect_gemm(test);
}

TEST_P(Contract, SwigluOnEveryForm) {
  expect_gemm(layer(19, 80, 96, Activation::swiglu_gpt_oss));
  expect_gemm(layer(3, 70, 32, Activation::swiglu));
}

TEST_P(Contract, BiasAloneAndActivationsAlone) {
  expect_gemm(layer(4, 64, 128, Activation::none), one_form_of_each_kind());
  for (const Activation activation : all_activations) {
    GemmCase test = layer(4, 64, 128, activation);
    test.bias = {};
    expect_gemm(test, {main_job});
  }
}

TEST_P(Contract, EpilogueFollowsTheWholeSumOnEveryTile) {
  for (const Activation activation : {Activation::relu, Activation::swiglu}) {
    expect_gemm(layer(2, 34, 4128, activation), one_form_of_each_kind());
    expect_gemm(layer(140, 272, 544, activation), one_form_of_each_kind());
  }
}

TEST_P(Contract, ActivationsAreAccurateNearZeroAndInTheirTails) {
  // The product is 0, so the bias is the argument: +-2^-30 to +-2^9, densest round 1.
  const Table arguments(1, 512, [](Index, Index j) {
    const double place = static_cast<double>(j * 37 % 256) / 128 - 1;
    const double magnitude =
        static_cast<float>(std::exp2(place * std::abs(place) * (place < 0 ? 30 : 9)));
    return j < 256 ? magnitude : -magnitude;
  });
  for (const Activation activation : all_activations) {
    expect_gemm({.a = Table(1, 32),
                 .b = quantize_table(Table(512, 32, 1)),
                 .epilogue = {.activation = activation},
                 .bias = arguments},
                fast_and_general);
  }
}

TEST_P(Contract, ActivationsGiveTheirPublishedValues) {
  const auto expect = [&](Activation activation, const std::vector<double>& arguments,
                          const std::vector<double>& wanted, std::optional<float> limit = {}) {
    // Column j of the product is argument j.
    const Table weights(std::ssize(arguments), 32,
                        [&](Index j, Index k) { return k == 0 ? arguments[j] : 0; });
    const GemmCase test{.a = Table(1, 32, 1),
                        .b = quantize_table(weights),
                        .epilogue = {.activation = activation,
                                     .has_swiglu_limit = limit.has_value(),
                                     .swiglu_limit = limit.value_or(0)}};
    run_gemm_kernels(test, fast_and_general[0], [&](const KernelInfo&, const Table& c) {
      EXPECT_THAT(c.values, testing::Pointwise(testing::DoubleNear(5e-5), wanted));
    });
  };
  expect(Activation::relu, {-1, 0, 2}, {0, 0, 2});
  expect(Activation::gelu, {-3, -1, 1}, {-0.0040497, -0.1586553, 0.8413447});
  expect(Activation::silu, {-1, 2}, {-0.2689414, 1.7615942});
  expect(Activation::tanh, {-2, .5}, {-0.9640276, 0.4621172});
  expect(Activation::sigmoid, {-1, 0, 2}, {0.2689414, .5, 0.8807971});
  expect(Activation::swiglu, {1, 12, 8, -.5}, {8.7727029, -3.9986586});
  expect(Activation::swiglu_gpt_oss, {1, 2, 3, 4}, {2.5373873, 14.9096435});
  // The gate is clamped only from above, and up on both sides.
  expect(Activation::swiglu_gpt_oss, {12, 0, 1, 12, 1, -12, -8, 6},
         {6.9999531, 6.7663661, -5.0747746, -0.0000684});
  expect(Activation::swiglu, {24, -16, -12, 24}, {-99.9954602, -0.0007373}, 10);
  expect(Activation::swiglu_gpt_oss, {12, 8, 1, -3}, {5.8069759, -0.8457958}, 2);
  expect(Activation::swiglu_gpt_oss, {8, 8}, {71.9999121}, 0);
}

TEST_P(Contract, SwigluLimitOnEveryForm) {
  GemmCase test = layer(3, 70, 32, Activation::swiglu);
  test.epilogue.has_swiglu_limit = true;
  test.epilogue.swiglu_limit = .75F;
  expect_gemm(test);
}

TEST_P(Contract, TailsEndInZero) {
  using enum Activation;
  // The product is 0, so the bias is the argument. The odd entries serve as ups.
  const Table arguments(1, 8, [](Index, Index j) { return j < 4 && j % 2 == 0 ? -inf : -0x1p20; });
  for (const Activation activation : {gelu, silu, sigmoid, swiglu, swiglu_gpt_oss}) {
    const GemmCase test{.a = Table(1, 32),
                        .b = quantize_table(Table(8, 32, 1)),
                        .epilogue = {.activation = activation},
                        .bias = arguments};
    for (const GemmForm& form : fast_and_general) {
      run_gemm_kernels(test, form, [](const KernelInfo&, const Table& c) {
        EXPECT_THAT(c.values, testing::Each(0));
      });
    }
  }
}

TEST_P(Contract, DoublesAreActivatedInDouble) {
  constexpr DenseForm doubles{.type = ScalarType::f64};
  const GemmForm form{
      .kind = OperandKind::weight_only, .a = doubles, .c = doubles, .bias = doubles};
  for (const Activation activation : all_activations) {
    // Column j of the product is 1 + 2^-40, and the bias takes it from -8 to 8.
    GemmCase test{.a = Table(1, 32, [](Index, Index k) { return k == 0 ? 1 + 0x1p-40 : 0; }),
                  .b = quantize_table(Table(64, 32, 1)),
                  .epilogue = {.activation = activation},
                  .bias = Table(1, 64, [](Index, Index j) { return double(j * 37 % 64) / 4 - 9; })};
    const Index step = test.epilogue.is_gated() ? 2 : 1;
    run_gemm_kernels(test, form, [&](const KernelInfo&, const Table& c) {
      const auto argument = [&](Index j) { return test.a(0, 0) + test.bias(0, j); };
      for (Index j = 0; j < c.cols; ++j) {
        const double wanted =
            reference::activate(test.epilogue, argument(j * step), argument(j * step + step - 1));
        EXPECT_NEAR(c(0, j), wanted, 0x1p-44 * std::abs(wanted));
      }
    });
  }
}

TEST_P(Contract, NaNSurvivesEveryActivation) {
  for (const Activation activation : all_activations) {
    GemmCase test = layer(3, 32, 64, activation);
    test.a(1, 40) = nan;
    test.bias(0, 4) = test.bias(0, 7) = nan;  // a gate, an up
    expect_gemm(test, {main_job, fast_and_general[1]});
  }
}

TEST_P(Contract, EpilogueOfAnEmptySum) {
  for (const Activation activation : {Activation::gelu, Activation::swiglu}) {
    expect_gemm(layer(3, 6, 0, activation), one_form_of_each_kind());
  }
}

TEST_P(Contract, EveryEpilogueReachesATunedKernel) {
  for (const Activation activation : all_activations) {
    expect_tuned_choice(layer(2, 32, 64, activation), one_form_of_each_kind());
  }
}

}  // namespace
}  // namespace MXKernels::test
