// Instructions against values worked out from the ISA's text. The contract suite runs the common
// cases many times over; these are the ones where a simulator and a kernel could err alike.
#include <gmock/gmock.h>

#include <cmath>

#include "assembly.hpp"

namespace MXKernels::simulator {
namespace {

// s20, and SCC.
std::pair<u32, bool> scalar_result_of(const std::string& text) {
  return {result_of(text + "\nv_mov_b32_e32 v2, s20"),
          result_of(text + "\ns_cselect_b32 s20, 1, 0\nv_mov_b32_e32 v2, s20") != 0};
}

TEST(Opcodes, ScalarArithmeticSetsScc) {
  using testing::Pair;
  EXPECT_THAT(scalar_result_of("s_add_u32 s20, -1, 2"), Pair(1, true));
  EXPECT_THAT(scalar_result_of("s_add_i32 s20, -1, 2"), Pair(1, false));
  EXPECT_THAT(scalar_result_of("s_add_i32 s20, 0x7fffffff, 1"), Pair(0x80000000, true));
  EXPECT_THAT(scalar_result_of("s_sub_u32 s21, 1, 2\ns_subb_u32 s20, 5, 1"), Pair(3, false));
  EXPECT_THAT(scalar_result_of("s_add_u32 s21, -1, 1\ns_addc_u32 s20, -1, 0"), Pair(0, true));
  EXPECT_THAT(scalar_result_of("s_movk_i32 s20, 0xfff0\ns_addk_i32 s20, 0xffff"),
              Pair(static_cast<u32>(-17), false));
  EXPECT_THAT(scalar_result_of("s_bfe_i32 s20, 0xf0, 0x40004"), Pair(~0U, true));
  EXPECT_THAT(scalar_result_of("s_bfe_u32 s20, 0xf0, 0x30004"), Pair(7, true));
  EXPECT_THAT(scalar_result_of("s_andn2_b32 s20, 6, 7"), Pair(0, false));
  EXPECT_THAT(scalar_result_of("s_lshl2_add_u32 s20, 0x40000001, 1"), Pair(5, true));
}

TEST(Opcodes, InactiveLanesKeepTheirValues) {
  const std::vector<u32> lanes = v2_after(R"(
    v_mov_b32_e32 v2, 1
    v_cmp_gt_u32_e32 vcc, 2, v0
    s_and_saveexec_b64 s[20:21], vcc
    v_mov_b32_e32 v2, 2
    s_mov_b64 exec, s[20:21])");
  EXPECT_THAT(std::span(lanes).first(3), testing::ElementsAre(2, 2, 1));
}

TEST(Opcodes, BitsAndBytes) {
  EXPECT_EQ(result_of("v_perm_b32 v2, 0x87665544, 0x33221100, 0x7040100"), 0x87441100);
  EXPECT_EQ(result_of("v_perm_b32 v2, 0x87665544, 0x33221100, 0xd0c0b08"), 0xFF00FF00);
  EXPECT_EQ(result_of("v_bitop3_b32 v2, 0xf0, 0xcc, 0xaa bitop3:0x6c"), 0x6C);
  EXPECT_EQ(result_of("v_sub_u32_e64 v2, 1, 2 clamp"), 0);
  EXPECT_EQ(result_of("v_mul_i32_i24_e32 v2, 0xffffff, 3"), static_cast<u32>(-3));
  EXPECT_EQ(result_of("v_mad_u64_u32 v[1:2], s[20:21], -1, 4, 4\nv_lshlrev_b32_e32 v1, 2, v0"), 4);
}

TEST(Opcodes, Medians) {
  EXPECT_EQ(result_of("v_med3_i32 v2, -3, 9, 4"), 4);
  EXPECT_EQ(result_of("v_med3_u32 v2, -3, 9, 4"), 9);
  EXPECT_EQ(result_of("v_med3_f32 v2, 4.0, 1.0, -1.0"), bits(1));
  EXPECT_EQ(result_of("v_med3_f32 v2, 0x7fc00000, 1.0, -1.0"), bits(-1));
}

TEST(Opcodes, HalvesOfARegister) {
  EXPECT_EQ(result_of("v_pk_max_u16 v2, 0x10009, 0x50002"), 0x50009);
  EXPECT_EQ(result_of("v_pk_min_u16 v2, 0x70009, 1 op_sel_hi:[1,0]"), 0x10001);
  EXPECT_EQ(result_of("v_pk_lshlrev_b16 v2, 0x40001, 0x1234c001"), 0x23408002);
  EXPECT_EQ(result_of("v_pk_ashrrev_i16 v2, 4, 0x80107010 op_sel_hi:[0,1]"), 0xF8010701);
  EXPECT_EQ(result_of("v_fma_mix_f32 v2, 0xc0000001, 4.0, 1.0 op_sel:[1,0,0] op_sel_hi:[1,0,0]"),
            bits(-7));
  EXPECT_EQ(result_of("v_fma_mix_f32 v2, 0xc0000001, 4.0, 0 op_sel_hi:[1,0,0]"), bits(0x1p-22F));
  EXPECT_EQ(result_of("v_mov_b32_e32 v2, -1\nv_max_u16_e32 v2, 3, 0x10002"), 3);
  EXPECT_EQ(result_of("v_mov_b32_e32 v2, -1\nv_max3_u16 v2, 3, 4, 2"), 0xFFFF0004);
  EXPECT_EQ(result_of("v_add_u32_sdwa v2, 0x1234, 0x50006 dst_sel:BYTE_2 dst_unused:UNUSED_PAD "
                      "src0_sel:BYTE_1 src1_sel:WORD_1"),
            0x170000);
}

TEST(Opcodes, LanesTradeValues) {
  const std::vector<u32> quads =
      v2_after("v_mov_b32_dpp v2, v0 quad_perm:[2,3,0,0] row_mask:0xf bank_mask:0xf");
  EXPECT_THAT(std::span(quads).last(4), testing::ElementsAre(62, 63, 60, 60));

  const auto groups = [](const std::string& swap) {
    const std::vector<u32> lanes =
        v2_after("v_mov_b32_e32 v2, v0\nv_add_u32_e32 v3, 100, v0\ns_nop 1\n" + swap);
    return std::array{lanes[0], lanes[16], lanes[32], lanes[48]};
  };
  EXPECT_THAT(groups("v_permlane16_swap_b32_e32 v2, v3"), testing::ElementsAre(0, 100, 32, 132));
  EXPECT_THAT(groups("v_permlane16_swap_b32_e32 v3, v2"), testing::ElementsAre(116, 16, 148, 48));
}

TEST(Opcodes, LanesTakeValuesFromEarlierLanes) {
  const auto moved = [](const std::string& how) {
    const std::vector<u32> lanes = v2_after("v_mov_b32_e32 v2, 99\nv_mov_b32_dpp v2, v0 " + how);
    return std::array{lanes[1], lanes[17], lanes[18], lanes[32], lanes[63]};
  };
  using testing::ElementsAre;
  EXPECT_THAT(moved("row_shr:2 row_mask:0xf bank_mask:0xf"), ElementsAre(99, 99, 16, 99, 61));
  EXPECT_THAT(moved("row_shr:2 row_mask:0xf bank_mask:0xf bound_ctrl:1"),
              ElementsAre(0, 0, 16, 0, 61));
  EXPECT_THAT(moved("row_bcast:15 row_mask:0xa bank_mask:0xf"), ElementsAre(99, 15, 15, 99, 47));
  EXPECT_THAT(moved("row_bcast:31 row_mask:0xc bank_mask:0xf"), ElementsAre(99, 99, 99, 31, 31));
}

TEST(Opcodes, LanesAreNamedAndFound) {
  const std::vector<u32> lanes =
      v2_after("ds_bpermute_b32 v2, v1, v0 offset:8\ns_waitcnt lgkmcnt(0)");
  EXPECT_THAT(std::span(lanes).last(3), testing::ElementsAre(63, 0, 1));
  EXPECT_EQ(result_of(R"(
    v_cmp_lt_u32_e32 vcc, 40, v0
    s_ff1_i32_b64 s20, vcc
    v_readlane_b32 s20, v1, s20
    v_mov_b32_e32 v2, s20)"),
            4 * 41);
}

TEST(Opcodes, TranscendentalsAreGoodToOneUlpAndFlushSubnormals) {
  const auto down_and_up = [](const std::string& text) {
    return std::pair{v2_after(text, 0)[0], v2_after(text, 2)[0]};
  };
  using testing::Pair;
  EXPECT_THAT(down_and_up("v_exp_f32_e32 v2, -2.0"), Pair(bits(.25F), bits(.25F)));
  EXPECT_THAT(down_and_up("v_exp_f32_e32 v2, 0.5"), Pair(0x3FB504F3, 0x3FB504F4));
  EXPECT_THAT(down_and_up("v_rcp_f32_e32 v2, 0x40400000"), Pair(0x3EAAAAAA, 0x3EAAAAAB));
  EXPECT_THAT(down_and_up("v_exp_f32_e32 v2, 0xc2fe0000"), Pair(0, 0));  // 2^-127
  EXPECT_THAT(down_and_up("v_rcp_f32_e32 v2, 0xff000000"), Pair(bits(-0.0F), bits(-0.0F)));
  EXPECT_THAT(down_and_up("v_rcp_f32_e32 v2, 0x400000"), Pair(0x7F800000, 0x7F800000));
  EXPECT_THAT(down_and_up("v_exp_f32_e32 v2, 0x43000000"), Pair(0x7F800000, 0x7F800000));
}

TEST(Opcodes, FloatsKeepNaNAndTakeTheirSigns) {
  EXPECT_EQ(result_of("v_maximum3_f32 v2, -1.0, 0x80000000, 0"), 0);
  EXPECT_TRUE(std::isnan(std::bit_cast<float>(result_of("v_maximum3_f32 v2, 0xffc00000, 0, 1.0"))));
  const std::string choose = " vcc, 0x7fc00000, v0\nv_cndmask_b32_e64 v2, 0, 1, vcc";
  EXPECT_EQ(result_of("v_cmp_nlt_f32_e32" + choose), 1);
  EXPECT_EQ(result_of("v_cmp_lg_f32_e32" + choose), 0);
  EXPECT_EQ(result_of("v_fmamk_f32 v2, 2.0, 0x40400000, 1.0"), bits(7));
  EXPECT_EQ(result_of("v_pk_fma_f32 v[2:3], 2.0, 4.0, 1.0 op_sel_hi:[0,0,0] neg_lo:[0,0,1]"),
            bits(7));
}

TEST(Opcodes, TheDoubleMfmaLeavesALaneEveryFourthRow) {
  // Each row of the first operand is its number, four times, and the second is all halves.
  const auto rows = [](int element) {
    const std::vector<u32> lanes = v2_after(R"(
      v_and_b32_e32 v3, 15, v0
      v_cvt_f32_u32_e32 v3, v3
      v_cvt_f64_f32_e32 v[4:5], v3
      v_cvt_f64_f32_e32 v[6:7], 0.5
      s_nop 1
      v_mfma_f64_16x16x4_f64 v[10:17], v[4:5], v[6:7], 0
      s_nop 15
      s_nop 2
      v_cvt_f32_f64_e32 v2, v[)" + std::to_string(10 + 2 * element) +
                                            ":" + std::to_string(11 + 2 * element) + "]");
    return std::array{lanes[0], lanes[17], lanes[63]};
  };
  EXPECT_THAT(rows(0), testing::ElementsAre(bits(0), bits(2), bits(6)));
  EXPECT_THAT(rows(2), testing::ElementsAre(bits(16), bits(18), bits(22)));
}

TEST(Opcodes, OnlyTheBfloat16MfmaOfGfx90aFlushesSubnormals) {
  const auto product = [](Architecture architecture, const std::string& mfma) {
    return run({.text = R"(
      v_mov_b32_e32 v4, 0x400000
      v_mov_b32_e32 v5, 0
      v_mov_b32_e32 v6, 0x7e800000
      v_mov_b32_e32 v7, 0
      s_nop 1
      )" + mfma + "\ns_nop 10\nglobal_store_dword v1, v12, s[6:7]",
                .architecture = architecture})
        .output[0];
  };
  const std::string bf16 = "v_mfma_f32_16x16x16bf16_1k v[12:15], v[4:5], v[6:7], 0";
  EXPECT_EQ(product(Architecture::gfx942, bf16), bits(2));
  EXPECT_EQ(product(Architecture::gfx90a, bf16), 0);
  EXPECT_EQ(product(Architecture::gfx90a, "v_mfma_f32_16x16x4f32 v[12:15], v4, v6, 0"), bits(2));
}

TEST(Opcodes, ABufferChecksEachWord) {
  const std::vector<u32> lanes = v2_after(R"(
    s_mov_b32 s14, 12
    buffer_load_dwordx2 v[4:5], v1, s[12:15], 0 offen
    s_waitcnt vmcnt(0)
    v_lshl_or_b32 v2, v5, 8, v4)");
  EXPECT_THAT(std::span(lanes).first(4), testing::ElementsAre(0x6564, 0x6665, 0x66, 0));
}

TEST(Opcodes, ALoadIntoLdsLaysTheLanesInOrder) {
  const std::vector<u32> lanes = v2_after(R"(
    s_mov_b32 m0, 64
    v_lshlrev_b32_e32 v3, 4, v0
    v_xor_b32_e32 v3, 16, v3
    buffer_load_dwordx4 v3, s[12:15], 0 offen lds
    s_waitcnt vmcnt(0)
    ds_read_b32 v2, v1 offset:64
    s_waitcnt lgkmcnt(0))");
  EXPECT_THAT(std::span(lanes).first(6), testing::ElementsAre(104, 105, 106, 107, 100, 101));
}

}  // namespace
}  // namespace MXKernels::simulator
