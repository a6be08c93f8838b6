// Every tiling of the mma.sync kernels, of which the contract suite meets only those that the
// planner picks for small problems.
#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <set>
#include <string>

#include "backends/cuda/sm80_launch.hpp"
#include "backends/cuda/sm80_plan.hpp"
#include "support/gemm_case.hpp"
#include "support/target.hpp"

namespace MXKernels::test {
namespace {

namespace sm80 = detail::cuda::sm80;
using enum ScalarType;
using sm80::Method;
using sm80::Tiling;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

std::shared_ptr<void> device_bytes(std::size_t bytes) {
  void* data = nullptr;
  check(cudaMalloc(&data, bytes));
  return {data, cudaFree};
}

std::vector<Tiling> all_tilings() {
  std::vector<Tiling> tilings;
  for (const int block_m : sm80::block_m_choices) {
    for (int warps = sm80::min_warps; warps <= sm80::max_warps(block_m); warps *= 2) {
      for (int slices = 1; slices <= warps; slices *= 2) {
        for (int blocks = slices; blocks <= sm80::max_slice_blocks * slices; blocks *= 2) {
          for (const int splits : {1, 2, 5})
            tilings.push_back({block_m, warps / slices, slices, blocks, splits});
        }
      }
    }
  }
  return tilings;
}

class Ampere : public testing::Test {
 protected:
  void SetUp() override {
    int major = 0;
    if (cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0) != cudaSuccess)
      GTEST_SKIP() << "no device";
    if (major < 8) GTEST_SKIP() << "this GPU is older than sm_80";
    context_.device.architecture = major == 9 ? Architecture::hopper : Architecture::ampere;
  }

  void expect_every_tiling(const GemmCase& test, const std::vector<GemmForm>& forms) {
    for (const GemmForm& form : forms) {
      const GemmCase held = rounded(form, test);
      expect_every_tiling(held, form, model_product(held, form.kind));
    }
  }

  void expect_every_tiling(const GemmCase& test, const GemmForm& form, const Product& expected) {
    const GemmOperands operands(test, form);
    const HostDense before = operands.fresh_c();
    const HostDense c = operands.fresh_c();
    const GemmProblem problem = on_device(operands.problem(before));
    std::set<std::string> right;
    for (const Method method : {Method::fused, Method::staged, Method::f64}) {
      if (!sm80::is_supported(method, problem)) continue;
      const sm80::Job job(method, problem);
      for (const Tiling& tiling : tilings_) {
        if (!fits(job, tiling, context_.device)) continue;
        const auto [result, is_new] = right.insert(result_of(job, tiling, before));
        if (!is_new) continue;
        std::memcpy(c.output().data, result->data(), result->size());
        ASSERT_TRUE(keeps_contract(c.table(), form.c.type, expected, test))
            << test << "; " << form << "; method " << static_cast<int>(method) << ", "
            << tiling.block_m << " x " << tiling.block_n() << ", " << tiling.slices
            << " slices, steps of " << tiling.step_blocks << " blocks, " << tiling.splits
            << " splits";
      }
    }
    EXPECT_FALSE(right.empty()) << form;
  }

  void try_only(const std::vector<Tiling>& tilings) { tilings_ = tilings; }

 private:
  // Copies each operand to an allocation of just its size.
  GemmProblem on_device(const GemmProblem& problem) {
    return std::get<GemmProblem>(relocate(problem, [&](const Footprint& bytes, bool /*is_output*/) {
      const std::size_t misalignment = reinterpret_cast<std::uintptr_t>(bytes.data) % 16;
      operands_.push_back(device_bytes(misalignment + bytes.span()));
      void* copy = static_cast<char*>(operands_.back().get()) + misalignment;
      check(cudaMemcpy(copy, bytes.data, bytes.span(), cudaMemcpyDefault));
      return copy;
    }));
  }

  // Restores C, fills the workspace with NaN, multiplies, and returns the bytes of C.
  std::string result_of(const sm80::Job& job, const Tiling& tiling, const HostDense& before) {
    const GemmProblem& problem = job.problem;
    const std::size_t needed = workspace_bytes(job, tiling, first_batch(job, tiling.block_m));
    if (needed != context_.scratch.bytes) {
      workspace_ = device_bytes(needed);
      context_.scratch = {.data = static_cast<std::byte*>(workspace_.get()), .bytes = needed};
    }
    std::string bytes(footprint(problem.c).span(), 0);
    check(cudaMemcpy(problem.c.data, before.input().data, bytes.size(), cudaMemcpyDefault));
    if (needed > 0) check(cudaMemset(workspace_.get(), 0xFF, needed));
    launch_gemm(job, tiling, context_);
    check(cudaMemcpy(bytes.data(), problem.c.data, bytes.size(), cudaMemcpyDefault));
    return bytes;
  }

