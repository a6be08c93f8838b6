// What the contract suite cannot reach: tilings that the planner picks only for other sizes or
// devices, and launches that overlap.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <MXKernels.hpp>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <random>
#include <tuple>

#include "api/gpu_stream.hpp"
#include "backends/cuda/sm90_launch.hpp"
#include "backends/cuda/sm90_plan.hpp"
#include "contract/fixture.hpp"
#include "kokkos/platform.hpp"
#include "support/gemm_case.hpp"
#include "support/target.hpp"

namespace MXKernels::test {
namespace {

using detail::cuda::Job;
using detail::cuda::Method;
using detail::cuda::Residency;
using detail::cuda::Tiling;

// Each block_m with each shape of thread block and cluster, and with the fewest and the most
// stages.
std::vector<Tiling> tilings_for(Method method, const std::vector<int>& block_ms,
                                const GemmProblem& problem) {
  constexpr Tiling shapes[] = {{.warpgroup_tiles = 1},
                               {.warpgroup_tiles = 4},
                               {.cta_slices = 2},
                               {.cta_slices = 3},
                               {.warpgroup_tiles = 2, .cta_slices = 2},
                               {.warpgroup_tiles = 2, .cluster_size = 2},
                               {.warpgroup_tiles = 3, .cluster_size = 5},
                               {.cta_slices = 2, .cluster_size = 3},
                               {.cta_slices = 4, .cluster_size = 8},
                               {.warpgroup_tiles = 2, .residency = Residency::paired},
                               {.warpgroup_tiles = 1, .residency = Residency::persistent},
                               {.warpgroup_tiles = 3, .residency = Residency::persistent}};
  std::vector<Tiling> tilings;
  for (const int block_m : block_ms) {
    if (!is_compiled(method, block_m)) continue;
    for (Tiling shape : shapes) {
      shape.method = method;
      shape.block_m = block_m;
      if (shape.warpgroups() > detail::cuda::max_warpgroups(block_m)) continue;
      auto tiling = with_stages(shape, Job(method, problem));
      if (!tiling) continue;
      tilings.push_back(*tiling);
      if (method != Method::fused && std::exchange(tiling->stages, 2) > 2) {
        tilings.push_back(*tiling);
      }
    }
  }
  return tilings;
}

class Hopper : public Api {
 protected:
  void SetUp() override {
    Api::SetUp();
    if (IsSkipped()) return;
    context_ = platform_of(instance_of(Exec{})).context;
    if (context_.device.architecture != Architecture::hopper) GTEST_SKIP() << "not a Hopper GPU";
  }

  // The products must be exact, so that all tilings give the same bytes.
  void expect_every_tiling(const GemmCase& test, const std::vector<GemmForm>& forms,
                           const std::vector<Method>& methods = {Method::fused, Method::staged}) {
    const Product expected = model_product(test, OperandKind::quantized);
    ASSERT_TRUE(expected.is_exact());
    expect_every_tiling(test, forms, methods, expected);
  }

  void expect_every_tiling(const GemmCase& test, const std::vector<GemmForm>& forms,
                           const std::vector<Method>& methods, const Product& expected) {
    context_.device.processors = 3;  // so that a persistent thread block has several tiles
    for (const GemmForm& form : forms) {
      const GemmOperands operands(test, form);
      const HostDense c = operands.fresh_c();
      const GemmProblem problem = on_device(operands.problem(c));
      std::vector<char> right;
      for (const Method method : methods) {
        if (!plan_gemm(method, problem, context_.device)) continue;
        for (const Tiling& tiling : tilings_for(method, block_ms_, problem)) {
          std::vector<char> result = result_of(problem, tiling);
          if (result == right) continue;
          std::memcpy(c.output().data, result.data(), result.size());
          ASSERT_TRUE(keeps_contract(c.table(), form.c.type, expected, test))
              << form << "; method " << static_cast<int>(method) << ", block_m " << tiling.block_m
              << ", block_n " << tiling.block_n() << ", " << tiling.cta_slices
              << " slices in each of " << tiling.cluster_size << " thread blocks, " << tiling.stages
              << " stages, residency " << static_cast<int>(tiling.residency);
          right = std::move(result);
        }
      }
      EXPECT_FALSE(right.empty()) << form;
    }
  }

