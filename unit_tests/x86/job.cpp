#include "job.hpp"

#include "backends/x86/backend.hpp"
#include "core/choice.hpp"

namespace MXKernels::test {

Job::Job(GemmCase test, const GemmForm& form, Product expected)
    : test_(std::move(test)), operands_(test_, form), expected_(std::move(expected)) {}

void Job::expect_right(
    Context context, std::size_t workspace_bytes,
    const std::function<void(const GemmProblem&, const Context&)>& launch) const {
  const Index bytes =
      round_up(static_cast<Index>(workspace_bytes), alignof(x86::AccumulatorRow<float>));
  const Buffer workspace({.data = nullptr, .run_bytes = bytes, .inner = {}, .outer = {}}, 0);
  context.scratch = {reinterpret_cast<std::byte*>(workspace.data()), workspace_bytes};
  const HostDense c = operands_.fresh_c();
  launch(operands_.problem(c), context);
  EXPECT_TRUE(keeps_contract(c.table(), c.output().type, expected_, test_)) << test_;
  EXPECT_TRUE(c.buffer().only_the_operand_was_written()) << test_;
}

void Job::expect_every_kernel_right(const Context& context, const Watcher& watch) const {
  Platform platform = host_platform();
  platform.context = context;
  platform.context.scratch.bytes = SIZE_MAX;
  const auto plans = rank_tuned_plans(operands_.problem(operands_.fresh_c()), platform);
  EXPECT_FALSE(plans.empty());
  for (const CallPlan& plan : plans) {
    SCOPED_TRACE(testing::Message()
                 << plan.name() << ", " << context.device.processors << " threads");
    expect_right(context, plan.estimate.workspace_bytes,
                 [&](const GemmProblem& problem, const Context& with_scratch) {
                   platform.context = with_scratch;
                   watch([&] { launch(plan, problem, platform); });
                 });
  }
}

void Job::expect_right_by_schedule(const Context& context, x86::Schedule schedule,
                                   x86::Multiply<x86::IntegerBlock> multiply) const {
  SCOPED_TRACE(testing::Message() << schedule.k_slices << " split-K slices");
  const Index panels = x86::panels_per_group(operands_.problem(operands_.fresh_c()));
  schedule.reduction_buffer_offset =
      round_up(schedule.slab_rows * blocks_in(test_.a.cols) * sizeof(x86::IntegerBlock),
               alignof(x86::AccumulatorRow<float>));
  schedule.workspace_bytes =
      schedule.reduction_buffer_offset +
      schedule.slab_rows * schedule.k_slices * panels * sizeof(x86::AccumulatorRow<float>);
  expect_right(context, schedule.workspace_bytes,
               [&](const GemmProblem& problem, const Context& with_scratch) {
                 x86::run_schedule(schedule, multiply, problem, with_scratch);
               });
}

x86::Schedule ragged_schedule(Index k_slices) {
  constexpr x86::Sharing sharing{.tasks = 3, .rounds = 4};
  return {.slab_rows = 20,
          .band_rows = 7,
          .decode_rows = 2,
          .k_slices = k_slices,
          .tile_accumulator_rows = 15,
          .chunk_a_blocks = 7 * 19,
          .staging = sharing,
          .multiplying = sharing,
          .reducing = sharing};
}

GemmCase layer_case(Index m, Index n, Index k, const std::vector<Index>& offsets,
                    Activation activation) {
  GemmCase test = normal_case(m, n * std::max<Index>(std::ssize(offsets) - 1, 1), k);
  test.offsets = offsets;
  test.bias = normal_table(1, test.b.rows, 4);
  test.epilogue = {.alpha = 0x1p-4F, .activation = activation};
  if (!test.epilogue.is_gated()) {
    test.epilogue.beta = 2;
    test.c = normal_table(m, n, 3);
  }
  return test;
}

GemmForm float_c_form(OperandKind kind, Packing packing) {
  return {.kind = kind, .b = packed_as(packing), .c = {.type = ScalarType::f32}};
}

}  // namespace MXKernels::test
