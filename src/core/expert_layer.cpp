#include "expert_layer.hpp"

#include <algorithm>

#include "choice.hpp"
#include "errors.hpp"
#include "pass.hpp"
#include "slab.hpp"

namespace MXKernels::detail {
namespace {

// To sort in one launch, a GPU compares every two choices of a slab.
constexpr Index max_slab_choices = 16384;

// A grouped product, and the workspace that is in use while it runs.
struct Product {
  GemmProblem problem;
  Arena arena;
};

struct LayerSteps {
  DispatchProblem dispatch;
  Product up;
  Product down;
  CombineProblem combine;
};

Choices rows_of(Choices choices, Interval tokens) {
  choices.data =
      advanced(choices.data, tokens.begin * choices.row_stride * (choices.is_wide ? 8 : 4));
  choices.rows = tokens.size();
  return choices;
}

LayerSteps steps_for(const ExpertLayerProblem& layer, Interval tokens, std::byte* workspace) {
  const ScalarType type = layer.x.dense.type;
  const Index rows = tokens.size() * layer.choices.cols;
  Arena both(workspace);
  auto* const offsets = both.take<std::int32_t>((layer.experts() + 1) * 4);
  auto* const row_of_choice = both.take<std::int32_t>(rows * 4);
  const DenseOutput hidden = both.dense(type, rows, layer.down.cols);

  // The products take the place of the gathered rows. They are not rounded to y's type, so that y
  // is rounded once.
  Arena up = both;
  Arena down = both;
  const DenseOutput gathered = up.dense(type, rows, layer.up.cols);
  const DenseOutput products = down.dense(layer.x.sum_type(), rows, layer.y.cols);

  const auto product = [&](const DenseOutput& a, const PackedInput& b, const DenseOutput& c,
                           const Epilogue& epilogue) {
    GemmProblem problem{.a = layer.x,
                        .b = b,
                        .c = c,
                        .epilogue = epilogue,
                        .groups = {.offsets = offsets, .count = layer.experts()},
                        .accumulation = layer.accumulation};
    problem.a.dense = as_input(a);
    return problem;
  };
  return {.dispatch = {.from = detail::rows_of(layer.x.dense, tokens),
                       .choices = rows_of(layer.choices, tokens),
                       .experts = layer.experts(),
                       .to = gathered,
                       .offsets = offsets,
                       .rows = row_of_choice},
          .up = {product(gathered, layer.up, hidden, layer.up_epilogue), up},
          .down = {product(hidden, layer.down, products, {.bias = layer.down_bias}), down},
          .combine = {.from = as_input(products),
                      .rows = row_of_choice,
                      .weights = detail::rows_of(layer.weights, tokens),
                      .to = detail::rows_of(layer.y, tokens)}};
}

// The most that leave each product room for the plan that it would have alone, shared evenly.
Index tokens_per_slab(const char* call, const ExpertLayerProblem& layer, const Platform& platform) {
  const auto needed = [&](const Product& product) {
    return product.arena.used() +
           choose_plan(call, product.problem, platform, {}).estimate.workspace_bytes;
  };
  const std::size_t bytes = platform.context.scratch.bytes;
  const Index all = layer.y.rows;
  for (Index limit = max_slab_choices / std::max<Index>(layer.choices.cols, 1); limit > 1;) {
    const Index tokens = ceil_div(all, ceil_div(all, limit));
    const LayerSteps steps = steps_for(layer, {0, tokens}, nullptr);
    const std::size_t most = std::max(needed(steps.up), needed(steps.down));
    if (most <= bytes) return tokens;
    const double share = static_cast<double>(bytes) / static_cast<double>(most);
    limit = std::min(static_cast<Index>(static_cast<double>(tokens) * share), tokens - 1);
  }
  const LayerSteps one = steps_for(layer, {0, 1}, nullptr);
  if (const std::size_t least = std::max(one.up.arena.used(), one.down.arena.used());
      least > bytes) {
    reject(call, "the hidden values of one token need a workspace of ", least,
           " bytes, but it was given ", bytes, "; pass {.workspace = Workspace(exec)}");
  }
  return 1;
}

void multiply(const char* call, const Product& product, Platform platform) {
  platform.context.scratch = product.arena.rest_of(platform.context.scratch.bytes);
  launch(choose_plan(call, product.problem, platform, {}), product.problem, platform);
}

}  // namespace

void launch_expert_layer(const char* call, const ExpertLayerProblem& problem,
                         const Platform& platform) {
  const Index all = problem.y.rows;
  if (all == 0 || problem.y.cols == 0) return;
  const Index tokens = tokens_per_slab(call, problem, platform);
  for (Index first = 0; first < all; first += tokens) {
    const LayerSteps steps =
        steps_for(problem, {first, std::min(first + tokens, all)}, platform.context.scratch.data);
    run_pass(steps.dispatch, platform);
    multiply(call, steps.up, platform);
    multiply(call, steps.down, platform);
    run_pass(steps.combine, platform);
  }
}

}  // namespace MXKernels::detail
