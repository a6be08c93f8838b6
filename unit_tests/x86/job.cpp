#include "job.hpp"

#include "backends/x86/backend.hpp"
#include "core/choice.hpp"

namespace MXKernels::test {

Job::Job(GemmCase test, const GemmForm& form, Product expected)
    : test_(std::move(test)), operands_(test_, form), expected_(std::move(expected)) {}

void Job::expect_right(
    Context context, std::size_t workspace_bytes,
    const std::function<void(const GemmProblem&, const Context&)>& launch) const {
  const Index bytes = round_up(static_cast<Index>(workspace_bytes), alignof(x86::SumRow));
  const Buffer workspace({.data = nullptr, .run_bytes = bytes, .inner = {}, .outer = {}}, 0);
  context.scratch = {reinterpret_cast<std::byte*>(workspace.data()), workspace_bytes};
  const HostDense c = operands_.fresh_c();
  launch(operands_.problem(c), context);
  EXPECT_TRUE(keeps_contract(c.table(), c.output().type, expected_, test_)) << test_;
  EXPECT_TRUE(c.buffer().only_the_operand_was_written()) << test_;
}

void Job::expect_every_kernel_right(const Context& context, const Watcher& watch) const {
  const auto candidates = rank_kernels(x86::backend().gemm, operands_.problem(operands_.fresh_c()),
                                       context.device, SIZE_MAX);
  EXPECT_FALSE(candidates.empty());
  for (const Candidate<GemmProblem>& candidate : candidates) {
    SCOPED_TRACE(testing::Message()
                 << candidate.kernel->name << ", " << context.device.processors << " threads");
    expect_right(context, candidate.estimate.workspace_bytes,
                 [&](const GemmProblem& problem, const Context& with_scratch) {
                   watch([&] { candidate.kernel->launch(problem, with_scratch); });
                 });
  }
}

void Job::expect_right_by_plan(const Context& context, x86::Plan plan,
                               x86::Multiply<x86::IntegerBlock> multiply) const {
  SCOPED_TRACE(testing::Message() << plan.splits << " splits");
  const Index panels = x86::panels_per_group(operands_.problem(operands_.fresh_c()));
  plan.partial_sums_offset = round_up(
      plan.slab_rows * blocks_in(test_.a.cols) * sizeof(x86::IntegerBlock), alignof(x86::SumRow));
  plan.workspace_bytes =
      plan.partial_sums_offset + plan.slab_rows * plan.splits * panels * sizeof(x86::SumRow);
  expect_right(context, plan.workspace_bytes,
               [&](const GemmProblem& problem, const Context& with_scratch) {
                 x86::run_plan(plan, multiply, problem, with_scratch);
               });
}

x86::Plan ragged_plan(Index splits) {
  constexpr x86::Sharing sharing{.tasks = 3, .rounds = 4};
  return {.slab_rows = 20,
          .band_rows = 7,
          .decode_rows = 2,
          .splits = splits,
          .tile_sum_rows = 15,
          .chunk_a_blocks = 7 * 19,
          .staging = sharing,
          .multiplying = sharing,
          .adding = sharing};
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
