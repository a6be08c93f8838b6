// The counts that each of the large kernels is held to.
#include <gmock/gmock.h>

#include <map>

#include "counted_call.hpp"
#include "large_cases.hpp"

namespace MXKernels::simulator {
namespace {

using namespace test;

class LargeBudgets : public testing::TestWithParam<LargeKernel> {
 protected:
  void SetUp() override {
    if (code_for(gfx950) == nullptr) GTEST_SKIP() << "this build has no code for it";
  }

  GemmCase one_tile(Index stages) const {
    return GetParam().product(shape_.rows, shape_.cols, 256 * stages);
  }

  LaunchCounts counts_of(const GemmCase& test, const DenseForm& c_form = {},
                         Packing elements = Packing::row_major) const {
    const GemmOperands operands(test, {.kind = OperandKind::prequantized,
                                       .a_packed = {.elements = elements, .scales = Packing::aiter},
                                       .c = c_form,
                                       .bias = c_form});
    const HostDense c = operands.fresh_c();
    const GemmProblem problem = operands.problem(c);
    for (const RankedKernel& ranked : rank_kernels(gfx950, problem)) {
      if (ranked.kernel.name != GetParam().name()) continue;
      return simulate(gfx950, problem, ranked.kernel, 0).at(0);
    }
    throw std::logic_error(GetParam().name() + " is not listed");
  }

  const hip::TileShape shape_ = GetParam().shape();
  const int stage_mfmas_ = hip::large_steps * shape_.row_tiles() * shape_.wave_col_tiles();
};

INSTANTIATE_TEST_SUITE_P(Of, LargeBudgets, testing::ValuesIn(large_kernels()),
                         testing::PrintToStringParamName());

TEST_P(LargeBudgets, MainLoop) {
  const InstructionCounts shorter = counts_of(one_tile(6)).longest_wave;
  const InstructionCounts longer = counts_of(one_tile(9)).longest_wave;
  const auto in_a_stage = [&](Unit unit) { return (longer[unit] - shorter[unit]) / 3.0; };
  const double instructions = (longer.total() - shorter.total()) / 3.0;
  RecordProperty("instructions", std::to_string(instructions));
  RecordProperty("other_vector", std::to_string(in_a_stage(Unit::vector)));
  EXPECT_EQ(in_a_stage(Unit::matrix), stage_mfmas_);
  EXPECT_LE(in_a_stage(Unit::vector) + in_a_stage(Unit::lds_write), stage_mfmas_ * 8 / 128.0);
  if (GetParam().variant().a_format != Format::mxfp4) return;

  // For one wave and 256 of K, counted in the disassembly of the BpreShuffle kernels in
  // hsa/gfx950/f4gemm of ROCm/aiter. All instructions count, waits and no-ops too.
  struct Loop {
    double instructions, lds_reads, global_loads;
  };
  const std::map<std::pair<int, int>, Loop> aiters{{{256, 256}, {227.5, 40, 20}},
                                                   {{192, 256}, {186.5, 30, 18}},
                                                   {{192, 128}, {130.25, 30, 13}},
                                                   {{128, 128}, {96.25, 20, 10}},
                                                   {{96, 128}, {80.25, 15, 9}}};
  const Loop& limit = aiters.at({shape_.rows, shape_.cols});
  EXPECT_LE(instructions, limit.instructions);
  EXPECT_LE(in_a_stage(Unit::lds_read), limit.lds_reads);
  EXPECT_LE(in_a_stage(Unit::global_load), limit.global_loads);
}

TEST_P(LargeBudgets, LoadsHaveAWholeStageToArrive) {
  for (const Index stages : {6, 7, 8}) {
    EXPECT_GE(counts_of(one_tile(stages)).min_mfmas_over_a_load, stage_mfmas_) << stages;
  }
}

TEST_P(LargeBudgets, NoBankConflictInEitherLayoutOfA) {
  for (const Packing elements : {Packing::row_major, Packing::aiter}) {
    EXPECT_EQ(counts_of(one_tile(8), {}, elements).bank_conflicts, 0);
  }
}

TEST_P(LargeBudgets, CIsStoredByVectorsAndMostlyBeforeTheLastMfma) {
  GemmCase test = one_tile(3);
  test.bias = normal_table(1, shape_.cols, 3);
  double least_share = 1;
  for (const Epilogue& epilogue :
       {Epilogue{}, Epilogue{.activation = Activation::relu}, Epilogue{.beta = 2},
        Epilogue{.activation = Activation::gelu}, Epilogue{.activation = Activation::swiglu}}) {
    test.epilogue = epilogue;
    test.c = epilogue.beta != 0 ? normal_table(shape_.rows, shape_.cols, 4) : Table{};
    for (const ScalarType type : {ScalarType::bf16, ScalarType::f16, ScalarType::f32}) {
      SCOPED_TRACE(testing::Message() << test << " into " << size_of(type) << " bytes");
      const LaunchCounts counts = counts_of(test, {.type = type});
      ASSERT_GT(counts.stores, 0);
      least_share = std::min(least_share, 1.0 * counts.stores_before_an_mfma / counts.stores);
      EXPECT_GE(counts.stores_before_an_mfma, 0.75 * counts.stores);
      if (!epilogue.is_gated()) {
        EXPECT_EQ(counts.stores, shape_.rows * shape_.cols * size_of(type) / (16 * hip::wave_size));
      }
    }
  }
  RecordProperty("stores_before_the_last_mfma", std::to_string(least_share));
}

}  // namespace
}  // namespace MXKernels::simulator
