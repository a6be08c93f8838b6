// What the kernels are held to in the place of a timing: counts, and the compiler's metadata.
#include <gmock/gmock.h>

#include "contract/fixture.hpp"
#include "counted_call.hpp"
#include "support/gemm_case.hpp"

namespace MXKernels::simulator {
namespace {

using detail::OperandKind;
using testing::HasSubstr;

constexpr OperandKind all_kinds[] = {OperandKind::quantized, OperandKind::prequantized,
                                     OperandKind::weight_only};

class Budgets : public testing::TestWithParam<Gpu> {
 protected:
  void SetUp() override {
    if (code_for(GetParam()) == nullptr) GTEST_SKIP() << "this build has no code for it";
  }
};
class Gfx950Budgets : public Budgets {};
class ExpandingBudgets : public Budgets {};

INSTANTIATE_TEST_SUITE_P(On, Budgets, testing::ValuesIn(all_gpus),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(On, Gfx950Budgets, testing::Values(gfx950),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(On, ExpandingBudgets, testing::Values(gfx942, gfx90a),
                         testing::PrintToStringParamName());

TEST_P(Budgets, NoKernelSpillsOrUsesScratch) {
  CodeObject& code = *code_for(GetParam());
  ASSERT_FALSE(code.kernel_names().empty());
  for (const std::string& name : code.kernel_names()) {
    const auto& properties = code.kernel(name).properties;
    for (const char* key : {"sgpr_spill_count", "vgpr_spill_count", "private_segment_fixed_size"}) {
      EXPECT_EQ(properties.at(key), 0) << name << ' ' << key;
    }
    EXPECT_EQ(properties.at("float_denorm_mode_32"), 3) << name << " flushes subnormals";
  }
}

TEST_P(Budgets, NoKernelMeetsABankConflict) {
  for (const OperandKind kind : all_kinds) {
    const Call call{.m = 16, .n = 16, .k = 2080, .a = kind, .activation = Activation::gelu};
    for (const auto& [kernel, cost] : rank(GetParam(), call)) {
      EXPECT_EQ(count(GetParam(), call, kernel.name).bank_conflicts(), 0) << kernel.name;
    }
  }
}

TEST_P(Budgets, AShortKCostsOneRoundTripHoweverManyStoresFollow) {
  for (const OperandKind kind : all_kinds) {
    for (const Activation activation : {Activation::none, Activation::swiglu}) {
      const Call call{.m = 128, .n = 16, .k = 256, .a = kind, .activation = activation};
      for (const auto& [kernel, cost] : rank(GetParam(), call)) {
        EXPECT_EQ(count(GetParam(), call, kernel.name).product().round_trips, 1) << kernel.name;
      }
    }
  }
}

TEST_P(Budgets, ALayoutLeftCAndItsBiasCostNoRoundTrip) {
  for (const detail::ScalarType type : test::all_types) {
    const Call call{.m = 32,
                    .n = 32,
                    .k = 64,
                    .a = OperandKind::weight_only,
                    .activation = Activation::relu,
                    .type = type,
                    .is_layout_left = true};
    const std::vector<RankedKernel> ranked = rank(GetParam(), call);
    ASSERT_FALSE(ranked.empty());
    for (const auto& [kernel, cost] : ranked) {
      // The general kernel loads the bias after its loop.
      EXPECT_LE(count(GetParam(), call, kernel.name).product().round_trips, 2) << kernel.name;
    }
  }
}

TEST_P(Budgets, BetaCostsNoMoreStores) {
  for (const detail::ScalarType type : {detail::ScalarType::bf16, detail::ScalarType::f32}) {
    const auto stores = [&](float beta) {
      test::GemmCase test = test::normal_case(32, 64, 128);
      test.epilogue.beta = beta;
      test.c = test::normal_table(32, 64, 4);
      const test::GemmOperands operands(test, {.c = {.type = type}});
      const test::HostDense c = operands.fresh_c();
      const detail::GemmProblem problem = operands.problem(c);
      const KernelInfo kernel = rank_kernels(GetParam(), problem).at(0).kernel;
      return simulate(GetParam(), problem, kernel, 0).back().stores;
    };
    EXPECT_EQ(stores(2), stores(0));
  }
}

TEST_P(Budgets, WeightsAreLoadedNonTemporallyIfTheyAreReadOnce) {
  const auto share = [](const Call& call, const std::string& kernel) {
    const LaunchCounts product = count(GetParam(), call, kernel).product();
    for (const auto& [region, bytes] : product.non_temporal_bytes) {
      EXPECT_TRUE(region == "B" || bytes == 0) << region;
    }
    return static_cast<double>(product.non_temporal_bytes.at("B")) /
           (static_cast<double>(call.n * call.k) / 2);
  };
  for (const OperandKind kind : all_kinds) {
    const Call call{.m = 16, .n = 32, .k = 2304, .a = kind};
    for (const auto& [kernel, cost] : rank(GetParam(), call)) {
      const int rows = plan(GetParam(), call, kernel.name).value_or(Planned{}).tile_rows;
      if (rows > 32) continue;
      SCOPED_TRACE(kernel.name);
      EXPECT_EQ(share(call, kernel.name), 1);
      EXPECT_EQ(share({rows + 1, 32, call.k, kind}, kernel.name), 0);
    }
    const Call experts{.m = 25, .n = 32, .k = 256, .a = kind, .offsets = {0, 16, 25}};
    EXPECT_EQ(share(experts, rank(GetParam(), experts).at(0).kernel.name), 2);
  }
}

TEST_P(Budgets, RaggedShapesAndPlainLayoutsStayOnMfmaWithoutAWorkspace) {
  for (const OperandKind kind : all_kinds) {
    for (const detail::Packing layout : {detail::Packing::aiter, detail::Packing::row_major}) {
      for (const Index m : {1, 77, 5001}) {
        EXPECT_FALSE(rank(GetParam(), {m, 2881, 2880, kind, layout}, 0).empty()) << m;
      }
    }
  }
}

TEST_P(Budgets, ExpertsWeightsAreReadOnceAndNotAtAllIfTheyHaveNoRows) {
  for (const OperandKind kind : all_kinds) {
    for (const auto& [groups, m] : {std::pair{2, 8}, {32, 16}, {256, 8}}) {
      Call call{.m = m, .n = 5760, .k = 2880, .a = kind, .offsets = random_offsets(groups, m)};
      const std::string kernel = rank(GetParam(), call).at(0).kernel.name;
      SCOPED_TRACE(testing::Message() << kernel << " for " << groups << " groups");
      EXPECT_THAT(kernel, testing::Not(HasSubstr("split_k")));
      call.n = 32;
      call.k = 256;
      const CallCounts counts = count(GetParam(), call, kernel);
      EXPECT_EQ(counts.bytes_read("B"), bytes_of_b(call));
      EXPECT_EQ(counts.product().round_trips, 2);  // the offsets, and then all else
      EXPECT_LE(counts.product().workgroups, 2 * m);
    }
  }
}

TEST_P(Gfx950Budgets, HeadlineShapes) {
  for (const Call& call : headline_calls()) {
    const std::string kernel = rank(gfx950, call).at(0).kernel.name;
    SCOPED_TRACE(testing::Message() << kernel << ' ' << call.m << 'x' << call.n << 'x' << call.k);
    const CallCounts counts = count(gfx950, call, kernel);
    EXPECT_LE(counts.launches.size(), call.k == 7168 || call.m == 256 ? 2 : 1);
    EXPECT_GE(counts.product().workgroups, 128);
    EXPECT_LE(counts.max_bytes_read_by_a_workgroup(), 256 * 1024);
    EXPECT_LE(counts.round_trips(), call.k == 512 ? 2 : 8);
    for (const LaunchCounts& launch : counts.launches) {
      // Even the 16x16 tile has 12 loads in its first chunks. They need only preloaded arguments.
      EXPECT_GE(launch.min_loads_before_arguments, 12);
    }
    if (call.m <= 32) {
      EXPECT_EQ(counts.bytes_read("B"), bytes_of_b(call));
    }

    // A wave does the same whatever N is, so one workgroup's columns show what the epilogue adds.
    Call part{.m = std::min<Index>(call.m, 32), .n = 128, .k = call.k};
    const CallCounts plain = count(gfx950, part, kernel);
    part.activation = Activation::relu;
    const CallCounts fused = count(gfx950, part, kernel);
    EXPECT_EQ(fused.round_trips(), plain.round_trips());
    EXPECT_LT(fused.instructions(), 1.05 * plain.instructions());
  }
}

TEST_P(Gfx950Budgets, LargeMainLoop) {
  for (const OperandKind kind : {OperandKind::quantized, OperandKind::prequantized}) {
    const LoopCounts loop = count_main_loop(gfx950, kind);
    EXPECT_THAT(loop.kernel, HasSubstr("256x256"));
    EXPECT_EQ(loop[Unit::matrix], 128);
    EXPECT_LE(loop[Unit::lds_read], 40);
    EXPECT_LE(loop[Unit::global_load], 20);
    EXPECT_LE(loop[Unit::vector] + loop[Unit::lds_write], 8);
    EXPECT_GE(loop.min_mfmas_over_a_load, 128);
  }
}

TEST_P(ExpandingBudgets, LargeMainLoop) {
  for (const OperandKind kind : all_kinds) {
    const LoopCounts loop = count_main_loop(GetParam(), kind);
    EXPECT_GT(loop[Unit::matrix], 0) << loop.kernel;
    EXPECT_LE(loop[Unit::vector], 4 * loop[Unit::matrix]) << loop.kernel;
  }
}

}  // namespace
}  // namespace MXKernels::simulator