  void expect_tiling(const GemmCase& test, const Tiling& shape) {
    const GemmOperands operands(test, {.b = packed_as(Packing::hopper)});
    const HostDense c = operands.fresh_c();
    const GemmProblem problem = on_device(operands.problem(c));
    const std::vector<char> result =
        result_of(problem, with_stages(shape, Job(shape.method, problem)).value_or(shape));
    std::memcpy(c.output().data, result.data(), result.size());
    EXPECT_TRUE(keeps_contract(c.table(), ScalarType::bf16,
                               model_product(test, OperandKind::quantized), test));
  }

  // The GPU then reads a dense A slowly, across the bus.
  void keep_a_on_the_host() { is_a_on_the_host_ = true; }

  void try_only_block_ms(const std::vector<int>& block_ms) { block_ms_ = block_ms; }

 private:
  // Copies each operand to an allocation of just its size.
  GemmProblem on_device(const GemmProblem& problem) {
    return std::get<GemmProblem>(relocate(problem, [&](const Footprint& bytes, bool /*is_output*/) {
      const bool stays = is_a_on_the_host_ && bytes.data == problem.a.dense.data;
      operands_.push_back(stays ? pinned_bytes(bytes.span()) : device_bytes(bytes.span()));
      check(cudaMemcpy(operands_.back().get(), bytes.data, bytes.span(), cudaMemcpyDefault));
      return operands_.back().get();
    }));
  }

  // Fills C and the workspace with NaN, multiplies, and returns the bytes of C.
  std::vector<char> result_of(const GemmProblem& problem, const Tiling& tiling) {
    const std::size_t needed = workspace_bytes(Job(tiling.method, problem), tiling.block_m);
    if (needed != context_.scratch.bytes) {
      workspace_ = device_bytes(needed);
      context_.scratch = {.data = static_cast<std::byte*>(workspace_.get()), .bytes = needed};
    }
    std::vector<char> bytes(footprint(problem.c).span());
    check(cudaMemset(problem.c.data, 0xFF, bytes.size()));
    if (needed > 0) check(cudaMemset(workspace_.get(), 0xFF, needed));
    check(cudaDeviceSynchronize());
    launch_gemm(problem, tiling, context_);
    check(cudaDeviceSynchronize());
    check(cudaMemcpy(bytes.data(), problem.c.data, bytes.size(), cudaMemcpyDeviceToHost));
    return bytes;
  }

  static std::shared_ptr<void> device_bytes(std::size_t bytes) {
    void* data = nullptr;
    check(cudaMalloc(&data, bytes));
    return {data, cudaFree};
  }

  static std::shared_ptr<void> pinned_bytes(std::size_t bytes) {
    void* data = nullptr;
    check(cudaMallocHost(&data, bytes));
    return {data, cudaFreeHost};
  }

