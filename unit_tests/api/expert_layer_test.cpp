// expert_layer, against the same layer computed a token at a time.
#include <cmath>
#include <limits>

#include "backends/reference/activation.hpp"
#include "gpu_stream.hpp"

namespace MXKernels::test::experts {
namespace {

template <class Scalar>
using Left = Kokkos::View<Scalar**, Kokkos::LayoutLeft, Space>;

template <class View>
void write_integers(const View& view, const Table& table) {
  const auto host = Kokkos::create_mirror_view(view);
  for (Index i = 0; i < table.rows; ++i) {
    for (Index j = 0; j < table.cols; ++j)
      host(i, j) = static_cast<typename View::value_type>(table(i, j));
  }
  Kokkos::deep_copy(view, host);
}

template <class View = Right<int>>
View integers(const Table& table) {
  const View view("experts", table.rows, table.cols);
  write_integers(view, table);
  return view;
}

// Of -1, 0 and 1, so that every sum is exact and every kernel gives the same bits.
Table signs(Index rows, Index cols, std::uint32_t seed) {
  const Table normal = normal_table(rows, cols, seed);
  return {rows, cols,
          [&](Index i, Index j) { return std::clamp(std::round(normal(i, j)), -1., 1.); }};
}

// The second choice of every third token is out of range, and some tokens choose an expert twice.
Table routing(Index tokens, Index per_token, Index experts, Index seed = 0) {
  return {tokens, per_token, [=](Index t, Index c) {
            if (c == 1 && t % 3 == 0) return static_cast<double>(t % 2 == 0 ? -1 : experts);
            return static_cast<double>((t * t * (c + 1) + c * (t % 5) + seed) % experts);
          }};
}

struct Layer {
  Layer(Index tokens, Index experts, Index width, Index hidden, Index out, bool is_gated = false)
      : x(signs(tokens, width, 1)),
        choices(routing(tokens, 3, experts)),
        weights(tokens, 3, [](Index t, Index c) { return std::exp2(-((t + c) % 3)); }),
        up(signs(experts * hidden * (is_gated ? 2 : 1), width, 2)),
        down(signs(experts * out, hidden, 3)),
        up_bias(signs(1, up.rows, 4)),
        down_bias(signs(1, down.rows, 5)),
        y_cols(out) {}

  // `prepare` gives the values that are multiplied, from those that a View holds.
  Table expected(ScalarType type, const std::function<Table(const Table&)>& prepare) const {
    const Index experts = down.rows / y_cols;
    const Index n = up.rows / experts;
    Table y(x.rows, y_cols);
    for (Index t = 0; t < x.rows; ++t) {
      for (Index c = 0; c < choices.cols; ++c) {
        const auto e = static_cast<Index>(choices(t, c));
        if (e < 0 || e >= experts) continue;
        const Table sums =
            multiply(prepare(x.part({t, t + 1})), up.part({e * n, (e + 1) * n})).values;
        const auto biased = [&](Index j) { return sums(0, j) + up_bias(0, e * n + j); };
        const Index step = n / down.cols;
        const Table hidden(1, down.cols, [&](Index, Index j) {
          return rounded(
              type, reference::activate(epilogue, biased(j * step), biased(j * step + step - 1)));
        });
        const Table out =
            multiply(prepare(hidden), down.part({e * y_cols, (e + 1) * y_cols})).values;
        for (Index j = 0; j < y_cols; ++j) {
          y(t, j) += weights(t, c) * (out(0, j) + down_bias(0, e * y_cols + j));
        }
      }
    }
    return y;
  }

  Table expected(ScalarType type) const {
    return expected(type, [](const Table& values) { return values; });
  }

  ExpertLayerOptions options(const Workspace& workspace) const {
    const auto vector = [](const Table& row) {
      return Kokkos::subview(view_of<Right<float>>(row), 0, Kokkos::ALL);
    };
    return {.up_bias = vector(up_bias),
            .down_bias = vector(down_bias),
            .activation = epilogue.activation,
            .swiglu_limit =
                epilogue.has_swiglu_limit ? std::optional(epilogue.swiglu_limit) : std::nullopt,
            .workspace = workspace};
  }

