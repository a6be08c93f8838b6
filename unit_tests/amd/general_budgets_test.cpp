// What the general kernel is held to, and the products that it brings to the matrix cores.
#include <gmock/gmock.h>

#include "backends/hip/general_shapes.hpp"
#include "contract/fixture.hpp"
#include "counted_call.hpp"

namespace MXKernels::simulator {
namespace {

using detail::Format;
using detail::OperandKind;
using detail::ScalarType;

class GeneralBudgets : public testing::TestWithParam<Gpu> {
 protected:
  void SetUp() override {
    if (code_for(GetParam()) == nullptr) GTEST_SKIP() << "this build has no code for it";
  }

  static Call weight_only(ScalarType type, Index m, Index n, Index k, bool is_b_transposed) {
    return {.m = m,
            .n = n,
            .k = k,
            .a = OperandKind::weight_only,
            .type = type,
            .is_b_transposed = is_b_transposed};
  }
};

INSTANTIATE_TEST_SUITE_P(On, GeneralBudgets, testing::ValuesIn(all_gpus),
                         testing::PrintToStringParamName());

TEST_P(GeneralBudgets, AComputeUnitHoldsTheWorkgroupsThatTheModelCountsOn) {
  for (int number = 0; const auto& variant : detail::hip::general_variants) {
    const auto& kernel =
        code_for(GetParam())->kernel("general_gemm<" + std::to_string(number++) + ">");
    EXPECT_LE(variant.occupancy * detail::round_up(kernel.properties.at("vgpr_count"), 8), 512);
    EXPECT_LE(variant.occupancy * kernel.properties.at("group_segment_fixed_size"), 64 * 1024);
  }
}

TEST_P(GeneralBudgets, MainLoops) {
  struct Budget {
    ScalarType type;
    Index mfmas;  // for 32 of K on a 16x16 tile, with gfx950's instructions
    Index vector;
  };
  constexpr Budget budgets[] = {{ScalarType::bf16, 1, 30},
                                {ScalarType::f16, 2, 180},
                                {ScalarType::f32, 3, 290},
                                {ScalarType::f64, 8, 290}};
  const bool is_gfx950 = GetParam().device.architecture == Architecture::gfx950;
  for (const auto& [type, mfmas, vector] : budgets) {
    for (const bool is_left : {false, true}) {
      for (const bool is_transposed : {false, true}) {
        // Without a workspace, K is not split. The ragged K keeps bfloat16 from the tile kernel.
        Call call = weight_only(type, 16, 128, is_left ? 124 : 128, is_transposed);
        call.is_layout_left = is_left;
        for (const auto& [kernel, cost] : rank(GetParam(), call, 0)) {
          if (kernel.name.find("general") == std::string::npos) continue;
          SCOPED_TRACE(testing::Message() << kernel.name << (is_left ? ", left" : "")
                                          << (is_transposed ? ", transposed" : ""));
          Call longer = call;
          longer.k += 64;
          const LaunchCounts before = count(GetParam(), call, kernel.name).product();
          const LaunchCounts after = count(GetParam(), longer, kernel.name).product();
          const auto in_a_chunk = [&](Unit unit) {
            return after.longest_wave[unit] - before.longest_wave[unit];
          };
          const int rows = plan(GetParam(), call, kernel.name).value_or(Planned{}).tile_rows;
          EXPECT_EQ(in_a_chunk(Unit::matrix),
                    rows / 4 * mfmas * (is_gfx950 || type == ScalarType::f64 ? 1 : 2));
          EXPECT_LE(in_a_chunk(Unit::vector), vector + (is_gfx950 ? 40 : 100) + (is_left ? 80 : 0) +
                                                  (is_transposed ? 32 : 0));
          EXPECT_EQ(after.min_mfmas_over_a_load, in_a_chunk(Unit::matrix));
          EXPECT_EQ(after.round_trips, 3);
          EXPECT_EQ(after.bank_conflicts, 0);
          EXPECT_EQ(after.bytes_read.at("B"), bytes_of_b(longer));
        }
      }
    }
  }
}

TEST_P(GeneralBudgets, TransposedHasHalfTheModelledSpeedOfTheForwardProduct) {
  constexpr std::pair<Index, Index> weights[] = {{128, 128},   {2880, 512},  {7168, 2048},
                                                 {2112, 7168}, {4096, 4096}, {16384, 16384}};
  for (const ScalarType type : test::all_types) {
    for (const auto& [n, k] : weights) {
      for (const Index m : {64, 96, 128, 160, 256, 1024, 8192}) {
        for (const Index groups : {0, 8}) {
          Call forward = weight_only(type, m * std::max<Index>(groups, 1), n, k, false);
          if (groups > 0) forward.offsets = random_offsets(groups, forward.m);
          Call backward = forward;
          std::swap(backward.n, backward.k);
          backward.is_b_transposed = true;
          const RankedKernel chosen = rank(GetParam(), backward).at(0);
          EXPECT_LE(chosen.cost, 2 * rank(GetParam(), forward).at(0).cost)
              << chosen.kernel.name << " for " << m << 'x' << n << 'x' << k << " in " << groups
              << " groups";
        }
      }
    }
  }
}

TEST_P(GeneralBudgets, WeightOnlyProductsNeedNoWorkspaceInAnyTypeFormatOrOrientation) {
  for (const ScalarType type : test::all_types) {
    for (const Format format : test::all_formats) {
      for (const bool is_transposed : {false, true}) {
        Call call = weight_only(type, 262144, 16, 30, is_transposed);
        call.b_format = format;
        call.is_layout_left = true;
        EXPECT_FALSE(rank(GetParam(), call, 0).empty());
        call.offsets = {0, 1000, call.m};
        EXPECT_FALSE(rank(GetParam(), call, 0).empty());
      }
    }
  }
}

TEST_P(GeneralBudgets, NoPairOfFormatsFallsToPortable) {
  for (const Format a : test::all_formats) {
    for (const Format b : test::all_formats) {
      for (const OperandKind kind : {OperandKind::quantized, OperandKind::prequantized}) {
        const Call call{.m = 77, .n = 2881, .k = 2880, .a = kind, .a_format = a, .b_format = b};
        const std::vector<RankedKernel> ranked = rank(GetParam(), call);
        ASSERT_FALSE(ranked.empty());
        EXPECT_TRUE(plan(GetParam(), call, ranked[0].kernel.name)) << ranked[0].kernel.name;
      }
    }
  }
}

}  // namespace
}  // namespace MXKernels::simulator