  Context context_;
  std::vector<int> block_ms_{detail::cuda::block_m_choices.begin(),
                             detail::cuda::block_m_choices.end()};
  bool is_a_on_the_host_ = false;
  std::shared_ptr<void> workspace_;
  std::vector<std::shared_ptr<void>> operands_;
};

constexpr PackedForm hopper = packed_as(Packing::hopper);
constexpr DenseForm halves{.type = ScalarType::f16};
constexpr DenseForm floats{.type = ScalarType::f32};
constexpr DenseForm left_floats{.type = ScalarType::f32, .order = Order::left};

// Ragged everywhere, with two of the widest tiles, and fewer steps than 4 x 8 slices. A is the same
// whether it is quantised or not.
GemmCase ragged_case(Index rows_of_b) {
  GemmCase test = normal_case(detail::cuda::block_m_choices.back() + 11, rows_of_b, 1624);
  test.a = round_trip(test.a);
  test.bias = normal_table(1, rows_of_b, 3);
  return test;
}

TEST_F(Hopper, EveryTilingIsExact) {
  GemmCase test = ragged_case(270);
  test.bias = {};
  expect_every_tiling(test, {{.b = hopper, .c = floats},
                             {.c = left_floats},
                             {.a = left_floats, .b = hopper, .c = left_floats},
                             {.a = {.order = Order::left}, .b = {}, .c = floats}});
}

TEST_F(Hopper, EveryTilingAddsTheBias) {
  GemmCase test = ragged_case(270);
  test.epilogue.activation = Activation::relu;
  expect_every_tiling(
      test, {{.b = hopper}, {.kind = OperandKind::weight_only, .b = hopper}, {.bias = floats}});
}

TEST_F(Hopper, EveryTilingKeepsToItsGroup) {
  GemmCase test = ragged_case(5 * Index{80});
  test.offsets = {3, 4, 4, 15, 230, test.a.rows - 2};
  expect_every_tiling(
      test, {{.b = hopper}, {.kind = OperandKind::weight_only}, {.b = hopper, .c = floats}});
  test.epilogue = {.alpha = 0x1p-5F, .activation = Activation::swiglu};
  expect_every_tiling(test, {{.kind = OperandKind::weight_only, .b = hopper}});
}

TEST_F(Hopper, EveryTilingAppliesAnActivationToAnyC) {
  GemmCase test = ragged_case(270);
  for (const Activation activation : {Activation::gelu, Activation::swiglu_gpt_oss}) {
    test.epilogue = {.alpha = 0x1p-5F, .activation = activation};
    expect_every_tiling(test, {{.b = hopper},
                               {.b = hopper, .c = left_floats},
                               {.b = hopper, .c = halves, .bias = halves},
                               {.b = hopper, .c = {.type = ScalarType::f16, .order = Order::left}},
                               {.b = hopper, .c = {.type = ScalarType::f64}}});
  }
}

BlockTable identity(Index size) {
  return quantize_table(Table(size, size, [](Index row, Index col) { return row == col ? 1 : 0; }));
}

// Any sign and mantissa. A row spans from 1 to 40 binades, so that E5M2's subnormals occur too.
Table random_bfloat16s(Index rows, Index cols) {
  std::mt19937 random(1);
  return {
      rows, cols, [&](Index row, Index /*col*/) {
        const auto exponent = 140 - random() % (1 + row % 40);
        return bfloat16::from_bits(static_cast<std::uint16_t>((random() & 0x807F) | exponent << 7));
      }};
}

// B is the identity, so C shows every value that the tensor cores were given.
TEST_F(Hopper, EveryFormatRuleAndRotationOfAGivesTheCodecsValues) {
  constexpr Index k = 128;
  try_only_block_ms({32});
  GemmCase test{.a = random_bfloat16s(400, k), .b = identity(k)};
  const Index spoilt_rows[] = {5, 6};
  test.a(5, 40) = std::numeric_limits<double>::infinity();
  test.a(6, 127) = std::numeric_limits<double>::quiet_NaN();
  for (const Format format : all_formats) {
    for (const ScaleRule rule : all_rules) {
      for (const int hadamard : {0, 32, 128}) {
        test.a_format = format;
        test.rule = rule;
        test.hadamard = hadamard;
        SCOPED_TRACE(testing::Message() << test);
        Table c = dequantize_table(test.quantized_a());
        for (double& value : c.values) value += 0.;  // a sum of zeros is +0
        for (const Index row : spoilt_rows) std::fill_n(&c(row, 0), k, test.a(6, 127));
        expect_every_tiling(test,
                            {{.b = hopper, .c = floats},
                             {.a = left_floats, .c = floats},
                             {.kind = OperandKind::prequantized, .b = hopper, .c = floats}},
                            {Method::fused, Method::staged}, exactly(c));
      }
    }
  }
}

UnpackedBlock unpacked(const detail::Block& block) {
  UnpackedBlock result{.codes = {}, .scale = block.scale};
  for (int j = 0; j < detail::block_size; ++j) result.codes.put_code(j, block.codes.code(j));
  return result;
}

// The contract limits only the scales of the other blocks.
TEST_F(Hopper, ABlockOfZerosMayHaveAnyFiniteScale) {
  GemmCase test = normal_case(3, 255, 64);
  for (Index row = 0; row < test.b.rows; ++row) {
    test.b(row, 1) = unpacked({.codes = {{0x88888888, 0, 0x80808080, 0x08080808}},
                               .scale = static_cast<std::uint8_t>(row)});
  }
  expect_every_tiling(test, {{.b = hopper, .c = floats}});
}

// Any codes, under the scale byte `scale_at(row, block)`. A block begins with a 6, so it quantises
// to itself.
BlockTable random_codes(Index rows, Index cols,
                        const std::function<Index(Index, Index)>& scale_at) {
  std::mt19937 random(rows);
  const auto word = [&] { return static_cast<std::uint32_t>(random()); };
  BlockTable table(rows, cols);
  for (Index row = 0; row < rows; ++row) {
    for (Index block = 0; block < blocks_in(cols); ++block) {
      table(row, block) = unpacked({.codes = {{word() | 7, word(), word(), word()}},
                                    .scale = static_cast<std::uint8_t>(scale_at(row, block))});
    }
  }
  return table;
}

// With one scale in each row, the sums keep to the 14 bits that the FP8 tensor cores hold.
GemmCase short_sums_case(Index m, Index rows_of_b, Index k) {
  const auto scale_at = [](Index row, Index /*block*/) { return 123 + row * 3 % 7; };
  return {.a = dequantize_table(random_codes(m, k, scale_at)),
          .b = random_codes(rows_of_b, k, scale_at)};
}

const std::vector<GemmForm> fp8_forms = {
    {.b = hopper, .c = floats},
    {.a = left_floats, .b = hopper, .c = floats},
    {.kind = OperandKind::prequantized, .b = hopper, .c = floats}};

TEST_F(Hopper, EveryFp8TilingIsExactOnShortSums) {
  GemmCase test = short_sums_case(267, 400, 1632);
  expect_every_tiling(test, fp8_forms, {Method::fp8});
  test.bias = normal_table(1, test.b.rows, 3);
  test.offsets = {3, 4, 4, 15, 230, test.a.rows - 2};
  expect_every_tiling(test, {{.b = hopper}}, {Method::fp8});
  test.epilogue = {.alpha = 0x1p-5F, .activation = Activation::swiglu};
  expect_every_tiling(test, {{.b = hopper}}, {Method::fp8});
}

// Tiles that are short of rows take narrower instructions. These groups end on both sides of each
// width, and the widest tile has them all.
TEST_F(Hopper, EveryWidthOfATileCoversItsRows) {
  try_only_block_ms({128, 192, 256});
  std::vector<Index> offsets{0};
  for (const Index rows : {64, 65, 127, 129, 191, 193}) offsets.push_back(offsets.back() + rows);
  GemmCase test = short_sums_case(offsets.back(), 6 * Index{32}, 384);
  test.offsets = offsets;
  expect_every_tiling(test, {{.b = hopper}}, {Method::staged, Method::fp8});
}

// Each entry of C is one product. A row's scales span up to all of the contract's range, and its
// last block is zeros, where A has the value that pushes its others down to E4M3's subnormals.
TEST_F(Hopper, Fp8RoundsNoWeightWhateverItsScale) {
  constexpr Index k = 672;
  constexpr Index last_block = k / 32 - 1;
  std::mt19937 random(1);
  GemmCase test{.a = Table(k - 32, k),
                .b = random_codes(160, k,
                                  [&](Index row, Index /*block*/) {
                                    const Index spread = row % 49;
                                    return 127 - spread +
                                           static_cast<Index>(random() % (2 * spread + 1));
                                  }),
                .a_format = Format::mxfp8};
  for (Index row = 0; row < test.b.rows; ++row) test.b(row, last_block) = {};
  test.b(77, 9) = unpacked({.codes = {}, .scale = detail::nan_scale});
  for (Index row = 0; row < test.a.rows; ++row) {
    test.a(row, row) = std::ldexp(static_cast<int>(random() % 31) - 15, row % 14);
    test.a(row, k - 1) = 0x1p17;
  }
  test.rule = ScaleRule::ratio_ceil;
  for (const auto& offsets : {std::vector<Index>{}, {5, 301, test.a.rows}}) {
    test.offsets = offsets;
    expect_every_tiling(test, {fp8_forms.front()}, {Method::fp8},
                        exactly(model_product(test, OperandKind::quantized).values));
  }
}

double largest_magnitude(const Table& table, Index row) {
  double largest = 0;
  for (Index col = 0; col < table.cols; ++col)
    largest = std::max(largest, std::abs(table(row, col)));
  return largest;
}

// B is the identity, so C shows every value that the tensor cores were given.
TEST_F(Hopper, Fp8RoundsOnlyWhatLiesFarBelowTheLargestOfItsRowOfA) {
  constexpr Index k = 1152;  // more than one warp stages a row
  try_only_block_ms({64});
  GemmCase test{.a = random_bfloat16s(83, k), .b = identity(k)};
  test.a(5, 1100) = std::numeric_limits<double>::infinity();
  std::fill_n(&test.a(7, 0), k, 0);
  for (const Format format :
       {Format::mxfp4, Format::mxfp6, Format::mxfp6_e3m2, Format::mxfp8, Format::mxfp8_e5m2}) {
    for (const int hadamard : {0, 64}) {
      test.a_format = format;
      test.hadamard = hadamard;
      SCOPED_TRACE(testing::Message() << test);
      Product c = exactly(dequantize_table(test.quantized_a()));
      for (Index row = 0; row < c.values.rows; ++row) {
        const double largest = largest_magnitude(c.values, row);
        for (Index col = 0; col < k; ++col) {
          double& value = c.values(row, col) += 0.;  // a sum of zeros is +0
          if (std::abs(value) < 0x1p-13 * largest) c.tolerance(row, col) = 0x1p-17 * largest;
          if (row == 5) value = std::numeric_limits<double>::quiet_NaN();
        }
      }
      expect_every_tiling(test, fp8_forms, {Method::fp8}, c);
    }
  }
}

// The bound of docs/numerics.md.
Product fast_product(const GemmCase& test) {
  const Table a = dequantize_table(test.quantized_a());
  const Table b = dequantize_table(test.b);
  Product product = multiply(a, b);
  for (Index i = 0; i < a.rows; ++i) {
    const double largest = largest_magnitude(a, i);
    for (Index j = 0; j < b.rows; ++j) {
      double& bound = product.tolerance(i, j) = 0;
      for (Index term = 0; term < a.cols; ++term) {
        bound +=
            (static_cast<double>(a.cols) * 0x1p-12 * std::abs(a(i, term)) + 0x1p-17 * largest) *
            std::abs(b(j, term));
      }
    }
  }
  return product;
}

// Truncation errs most where all products have one sign, and most are small beside the first.
TEST_F(Hopper, Fp8KeepsItsBound) {
  for (const Index k : {8, 32, 136, 1000}) {
    GemmCase test{.a = wide_table(70, k, 6, 1), .b = quantize_table(wide_table(48, k, 6, 2))};
    test.a_format = Format::mxfp8;
    expect_every_tiling(test, {fp8_forms.front()}, {Method::fp8}, fast_product(test));
    test.a = Table(70, k, [](Index row, Index col) { return col == 0 ? 1 << row % 16 : 1.875; });
    test.b = quantize_table(Table(48, k, [](Index row, Index col) { return col == 0 ? row : 3; }));
    expect_every_tiling(test, {fp8_forms.front()}, {Method::fp8}, fast_product(test));
  }
}

TEST_F(Hopper, Fp8StagesItsLongestRows) {
  constexpr Index k = Index{detail::cuda::max_fp8_steps} * detail::cuda::step_size;
  try_only_block_ms({64, 256});
  GemmCase test = short_sums_case(9, 16, k);
  for (Index i = 0; i < std::ssize(test.a.values); ++i)
    test.a.values[i] *= i % 32 == 0 ? 1 : i % 31 == 0;
  for (Index i = 0; i < std::ssize(test.b.blocks); ++i) test.b.blocks[i].codes.put_code(0, 0);
  expect_every_tiling(test, fp8_forms, {Method::fp8});
}

TEST_F(Hopper, OnlyFastAccumulationChoosesFp8AndItStaysCloseOnActivationsWithOutliers) {
  constexpr Index size = 2048;
  const Exec exec;
  Table values = normal_table(size, size, 1);
  for (Index i = 77; i < size * size; i += 256) values.values[i] *= 32;
  const auto a = view_of<Right<bfloat16>>(values);
  const Quantized b = quantized_matrix(normal_table(size, size, 2), native);
  const Right<float> c("C", size, size);
  const auto product = [&](Accumulation accumulation, const std::string& kernel) {
    const GemmOptions options{.accumulation = accumulation, .workspace = Workspace(exec)};
    EXPECT_EQ(gemm_kernels(exec, quantized<mxfp8>(a), b, c, options).front().name, kernel);
    gemm(exec, quantized<mxfp8>(a), b, c, options);
    return read(c).values;
  };
  const std::vector<double> exact = product(Accumulation::fp32, "hopper_bf16_staged_gemm");
  const std::vector<double> fast = product(Accumulation::fast, "hopper_fp8_staged_gemm");
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    error += (fast[i] - exact[i]) * (fast[i] - exact[i]);
    norm += exact[i] * exact[i];
  }
  EXPECT_LT(std::sqrt(error / norm), 0.003);
}

// Every GPU refuses these kernels a cluster of 16, as a small partition does one of 8.
TEST_F(Hopper, ARefusedClusterIsHalvedOrElseNamed) {
  for (const Method method : {Method::fused, Method::staged, Method::fp8})
    expect_tiling(short_sums_case(20, 208, 4096),
                  {.method = method, .block_m = 64, .cluster_size = 16});
  const auto with_too_much_of_a = [&] {
    expect_tiling(short_sums_case(20, 16, 16384),
                  {.method = Method::fused, .block_m = 64, .cluster_size = 16});
  };
  EXPECT_THAT(with_too_much_of_a,
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("cluster of 16")));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

// Each row has one byte that is not zero, so that Inf and NaN spoil no other code.
TEST_F(Hopper, EveryCodeOfAPrequantizedAIsMultipliedAsItsValue) {
  constexpr Index m = 256;
  const Exec exec;
  const Quantized b = quantized_matrix(Table(16, 32, 1), native);
  const Right<float> c("C", m, 16);
  const Right<float> expected("expected", m, 16);
  const auto check_format = [&]<class Tag>(Tag) {
    const Matrix<Tag, Space> a(exec, "A", m, 32);
    exec.fence();
    const auto elements = Kokkos::create_mirror(a.elements());
    for (Index row = 0; row < m; ++row) elements(row, 0).bits = static_cast<std::uint8_t>(row);
    Kokkos::deep_copy(a.elements(), elements);
    Kokkos::deep_copy(a.scales(), e8m0{130});
    gemm(exec, a, b, c, {.workspace = Workspace(exec), .kernel = "hopper_bf16_staged_gemm"});
    gemm(exec, a, b, expected, {.kernel = "portable"});
    EXPECT_TRUE(same_values(read(c), read(expected), ScalarType::f32));
  };
  std::apply([&](auto... tags) { (check_format(tags), ...); },
             std::tuple<mxfp6, mxfp6_e3m2, mxfp8, mxfp8_e5m2, mxint8>{});
}

// Every use of shared memory, in cases that compute-sanitizer's racecheck can finish.
class HopperRaces : public Hopper {
 protected:
  void expect_every_tiling_of(Method method) {
    try_only_block_ms({method == Method::fused ? 32 : 128});
    GemmCase test = short_sums_case(20, 208, 672);
    expect_every_tiling(test, {{.b = hopper}}, {method});
    test.epilogue = {.alpha = 0x1p-5F, .activation = Activation::gelu};
    expect_every_tiling(test, {{.b = hopper}}, {method});
    test.epilogue = {};
    test.offsets = {1, 18};
    expect_every_tiling(test, {method == Method::fp8 ? fp8_forms[1] : GemmForm{.c = floats}},
                        {method});
  }
};

TEST_F(HopperRaces, Fused) { expect_every_tiling_of(Method::fused); }
TEST_F(HopperRaces, Staged) { expect_every_tiling_of(Method::staged); }
TEST_F(HopperRaces, Fp8) { expect_every_tiling_of(Method::fp8); }

// The multiplying kernel starts while A is still being staged.
TEST_F(Hopper, TheWorkspaceIsReadOnlyOnceItIsWritten) {
  keep_a_on_the_host();
  expect_every_tiling(short_sums_case(256, 16, 4096), {{.b = hopper}},
                      {Method::staged, Method::fp8});
}

// The workspace is too small for all rows at once.
TEST_F(Hopper, Float16GroupsInSeveralBatchesAreCapturedAndReplayed) {
  constexpr Index m = 270000;
  constexpr Index n = 32;
  constexpr Index k = 64;
  static_assert(m * detail::cuda::tile_bytes(1) > detail::default_workspace_bytes);
  GpuStream stream;
  const Exec exec = stream.instance();
  const Right<float16> a("A", m, k);
  const Quantized b = quantized_matrix(normal_table(3 * n, k, 2), native);
  const auto bias =
      Kokkos::subview(view_of<Right<float16>>(normal_table(1, 3 * n, 3)), 0, Kokkos::ALL);
  const Right<float16> c("C", m, n);
  const Right<float16> expected("expected", m, n);
  const Kokkos::View<int*, Space> offsets("offsets", 4);
  GemmOptions options{.bias = bias, .activation = Activation::relu, .workspace = Workspace(exec)};
  Kokkos::fence();
  options.kernel = "hopper_bf16_staged_gemm";
  stream.capture([&] { grouped_gemm(exec, quantized<mxfp4>(a), b, c, offsets, options); });

  options.kernel = "portable";
  const auto on_host = [](const auto& view) {
    return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, view);
  };
  for (const int cut : {7, 150000}) {
    const int starts[] = {1, cut, cut + 1200, m};
    Kokkos::deep_copy(offsets, Kokkos::View<const int*, Kokkos::HostSpace>(starts, 4));
    write(a, Table(m, k, [&](Index row, Index col) { return (row + cut) * (col + 3) % 23 - 11; }));
    stream.replay();
    grouped_gemm(exec, quantized<mxfp4>(a), b, expected, offsets, options);
    exec.fence();
    EXPECT_EQ(std::memcmp(on_host(c).data(), on_host(expected).data(), c.size() * sizeof(float16)),
              0);
  }
}

