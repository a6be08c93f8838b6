// The wait states that instructions need between them, and the errata, each proven as in
// rules_test.cpp.
#include <gtest/gtest.h>

#include "assembly.hpp"

namespace MXKernels::simulator {
namespace {

TEST(Rules, AnMfmaNeedsItsWaitStates) {
  expect_fault(Rule::wait_states, mfma_kernel, "s_nop 0", "");
  expect_fault(Rule::wait_states, mfma_kernel, "s_nop 7", "s_nop 6");
}

TEST(Rules, AnMfmaOn8BitsNeedsMoreWaitStates) {
  const Assembly kernel{R"(
    v_mfma_scale_f32_16x16x128_f8f6f4 v[20:23], v[4:7], v[8:15], 0, v0, v0 cbsz:4
    s_nop 11
    v_mov_b32_e32 v2, v20)"};
  expect_fault(Rule::wait_states, kernel, "s_nop 11", "s_nop 10");
}

TEST(Rules, Gfx950MustNotHoldThePackedFmaThatItMisexecutes) {
  Assembly kernel{R"(
    s_branch end
    v_pk_fma_f32 v[2:3], v[4:5], v[6:7], v[2:3] op_sel:[1,0,0]
    end:)"};
  expect_fault(Rule::erratum, kernel, "[1,0,0]", "[0,1,0]");
  kernel.text = "v_pk_fma_f32 v[2:3], v[4:5], v[6:7], v[2:3] op_sel:[0,1,0]";
  kernel.architecture = Architecture::gfx942;
  EXPECT_NO_THROW(run(kernel));
}

TEST(Rules, ConversionsIntoOneRegisterNeedAWaitState) {
  const Assembly kernel{.text = R"(
    v_mov_b32_e32 v2, 0
    v_cvt_scalef32_pk_fp4_bf16 v2, v0, 1.0
    s_nop 0
    v_cvt_scalef32_pk_fp4_bf16 v2, v0, 1.0 op_sel:[0,0,1,0])"};
  expect_fault(Rule::wait_states, kernel, "s_nop 0", "");
}

TEST(Rules, ATranscendentalsResultNeedsAWaitState) {
  Assembly kernel{.text = R"(
    v_exp_f32_e32 v2, v0
    v_rcp_f32_e32 v3, v2
    s_nop 0
    v_add_f32_e32 v4, v3, v3)"};
  expect_fault(Rule::wait_states, kernel, "s_nop 0", "");
  kernel.text = "v_exp_f32_e32 v2, v0\nv_add_f32_e32 v4, v2, v2";
  kernel.architecture = Architecture::gfx90a;
  EXPECT_NO_THROW(run(kernel));
}

TEST(Rules, OtherLanesReadAResultAfterTwoWaitStates) {
  for (const std::string reader : {"v_mov_b32_dpp v3, v2 row_shr:1 row_mask:0xf bank_mask:0xf",
                                   "v_permlane16_swap_b32_e32 v0, v2"}) {
    expect_fault(Rule::wait_states, {"v_mov_b32_e32 v2, 0\ns_nop 1\n" + reader}, "s_nop 1",
                 "s_nop 0");
  }
}

}  // namespace
}  // namespace MXKernels::simulator
