// The ways of cutting up the work that only many threads or large operands bring about.
#include <pthread.h>

#include <algorithm>

#include "backends/x86/backend.hpp"
#include "backends/x86/gemm.hpp"
#include "dispatch/choice.hpp"
#include "host_instance.hpp"
#include "support/compare.hpp"
#include "support/operands.hpp"

namespace MXKernels::test {
namespace {

constexpr Packing packings[] = {Packing::x86, Packing::aiter, Packing::row_major};

// One product, for each kind of launch to be held against the model.
class Job {
 public:
  Job(Index m, Index n, Index k, OperandKind kind, Packing packing)
      : kind_(kind),
        a_values_(normal_table(m, k, 1)),
        b_blocks_(quantize_table(normal_table(n, k, 2))),
        c_before_(normal_table(m, n, 3)),
        expected_(multiply(kind == OperandKind::weight_only
                               ? a_values_
                               : dequantize_table(quantize_table(a_values_)),
                           dequantize_table(b_blocks_))),
        a_(a_values_, {}),
        b_(b_blocks_, packed_as(packing)) {}

  GemmProblem problem(const HostDense& c) const {
    GemmProblem problem;
    problem.a_kind = kind_;
    problem.a_dense = a_.input();
    problem.b = b_.input();
    problem.c = c.output();
    problem.epilogue = epilogue;
    return problem;
  }

  HostDense new_c() const { return {c_before_, {.type = ScalarType::f32}}; }

  // The workspace starts as NaN, and has an inaccessible page behind it.
  void expect_right(Context context, std::size_t workspace_bytes,
                    const std::function<void(const GemmProblem&, const Context&)>& launch) const {
    const Index bytes = round_up(static_cast<Index>(workspace_bytes), alignof(x86::SumRow));
    const Buffer workspace({.data = nullptr, .run_bytes = bytes, .inner = {}, .outer = {}}, 0);
    context.scratch = {reinterpret_cast<std::byte*>(workspace.data()), workspace_bytes};
    const HostDense c = new_c();
    launch(problem(c), context);
    EXPECT_TRUE(keeps_contract(c.table(), ScalarType::f32, expected_, epilogue, c_before_));
    EXPECT_TRUE(c.buffer().only_the_operand_was_written());
  }

  std::vector<Candidate<GemmProblem>> kernels(const Device& device) const {
    auto ranked = rank_kernels(x86::backend().gemm, problem(new_c()), device, SIZE_MAX);
    EXPECT_FALSE(ranked.empty());
    return ranked;
  }

 private:
  // With beta, a cell that is stored twice shows.
  static constexpr Epilogue epilogue{.alpha = 0.5, .beta = 2};

  OperandKind kind_;
  Table a_values_;
  BlockTable b_blocks_;
  Table c_before_;
  Product expected_;
  HostDense a_;
  HostPacked b_;
};

TEST_F(X86, EveryKernelIsRightOnAnyNumberOfThreads) {
  const Index shapes[][3] = {{1, 70, 20000}, {7, 1100, 1000}, {139, 130, 2300}};
  int count = 0;
  for (const OperandKind kind : {OperandKind::quantized, OperandKind::weight_only}) {
    for (const auto& [m, n, k] : shapes) {
      const Job job(m, n, k, kind, packings[count++ / 2]);
      for (const int threads : {1, 3, 128}) {
        const Context context = context_with(threads);
        for (const auto& [kernel, estimate] : job.kernels(context.device)) {
          SCOPED_TRACE(testing::Message()
                       << kernel->name << ", M = " << m << ", " << threads << " threads");
          job.expect_right(context, estimate.workspace_bytes, kernel->launch);
        }
      }
    }
  }
}

// Nothing divides evenly here, and splits begin inside the tiles of aiter's scales.
TEST_F(X86, SlabsGroupsSplitsAndChunksMayAllBeRagged) {
  constexpr Index blocks = 61;
  constexpr Index panels = 5;
  for (const Packing packing : packings) {
    const Job job(47, panels * x86::panel_width - 20, blocks * block_size - 5,
                  OperandKind::quantized, packing);
    for (const Index splits : {1, 2, 7}) {
      SCOPED_TRACE(testing::Message() << splits << " splits");
      const x86::Sharing sharing{.tasks = 3, .rounds = 4};
      x86::Plan plan{.slab_rows = 20,
                     .group_rows = 7,
                     .splits = splits,
                     .tile_panels = 2,
                     .chunk_blocks = 19,
                     .staging = sharing,
                     .multiplying = sharing,
                     .adding = sharing};
      plan.partial_sums_offset = round_up(20 * blocks * sizeof(x86::IntegerBlock), 64);
      plan.workspace_bytes = plan.partial_sums_offset + 21 * splits * panels * sizeof(x86::SumRow);
      job.expect_right(context_with(3), plan.workspace_bytes,
                       [&](const GemmProblem& problem, const Context& context) {
                         x86::run_plan<x86::IntegerBlock>(plan, x86::multiply_avx2, problem,
                                                          context);
                       });
    }
  }
}

TEST_F(X86, ConversionsAreRightWhereThreadsMeetInsideARow) {
  const Table values = normal_table(75, 5000, 4);
  const BlockTable blocks = quantize_table(values);
  const Backend& backend = x86::backend();
  const Context context = context_with(7);
  for (const Order order : {Order::right, Order::left}) {
    const HostDense from(values, {.order = order});
    for (const Packing first : packings) {
      const HostPacked quantized(values.rows, values.cols, packed_as(first));
      backend.quantize.front().launch({from.input(), quantized.output()}, context);
      for (const Packing second : packings) {
        const HostPacked repacked(values.rows, values.cols, packed_as(second));
        backend.repack.front().launch({quantized.input(), repacked.output()}, context);
        EXPECT_TRUE(same_blocks(repacked.table(), blocks));
        EXPECT_TRUE(repacked.only_the_operand_was_written());
      }
      const HostDense to(values.rows, values.cols, {.order = order});
      backend.dequantize.front().launch({quantized.input(), to.output()}, context);
      EXPECT_TRUE(same_values(to.table(), dequantize_table(blocks), ScalarType::bf16));
    }
  }
}

// Returns how much of its stack a new thread has changed by the end of `call`.
std::size_t stack_used_by(std::function<void()> call) {
  constexpr std::uint8_t paint = 0xA5;
  std::vector<std::uint8_t> stack(std::size_t{4} << 20, paint);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  EXPECT_EQ(pthread_attr_setstack(&attributes, stack.data(), stack.size()), 0);
  const auto run = [](void* erased) -> void* {
    (*static_cast<std::function<void()>*>(erased))();
    return nullptr;
  };
  pthread_t thread{};
  EXPECT_EQ(pthread_create(&thread, &attributes, run, &call), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return stack.end() - std::ranges::find_if(stack, [](auto byte) { return byte != paint; });
}

TEST_F(X86, NoKernelTakesMoreThan80KiBOfStack) {
  const std::size_t idle = stack_used_by([] {});
  for (const OperandKind kind : {OperandKind::quantized, OperandKind::weight_only}) {
    const Job job(9, 70, 100, kind, Packing::aiter);
    for (const Candidate<GemmProblem>& candidate : job.kernels(context_with(1).device)) {
      job.expect_right(context_with(1), candidate.estimate.workspace_bytes,
                       [&](const GemmProblem& problem, const Context& context) {
                         const auto launch = [&] { candidate.kernel->launch(problem, context); };
                         EXPECT_LE(stack_used_by(launch) - idle, 80U << 10)
                             << candidate.kernel->name;
                       });
    }
  }
}

}  // namespace
}  // namespace MXKernels::test
