// The kernels for the formats beyond mxfp4 and for the rotation. `count` checks every result.
#include <gmock/gmock.h>

#include <numeric>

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

TEST_P(ExpandedFormats, AFusedProductTakesTheSameKernelInEveryFormat) {
  for (Call call : headline_calls()) {
    const std::string kernel = chosen(GetParam(), call);
    if (kernel.find("_fused") == std::string::npos) continue;
    for (const Format format : formats) {
      call.a_format = format;
      EXPECT_EQ(chosen(GetParam(), call), kernel) << element_format(format).name;
    }
  }
}

TEST_P(ExpandedFormats, TheLargeMainLoopIsNoLongerThanMxfp4s) {
  const auto instructions = [](const LoopCounts& loop) {
    return std::accumulate(loop.per_256.begin(), loop.per_256.end(), 0.0);
  };
  const LoopCounts mxfp4 = count_main_loop(GetParam(), {.a = OperandKind::quantized});
  const LoopCounts mxfp8 =
      count_main_loop(GetParam(), {.a = OperandKind::quantized, .a_format = Format::mxfp8});
  EXPECT_EQ(mxfp8[Unit::matrix], mxfp4[Unit::matrix]);
  EXPECT_LE(instructions(mxfp8), instructions(mxfp4));
  for (const Format format : formats) {
    EXPECT_EQ(chosen(GetParam(), {.m = 8192, .n = 8192, .k = 8192, .a_format = format}),
              mxfp8.kernel);
  }
}

}  // namespace
}  // namespace MXKernels::simulator