  Context context_;
  std::vector<Tiling> tilings_ = all_tilings();
  std::shared_ptr<void> workspace_;
  std::vector<std::shared_ptr<void>> operands_;
};

constexpr PackedForm hopper = packed_as(Packing::hopper);
constexpr PackedForm aiter = packed_as(Packing::aiter);
constexpr DenseForm floats{.type = f32};

constexpr GemmForm weight_only(ScalarType type, Order order, const PackedForm& b = hopper) {
  const DenseForm dense{.type = type, .order = order};
  return {.kind = OperandKind::weight_only, .a = dense, .b = b, .c = dense, .bias = {.type = type}};
}

// With two of the tallest tiles, and of nearly all widths and lengths of step, the last one short.
// Both the rows and the columns of A are whole vectors.
GemmCase ragged_case(bool is_transposed, Format format = Format::mxfp4, Index m = 136,
                     Index n = 264, Index k = 1096, Index groups = 1) {
  Table b = is_transposed ? wide_table(groups * k, n, 1, 2) : wide_table(groups * n, k, 1, 2);
  // A scale above 1 takes a path of its own, so only a few warps' steps may have one.
  for (std::size_t i = 0; i < b.values.size(); ++i) b.values[i] *= i % 30011 == 0 ? 32 : 0.25;
  return {.a = normal_table(m, k, 1),
          .b = quantize_table(b, ScaleRule::ratio_ceil, format),
          .bias = normal_table(1, groups * n, 3),
          .is_b_transposed = is_transposed};
}

TEST_F(Ampere, EveryTilingTakesEveryKindOfA) {
  expect_every_tiling(ragged_case(false),
                      {{.b = hopper, .c = floats},
                       {.a = {.type = f64, .order = Order::left}, .b = {}, .c = floats},
                       {.kind = OperandKind::prequantized, .a_packed = aiter, .b = aiter},
                       weight_only(bf16, Order::right),
                       weight_only(bf16, Order::left),
                       weight_only(bf16, Order::strided),
                       weight_only(f16, Order::right),
                       weight_only(f32, Order::left),
                       weight_only(f64, Order::left),
                       weight_only(f64, Order::right)});
}

TEST_F(Ampere, EveryTilingTransposes) {
  expect_every_tiling(ragged_case(true), {{.b = hopper, .c = floats},
                                          weight_only(bf16, Order::left, aiter),
                                          weight_only(bf16, Order::left),
                                          weight_only(bf16, Order::right),
                                          weight_only(f32, Order::right, {}),
                                          weight_only(f64, Order::left)});
}

TEST_F(Ampere, EveryTilingTakesEveryFormatAndLayoutOfB) {
  for (const bool is_transposed : {false, true}) {
    for (const Format format : {Format::mxfp4, Format::mxfp6, Format::mxfp6_e3m2, Format::mxfp8,
                                Format::mxfp8_e5m2, Format::mxint8}) {
      GemmCase test = ragged_case(is_transposed, format, 11, 86, 584);
      test.a_format = format;
      std::vector<GemmForm> forms{{.b = aiter, .c = floats}};
      for (const PackedForm& b : {PackedForm{},
                                  {.padding = 8},
                                  {.misalignment = 3},
                                  {.elements = Packing::hopper, .scales = Packing::aiter}}) {
        forms.push_back(weight_only(f32, Order::right, b));
      }
      expect_every_tiling(test, forms);
    }
  }
}

TEST_F(Ampere, EveryCodeOfBHasItsValue) {
  for (const Format format : {Format::mxfp4, Format::mxfp6, Format::mxfp6_e3m2, Format::mxfp8,
                              Format::mxfp8_e5m2, Format::mxint8}) {
    // A row has one code, so that an Inf or a NaN meets nothing but a 1.
    const int codes = 1 << element_format(format).bits;
    GemmCase test{.a = Table(1, block_size, 1), .b = BlockTable(codes, block_size, format)};
    for (int code = 0; code < codes; ++code) {
      test.b(code, 0).codes.put_code(code % block_size, code);
      test.b(code, 0).scale = static_cast<std::uint8_t>(scale_bias - 48 + code % 97);
    }
    expect_every_tiling(test, {{.kind = OperandKind::weight_only, .c = floats},
                               {.kind = OperandKind::weight_only, .b = hopper, .c = floats}});
  }
}

TEST_F(Ampere, EveryTilingKeepsToItsGroup) {
  for (const bool is_transposed : {false, true}) {
    GemmCase test = ragged_case(is_transposed, Format::mxfp4, 176, 72, 200, 5);
    test.offsets = {3, 4, 4, 15, 150, 169};
    const std::vector<GemmForm> forms{
        {.b = hopper},
        weight_only(bf16, Order::left, aiter),
        {.kind = OperandKind::weight_only, .a = {.order = Order::left}, .b = hopper},
        weight_only(f32, Order::left),
        weight_only(f64, Order::right, {})};
    expect_every_tiling(test, forms);
    test.epilogue = {.alpha = 0x1p-5F, .activation = Activation::swiglu};
    expect_every_tiling(test, forms);
  }
}

TEST_F(Ampere, EveryTilingAppliesEveryEpilogueToAnyC) {
  for (const Activation activation :
       {Activation::none, Activation::relu, Activation::gelu, Activation::swiglu_gpt_oss}) {
    // With ReLU, the epilogue is simple.
    const Index n = activation == Activation::relu ? 72 : 76;
    GemmCase test = ragged_case(false, Format::mxfp4, 40, n, 200);
    test.epilogue = {.alpha = 0x1p-3F, .activation = activation};
    if (activation == Activation::none) {
      test.epilogue.beta = -.75F;
      test.c = normal_table(40, n, 4);
    }
    std::vector<GemmForm> forms;
    for (const ScalarType type : {bf16, f16, f32, f64}) {
      for (const Order order : {Order::right, Order::left}) {
        GemmForm form = weight_only(type, order);
        if (order == Order::right) form.c.padding = -(test.epilogue.is_gated() ? n / 2 : n) & 7;
        forms.push_back(form);
        form.a.type = type == f64 ? f32 : f64;
        forms.push_back(form);
      }
    }
    expect_every_tiling(test, forms);
  }
}

TEST_F(Ampere, RotatesAWhileStagingIt) {
  GemmCase test = ragged_case(false, Format::mxfp4, 37, 40, 384);
  test.a_format = Format::mxfp8;
  for (const int hadamard : {32, 128}) {
    test.hadamard = hadamard;
    expect_every_tiling(test, {{}, {.a = {.type = f32, .order = Order::left}}});
  }
}

// With a diagonal A and one power of two in B, C is A as the kernel saw it.
TEST_F(Ampere, AWeightOnlyAKeepsEveryBit) {
  constexpr double inf = std::numeric_limits<double>::infinity();
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const auto expect_kept = [&](ScalarType type, double gain, const std::vector<double>& values) {
    const auto count = std::ssize(values);
    const GemmCase test{
        .a = Table(count, count, [&](Index i, Index j) { return i == j ? values[i] : 0; }),
        .b = quantize_table(Table(3, count, gain))};
    GemmForm form = weight_only(type, Order::left);
    form.c.type = type == f64 ? f64 : f32;
    expect_every_tiling(test, form,
                        exactly(Table(count, 3, [&](Index i, Index) { return values[i] * gain; })));
  };
  expect_kept(f32, 0x1p48, {0x1.FFFFFEp-126, -0x1.000002p-126, 0x1.010102p-118, 0x1p-149, inf});
  expect_kept(f32, 0x1p-46, {0x1.FFFFFEp127, -0x1.00FFFEp127, 0x1.55555Ap0, -inf, nan});
  expect_kept(f16, 1, {65504, -0x1.004p0, 0x1.FF8p-15, 0x1p-24, inf, nan});
  expect_kept(f64, 0x1p40, {0x1.FFFFFFFFFFFFFp900, -0x1.0000000000001p-900, inf, nan});
}

TEST_F(Ampere, StagesATallAInBatches) {
  try_only({{.block_m = 32, .warp_tiles = 2, .slices = 2, .step_blocks = 4}});
  GemmCase test = ragged_case(false, Format::mxfp4, 1403, 2, 8192, 3);
  test.offsets = {2, 690, 720, 1400};
  const GemmForm form = weight_only(f32, Order::right);
  ASSERT_GT(test.a.values.size() * 6, default_workspace_bytes);
  expect_every_tiling(test, {form});
}

// Small enough for compute-sanitizer's racecheck.
using AmpereRaces = Ampere;

TEST_F(AmpereRaces, EveryPathThroughSharedMemory) {
  try_only({{16, 1, 4, 8, 2}, {32, 2, 2, 4}, {64, 4, 1, 4}, {128, 4, 1, 2}});
  for (const bool is_transposed : {false, true}) {
    expect_every_tiling(ragged_case(is_transposed, Format::mxfp4, 72, 40, 584),
                        {{.b = {.misalignment = 1}},
                         weight_only(bf16, Order::left),
                         weight_only(f32, Order::left),
                         weight_only(f64, Order::left)});
  }
}

}  // namespace
}  // namespace MXKernels::test