// The kernels of a graph start before their predecessors end, and must not read too early.
TEST_F(Hopper, EachCallSeesWhatTheCallBeforeItWrote) {
  constexpr Index size = 256;
  constexpr int layers = 6;
  GpuStream stream;
  const Exec exec = stream.instance();
  const Workspace workspace(exec);
  const auto a = view_of<Right<bfloat16>>(normal_table(size, size, 1));
  const Quantized b(exec, "B", size, size, native);
  std::vector<Right<bfloat16>> results;
  results.reserve(layers);
  for (int layer = 0; layer < layers; ++layer) results.emplace_back("C", size, size);

  // Each result is both operands of the next product.
  const auto chain = [&](const std::string& kernel, const auto& between_calls) {
    for (int layer = 0; layer < layers; ++layer) {
      const Right<bfloat16> input = layer == 0 ? a : results[layer - 1];
      quantize(exec, input, b);
      between_calls();
      gemm(exec, quantized<mxfp4>(input), b, results[layer],
           {.alpha = 1.F / size,
            .accumulation = Accumulation::fast,
            .workspace = workspace,
            .kernel = kernel});
      between_calls();
    }
  };
  for (const KernelInfo& kernel :
       gemm_kernels(exec, quantized<mxfp4>(a), b, results[0],
                    {.accumulation = Accumulation::fast, .workspace = workspace})) {
    if (kernel.name == "portable") continue;
    Kokkos::fence();
    chain(kernel.name, [&] { exec.fence(); });
    const Table expected = read(results.back());
    stream.capture([&] { chain(kernel.name, [] {}); });
    for (int replay = 0; replay < 5; ++replay) {
      for (const auto& result : results) write(result, Table(size, size, replay));
      stream.replay();
      EXPECT_TRUE(same_values(read(results.back()), expected, ScalarType::bf16)) << kernel.name;
    }
  }
}

}  // namespace
}  // namespace MXKernels::test
