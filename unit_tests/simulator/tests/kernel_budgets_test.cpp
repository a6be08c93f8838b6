// What the kernels are held to in the place of a timing: counts, and the compiler's metadata.
#include <gmock/gmock.h>

#include "counted_call.hpp"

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
    const Call call{16, 16, 2080, kind};
    for (const auto& [kernel, cost] : rank(GetParam(), call)) {
      EXPECT_EQ(count(GetParam(), call, kernel.name).bank_conflicts(), 0) << kernel.name;
    }
  }
}

TEST_P(Budgets, AShortKCostsOneRoundTripHoweverManyStoresFollow) {
  for (const OperandKind kind : all_kinds) {
    const Call call{128, 64, 256, kind};
    for (const auto& [kernel, cost] : rank(GetParam(), call)) {
      EXPECT_EQ(count(GetParam(), call, kernel.name).product().round_trips, 1) << kernel.name;
    }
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

TEST_P(Gfx950Budgets, HeadlineShapes) {
  for (const Call& call : {Call{4, 2880, 512}, Call{16, 2112, 7168}, Call{32, 4096, 512},
                           Call{32, 2880, 512}, Call{64, 7168, 2048}, Call{256, 3072, 1536}}) {
    const std::string kernel = rank(gfx950, call).at(0).kernel.name;
    SCOPED_TRACE(testing::Message() << kernel << ' ' << call.m << 'x' << call.n << 'x' << call.k);
    const CallCounts counts = count(gfx950, call, kernel);
    EXPECT_LE(counts.launches.size(), call.k == 7168 || call.m == 256 ? 2 : 1);
    EXPECT_GE(counts.product().workgroups, 128);
    EXPECT_LE(counts.most_bytes_read_by_a_workgroup(), 256 * 1024);
    EXPECT_LE(counts.round_trips(), call.k == 512 ? 2 : 8);
    if (call.m <= 32) {
      EXPECT_EQ(counts.bytes_read("B"), bytes_of_b(call));
    }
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
    EXPECT_GE(loop.fewest_mfmas_over_a_load, 128);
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
