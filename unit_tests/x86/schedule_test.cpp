// The ways of cutting up the work that only many threads or large operands bring about.
#include <pthread.h>

#include <algorithm>

#include "backends/x86/backend.hpp"
#include "host_instance.hpp"
#include "job.hpp"

namespace MXKernels::test {
namespace {

constexpr Packing packings[] = {Packing::x86, Packing::aiter, Packing::row_major};

TEST_F(X86, EveryKernelIsRightOnAnyNumberOfThreads) {
  const Index shapes[][3] = {{1, 70, 20000}, {7, 1100, 1000}, {139, 130, 2300}};
  int count = 0;
  for (const OperandKind kind : {OperandKind::quantized, OperandKind::weight_only}) {
    for (const auto& [m, n, k] : shapes) {
      const Job job(layer_case(m, n, k), float_c_form(kind, packings[count++ / 2]));
      for (const int threads : {1, 3, 128}) job.expect_every_kernel_right(context_with(threads));
    }
  }
}

// Split-K slices begin inside the tiles of aiter's scales.
TEST_F(X86, SlabsBandsSplitsAndChunksMayAllBeRagged) {
  for (const Packing packing : packings) {
    const Job job(layer_case(47, 5 * x86::panel_width - 20, 61 * block_size - 5),
                  float_c_form(OperandKind::quantized, packing));
    for (const Index k_slices : {1, 2, 7})
      job.expect_right_by_schedule(context_with(3), ragged_schedule(k_slices));
  }
}

// Batches, split-K slices and chunks all begin and end inside a rotation.
TEST_F(X86, ARotatedAMayBeCutAnywhere) {
  GemmCase test = layer_case(23, 40, 19 * 128);
  for (const int size : {64, 128}) {
    test.hadamard = size;
    for (const Order order : {Order::right, Order::left}) {
      GemmForm form = float_c_form(OperandKind::quantized, Packing::x86);
      form.a.order = order;
      test.a_format = Format::mxfp4;
      Job(test, form).expect_right_by_schedule(context_with(3), ragged_schedule(7));
      test.a_format = Format::mxint8;
      Job(test, form).expect_every_kernel_right(context_with(128));
    }
  }
}

TEST_F(X86, RotationsAreRightWhereThreadsMeetInsideARow) {
  const Table values = normal_table(35, 39 * 128, 4);
  const Table expected = rotated(values, 128);
  for (const Order order : {Order::right, Order::left}) {
    const HostDense from(values, {.order = order});
    const HostDense to(values.rows, values.cols, {.order = order});
    x86::backend().copy.front().launch({from.input(), to.output(), 128}, context_with(7));
    EXPECT_TRUE(same_values(to.table(), expected, ScalarType::bf16));
    const HostPacked packed(values.rows, values.cols, packed_as(Packing::aiter), Format::mxfp8);
    x86::backend().quantize.front().launch({from.input(), packed.output(), ScaleRule::even, 128},
                                           context_with(7));
    EXPECT_TRUE(
        same_blocks(packed.table(), quantize_table(expected, ScaleRule::even, Format::mxfp8)));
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
  const auto watch = [&](const std::function<void()>& launch) {
    EXPECT_LE(stack_used_by(launch) - idle, 80U << 10);
  };
  for (const OperandKind kind : {OperandKind::quantized, OperandKind::weight_only}) {
    const Job job(layer_case(9, 70, 100, {0, 4, 9}, Activation::gelu),
                  float_c_form(kind, Packing::aiter));
    job.expect_every_kernel_right(context_with(1), watch);
  }
  GemmForm doubles = float_c_form(OperandKind::weight_only, Packing::aiter);
  doubles.a.type = ScalarType::f64;
  for (const Format format : {Format::mxfp4, Format::mxfp8}) {
    GemmCase test = layer_case(9, 70, 100);
    test.b = quantize_table(normal_table(70, 100, 2), ScaleRule::even, format);
    Job(test, doubles).expect_every_kernel_right(context_with(1), watch);
  }
  GemmCase rotating = layer_case(9, 70, 128);
  rotating.hadamard = 128;
  rotating.a_format = Format::mxint8;
  Job(rotating, {.a = {.order = Order::left}}).expect_every_kernel_right(context_with(1), watch);
}

}  // namespace
}  // namespace MXKernels::test
