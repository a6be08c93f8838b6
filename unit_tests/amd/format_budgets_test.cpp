// The kernels for the formats beyond mxfp4 and for the rotation. `count` checks every result.
#include <gmock/gmock.h>

#include "counted_call.hpp"

namespace MXKernels::simulator {
namespace {

using detail::Format;
using detail::OperandKind;
using testing::HasSubstr;

struct Pair {
  Format a;
  Format b;
};

constexpr Pair native_pairs[] = {
    {Format::mxfp4, Format::mxfp4},      {Format::mxfp8, Format::mxfp4},
    {Format::mxfp8_e5m2, Format::mxfp4}, {Format::mxfp6, Format::mxfp4},
    {Format::mxfp6, Format::mxfp6},      {Format::mxfp8, Format::mxfp8}};

std::string chosen(const Gpu& gpu, const Call& call) { return rank(gpu, call).at(0).kernel.name; }

class NativePairs : public testing::TestWithParam<Pair> {
 protected:
  void SetUp() override {
    if (code_for(gfx950) == nullptr) GTEST_SKIP() << "this build has no code for it";
  }

  static Call with_formats(Call call, int hadamard) {
    call.a_format = GetParam().a;
    call.b_format = GetParam().b;
    call.hadamard = hadamard;
    return call;
  }

  // Runs every tile kernel that is listed, and returns how many there were.
  static int expect_clean(const Call& call) {
    int kernels = 0;
    for (const auto& [kernel, cost] : rank(gfx950, call)) {
      if (plan(gfx950, call, kernel.name).value_or(Planned{}).tile_rows > 32) continue;
      SCOPED_TRACE(testing::Message() << kernel.name << " with K = " << call.k);
      EXPECT_THAT(kernel.name, HasSubstr("gfx950_"));
      const CallCounts counts = count(gfx950, call, kernel.name);
      EXPECT_EQ(counts.bank_conflicts(), 0);
      if (call.k <= 512) {
        EXPECT_EQ(counts.product().round_trips, 1);
      }
      ++kernels;
    }
    return kernels;
  }
};

INSTANTIATE_TEST_SUITE_P(Of, NativePairs, testing::ValuesIn(native_pairs), [](const auto& pair) {
  return std::string(element_format(pair.param.a).name) + "_by_" +
         element_format(pair.param.b).name;
});

TEST_P(NativePairs, TileKernelsAreRightAndMeetNoBankConflict) {
  using enum detail::Packing;
  // One row of tiles and several; a K that ends inside a block, and one that goes round each loop.
  EXPECT_GE(expect_clean(with_formats({.m = 3, .n = 72, .k = 384}, 128)), 3);
  EXPECT_GE(expect_clean(with_formats({.m = 35, .n = 24, .k = 1728, .layout = row_major}, 64)), 3);
  EXPECT_GE(expect_clean(with_formats({.m = 35, .n = 24, .k = 2144}, 32)), 3);
  if (GetParam().a == Format::mxfp4) return;
  EXPECT_GE(expect_clean(with_formats({.m = 5, .n = 136, .k = 1640}, 0)), 3);
  const Call packed{.m = 35, .n = 24, .k = 1192, .a = OperandKind::prequantized};
  EXPECT_GE(expect_clean(with_formats(packed, 0)), 2);
}

TEST_P(NativePairs, HeadlineShapesFuseTheQuantisationAndTheRotation) {
  for (const Call& call : headline_calls()) {
    const auto launches = [](const Call& planned) {
      return plan(gfx950, planned, chosen(gfx950, planned)).value_or(Planned{}).launches.size();
    };
    for (const int hadamard : {0, 32, 64, 128}) {
      const Call other = with_formats(call, hadamard);
      SCOPED_TRACE(testing::Message() << call.m << 'x' << call.n << " rotated by " << hadamard);
      EXPECT_THAT(chosen(gfx950, other), HasSubstr("_fused"));
      EXPECT_EQ(launches(other), launches(call));
    }
  }
}

class ExpandedFormats : public testing::TestWithParam<Gpu> {
 protected:
  void SetUp() override {
    if (code_for(GetParam()) == nullptr) GTEST_SKIP() << "this build has no code for it";
  }

  static constexpr Format formats[] = {Format::mxfp6, Format::mxfp6_e3m2, Format::mxfp8,
                                       Format::mxfp8_e5m2, Format::mxint8};
};

INSTANTIATE_TEST_SUITE_P(On, ExpandedFormats, testing::Values(gfx942, gfx90a),
                         testing::PrintToStringParamName());

TEST_P(ExpandedFormats, EveryFormatTakesMxfp4sLaunchesAndNearlyItsModelledTime) {
  std::vector<Call> calls = headline_calls();
  // The last is the largest whose A fits the default workspace in 8 bits, and so in one slab.
  calls.insert(calls.end(), {{2048, 2048, 2048}, {4096, 4096, 4096}, {8192, 8192, 7936}});
  for (Call call : calls) {
    for (const OperandKind kind : {OperandKind::quantized, OperandKind::prequantized}) {
      call.a = kind;
      call.a_format = Format::mxfp4;
      const RankedKernel mxfp4 = rank(GetParam(), call).at(0);
      for (const Format format : formats) {
        call.a_format = format;
        const RankedKernel other = rank(GetParam(), call).at(0);
        SCOPED_TRACE(testing::Message() << other.kernel.name << " for "
                                        << element_format(format).name << ", M = " << call.m);
        EXPECT_THAT(other.kernel.name, testing::Not(HasSubstr("to_bf16")));
        EXPECT_LE(other.cost, 1.1 * mxfp4.cost);
      }
    }
  }
}

TEST_P(ExpandedFormats, APackedATakesAtMostATenthMoreInstructionsThanMxfp4) {
  const Call mxfp4{.m = 16, .n = 16, .k = 2048, .a = OperandKind::prequantized};
  for (const auto& [kernel, cost] : rank(GetParam(), mxfp4)) {
    const Index least = count(GetParam(), mxfp4, kernel.name).instructions();
    for (const Format format : formats) {
      SCOPED_TRACE(testing::Message() << kernel.name << " for " << element_format(format).name);
      Call call = mxfp4;
      call.a_format = format;
      const CallCounts counts = count(GetParam(), call, kernel.name);
      EXPECT_LE(counts.instructions(), 1.1 * least);
      EXPECT_EQ(counts.bank_conflicts(), 0);
    }
  }
}

}  // namespace
}  // namespace MXKernels::simulator