  template <class Y, class Experts = Right<int>, class X>
  Table run(const X& input, std::size_t bytes = 1 << 24, Layout layout = native) const {
    const auto y = view_of<Y>(Table(x.rows, y_cols, std::numeric_limits<double>::quiet_NaN()));
    // The operands must outlive the work, which read() waits for.
    const auto experts = integers<Experts>(choices);
    const auto factors = view_of<Y>(weights);
    const Quantized first = quantized_matrix(up, layout);
    const Quantized second = quantized_matrix(down, layout);
    const ExpertLayerOptions chosen = options(Workspace(Exec{}, bytes));
    expert_layer(Exec{}, input, experts, factors, first, second, y, chosen);
    return read(y);
  }

  Table x, choices, weights, up, down, up_bias, down_bias;
  Index y_cols;
  Epilogue epilogue{.activation = Activation::relu};
};

auto equals(const Table& expected, ScalarType type) {
  return testing::Field(&Table::values, testing::Eq(rounded(type, expected).values));
}

TEST_F(Api, ExpertLayerSumsEachTokensChoices) {
  const Layer layer(37, 5, 96, 64, 32);
  const Table expected = layer.expected(ScalarType::bf16);
  EXPECT_THAT(layer.run<Right<bfloat16>>(view_of<Right<bfloat16>>(layer.x)),
              equals(expected, ScalarType::bf16));
  EXPECT_THAT((layer.run<Left<float>, Left<Index>>(view_of<Left<float>>(layer.x), 1 << 24, aiter)),
              equals(expected, ScalarType::f32));
}

TEST_F(Api, ExpertLayerTakesRaggedWidthsAndKeepsDoubles) {
  Layer layer(9, 3, 43, 21, 13);
  for (double& value : layer.x.values) value *= 1 + 0x1p-30;
  EXPECT_THAT(layer.run<Right<double>>(view_of<Right<double>>(layer.x), 1 << 24, {}),
              equals(layer.expected(ScalarType::f64), ScalarType::f64));
}

TEST_F(Api, ExpertLayerQuantisesTheHiddenValuesAsItDoesX) {
  const Layer layer(20, 4, 64, 64, 32);
  const auto x = quantized<mxfp4>(view_of<Right<bfloat16>>(layer.x), ScaleRule::floor);
  const Table expected = layer.expected(
      ScalarType::bf16, [](const Table& values) { return round_trip(values, ScaleRule::floor); });
  ASSERT_NE(expected.values, layer.expected(ScalarType::bf16).values);
  EXPECT_THAT(layer.run<Right<float>>(x), equals(expected, ScalarType::f32));
}

TEST_F(Api, ExpertLayerClampsItsSwiglu) {
  Layer layer(6, 2, 32, 32, 32, true);
  layer.epilogue = {.activation = Activation::swiglu, .has_swiglu_limit = true, .swiglu_limit = 2};
  EXPECT_THAT(
      layer.run<Right<float>>(view_of<Right<float>>(layer.x)).values,
      testing::Pointwise(testing::DoubleNear(1e-4), layer.expected(ScalarType::f32).values));
}

TEST_F(Api, ExpertLayerTakesAFewTokensAtATimeInASmallWorkspace) {
  const Layer layer(37, 300, 32, 32, 32);
  const Table expected = layer.expected(ScalarType::f32);
  for (const std::size_t bytes : {2560, 9000}) {
    EXPECT_THAT(layer.run<Right<float>>(view_of<Right<float>>(layer.x), bytes),
                equals(expected, ScalarType::f32));
  }
}

TEST_F(Api, ExpertLayerTakesMoreChoicesThanOneSortDoes) {
  const Layer layer(5600, 7, 4, 2, 3);
  EXPECT_THAT(layer.run<Right<float>>(view_of<Right<float>>(layer.x)),
              equals(layer.expected(ScalarType::f32), ScalarType::f32));
}

TEST_F(Api, ExpertLayerWritesZerosForATokenWithNoChoice) {
  Layer layer(4, 2, 32, 32, 32);
  const auto x = view_of<Right<float>>(layer.x);
  layer.choices = Table(4, 3, 0x1p32);  // 0 in its lower half
  layer.weights = Table(4, 3, std::numeric_limits<double>::quiet_NaN());
  EXPECT_THAT((layer.run<Right<float>, Right<Index>>(x).values), testing::Each(0));
  layer.choices = layer.weights = Table(4, 0);
  EXPECT_THAT(layer.run<Right<float>>(x).values, testing::Each(0));
}

TEST_F(Api, ExpertLayerRefusesWhatDoesNotFit) {
  const Exec exec;
  const Workspace workspace(exec, 1 << 20);
  struct Call {
    void operator()() const {
      expert_layer(Exec{}, quantized<mxfp4>(x, {.hadamard = hadamard}), experts, weights, up, down,
                   y, options);
    }
    Right<float> x{"x", 5, 64};
    Right<int> experts{"experts", 5, 2};
    Right<float> weights{"weights", 5, 2};
    Quantized up{Exec{}, "up", 3 * 32, 64};
    Quantized down{Exec{}, "down", 3 * 64, 32};
    Right<float> y{"y", 5, 64};
    int hadamard = 0;
    ExpertLayerOptions options = {};
  };
  EXPECT_THAT(Call{}, is_refused("expert_layer", "need a workspace of", "given 0"));
  EXPECT_THAT(Call{.experts = Right<int>("e", 4, 2)}, is_refused("experts (4 x 2)", "each token"));
  EXPECT_THAT(Call{.weights = Right<float>("w", 5, 3)},
              is_refused("weights (5 x 3)", "same shape"));
  EXPECT_THAT(Call{.x = Right<float>("x", 5, 32)}, is_refused("x (5 x 32) and up (96 x 64)"));
  EXPECT_THAT(Call{.y = Right<float>("y", 5, 60)}, is_refused("down (192 x 32)", "y (5 x 60)"));
  EXPECT_THAT(Call{.options = {.activation = Activation::swiglu}},
              is_refused("up (96 x 64) must have 64 rows for each of the 3 experts"));
  EXPECT_THAT(Call{.hadamard = 64}, is_refused("rotation of 64", "down (192 x 32)"));
  const Kokkos::View<float*, Space> short_bias("bias", 64);
  EXPECT_THAT(Call{.options = {.down_bias = short_bias}},
              is_refused("down_bias has 64", "192 rows of down"));
  const Right<float> both("both", 5, 64);
  EXPECT_THAT((Call{.x = both, .y = both}), is_refused("y (5 x 64) overlaps x"));
  const Call right{.options = {.workspace = workspace}};
  EXPECT_NO_THROW(right());
  exec.fence();
}

#ifdef MXKERNELS_GPU
TEST_F(Api, ACapturedExpertLayerFollowsNewChoicesInAtMostSixLaunches) {
  for (const auto& [tokens, experts] : {std::pair(8, 2), {8, 200}, {700, 6}}) {
    Layer layer(tokens, experts, 128, 128, 64);
    const auto x = view_of<Right<bfloat16>>(layer.x);
    const auto choices = integers(layer.choices);
    const auto weights = view_of<Right<float>>(layer.weights);
    const Quantized up = quantized_matrix(layer.up, native);
    const Quantized down = quantized_matrix(layer.down, native);
    const Right<float> y("y", tokens, 64);
    GpuStream stream;
    const Exec exec = stream.instance();
    const ExpertLayerOptions options = layer.options(Workspace(exec));
    Kokkos::fence();
    const std::size_t launches = stream.capture(
        [&] { expert_layer(exec, quantized<mxfp4>(x), choices, weights, up, down, y, options); });
    EXPECT_LE(launches, 6U);
    for (const Index seed : {1, 2}) {
      layer.choices = routing(tokens, 3, experts, seed);
      write_integers(choices, layer.choices);
      stream.replay();
      const Table expected =
          layer.expected(ScalarType::bf16, [](const Table& values) { return round_trip(values); });
      EXPECT_THAT(read(y), equals(expected, ScalarType::f32));
    }
  }
}
#endif

}  // namespace
}  // namespace MXKernels::test::experts
