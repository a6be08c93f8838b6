// Each rule, proven by a kernel that keeps it and the same kernel with one fault put in.
#include <gmock/gmock.h>

#include <set>

#include "assembly.hpp"

namespace MXKernels::simulator {
namespace {

TEST(Rules, ALoadNeedsTheWaitThatCoversIt) {
  const Assembly kernel{R"(
    global_load_dword v2, v1, s[4:5]
    global_load_dword v3, v1, s[4:5] offset:4
    s_waitcnt vmcnt(1)
    global_store_dword v1, v2, s[6:7]
    v_mov_b32_e32 v4, 0
    s_waitcnt vmcnt(1) expcnt(0)
    ds_write_b32 v1, v3
    ds_read_b32 v5, v1
    s_waitcnt lgkmcnt(0)
    v_mov_b32_e32 v6, v5)"};
  expect_fault(Rule::missing_wait, kernel, "vmcnt(1)", "vmcnt(2)");
  expect_fault(Rule::missing_wait, kernel, "vmcnt(1)", "lgkmcnt(0)");
  expect_fault(Rule::missing_wait, kernel, "vmcnt(1) expcnt(0)", "vmcnt(2)");  // stores count too
  expect_fault(Rule::missing_wait, kernel, "v4, 0", "v3, 0");  // the load would overwrite it
  expect_fault(Rule::missing_wait, kernel, "lgkmcnt(0)", "lgkmcnt(1)");
}

TEST(Rules, ScalarLoadsReturnInAnyOrder) {
  const Assembly kernel{R"(
    s_load_dword s20, s[0:1], 0x0
    s_load_dword s21, s[0:1], 0x4
    s_waitcnt lgkmcnt(0)
    s_mov_b32 s22, s20)"};
  expect_fault(Rule::missing_wait, kernel, "lgkmcnt(0)", "lgkmcnt(1)");
}

TEST(Rules, ALoadIntoLdsNeedsAWaitToo) {
  const Assembly kernel{R"(
    s_mov_b32 m0, 0
    buffer_load_dword v1, s[12:15], 0 offen lds
    s_waitcnt vmcnt(0)
    ds_read_b32 v2, v1
    s_waitcnt lgkmcnt(0)
    buffer_load_dword v1, s[12:15], 0 offen lds)"};
  expect_fault(Rule::missing_wait, kernel, "s_waitcnt vmcnt(0)", "s_barrier");
  expect_fault(Rule::missing_wait, kernel, "s_waitcnt lgkmcnt(0)", "");
}

TEST(Rules, WavesShareLdsOnlyThroughAWaitAndABarrier) {
  const Assembly kernel{.text = R"(
    v_xor_b32_e32 v2, 0x100, v1
    ds_write_b32 v1, v0
    s_waitcnt lgkmcnt(0)
    s_barrier
    ds_read_b32 v3, v2
    s_waitcnt vmcnt(0) lgkmcnt(0)
    s_barrier
    ds_write_b32 v1, v0)",
                        .threads = 128};
  expect_fault(Rule::lds_race, kernel, "s_barrier", "");
  expect_fault(Rule::lds_race, kernel, "s_waitcnt lgkmcnt(0)", "");
  expect_fault(Rule::lds_race, kernel, "s_barrier\n    ds_write", "ds_write");  // after a read
  expect_fault(Rule::lds_race, kernel, "s_waitcnt vmcnt(0) lgkmcnt(0)", "");
  expect_fault(Rule::lds_race, kernel, "v1, v0", "v1, v0\nds_write_b32 v2, v0");  // two writes
}

TEST(Rules, ABarrierDoesNotCoverALoadIntoLdsThatIsStillInFlight) {
  const Assembly kernel{.text = R"(
    v_readfirstlane_b32 s20, v1
    s_mov_b32 m0, s20
    buffer_load_dword v1, s[12:15], 0 offen lds
    s_waitcnt vmcnt(0)
    s_barrier
    v_xor_b32_e32 v2, 0x100, v1
    ds_read_b32 v3, v2)",
                        .threads = 128};
  expect_fault(Rule::lds_race, kernel, "s_waitcnt vmcnt(0)\n    s_barrier",
               "s_barrier\ns_waitcnt vmcnt(0)");
}

TEST(Rules, AccessesStayInsideTheBuffers) {
  const Assembly kernel{R"(
    global_load_dword v2, v1, s[4:5] offset:768
    global_store_dword v1, v0, s[6:7] offset:0
    ds_write_b32 v1, v0 offset:3840
    s_movk_i32 s20, 0x300
    buffer_load_dword v3, v1, s[12:15], s20 offen)"};
  expect_fault(Rule::out_of_bounds, kernel, "offset:768", "offset:772");
  expect_fault(Rule::out_of_bounds, kernel, "offset:0", "offset:-4");
  expect_fault(Rule::out_of_bounds, kernel, "s[6:7]", "s[4:5]");  // a store to an input
  expect_fault(Rule::out_of_bounds, kernel, "offset:3840", "offset:3844");
  // Inside the buffer, but inside the descriptor's range only if the scalar offset is left out.
  expect_fault(Rule::out_of_bounds, kernel, "s_movk_i32", "s_mov_b32 s14, 0x200\ns_movk_i32");
}

TEST(Rules, TheGapsOfAStridedOperandAreOutsideIt) {
  std::array<u32, 8> words{};
  const Progress progress;
  GlobalMemory memory({{"rows", {words.data(), 8, {}, {.count = 2, .step = 16}}}}, progress);
  memory.start_launch();
  const auto load = [&](int word) {
    u32 value = 0;
    memory.load(reinterpret_cast<u64>(&words.at(word)), 4, {}, value);
  };
  for (const int word : {0, 1, 4, 5}) EXPECT_NO_THROW(load(word));
  for (const int word : {2, 3, 6}) EXPECT_THROW(load(word), Fault);
}

TEST(Rules, PoisonMustNotReachAnOutput) {
  const Assembly kernel{R"(
    v_add_u32_e32 v2, s2, v0
    ds_write_b32 v1, v2
    ds_read_b32 v3, v1 offset:0
    s_waitcnt lgkmcnt(0)
    global_store_dword v1, v3, s[8:9]
    global_load_dword v4, v1, s[8:9] offset:0
    s_waitcnt vmcnt(0)
    s_mov_b64 vcc, -1
    v_cndmask_b32_e32 v5, v99, v4, vcc
    global_store_dword v1, v5, s[6:7])"};
  expect_fault(Rule::poison, kernel, "s2, v0", "s2, v9");
  expect_fault(Rule::poison, kernel, "s2, v0", "s30, v0");
  expect_fault(Rule::poison, kernel, "v1 offset:0", "v1 offset:4");
  expect_fault(Rule::poison, kernel, "s[8:9] offset:0", "s[8:9] offset:4");
  expect_fault(Rule::poison, kernel, "vcc, -1", "vcc, -2");
}

TEST(Rules, PoisonMustNotSteerAWave) {
  const Assembly kernel{R"(
    s_cmp_eq_u32 s2, 0
    s_cbranch_scc1 next
    next:
    global_load_dword v2, v1, s[4:5]
    v_cmp_gt_u32_e32 vcc, 5, v0
    s_and_saveexec_b64 s[20:21], vcc
    v_mov_b32_e32 v3, 0)"};
  expect_fault(Rule::poison, kernel, "s2, 0", "s3, 0");
  expect_fault(Rule::poison, kernel, "v2, v1", "v2, v9");
  expect_fault(Rule::poison, kernel, "5, v0", "5, v9");
}

TEST(Rules, WhatSourcesDisputeInTheConversionIsPoison) {
  const Assembly kernel{R"(
    v_mov_b32_e32 v2, 0x3f80
    v_mov_b32_e32 v3, 0
    v_cvt_scalef32_pk_fp4_bf16 v3, v2, 1.0
    global_store_dword v1, v3, s[6:7])"};
  expect_fault(Rule::poison, kernel, "0x3f80", "0x7fc0");
  expect_fault(Rule::poison, kernel, "1.0", "0x7f800000");
}

TEST(Rules, AnMfmaNeedsTheWholeWave) {
  expect_fault(Rule::narrowed_exec, mfma_kernel, "exec, -1", "exec, -2");
}

TEST(Rules, AnMfmaPassesPoisonOn) {
  expect_fault(Rule::poison, mfma_kernel, "v[6:7], 0", "v[10:11], 0");
  expect_fault(Rule::poison, mfma_kernel, "v8, v8", "v8, v9");
}

TEST(Rules, WorkgroupsShareDataOnlyThroughReleaseAndAcquire) {
  // Each stores a word and counts itself. The one that comes last reads both words.
  const Assembly kernel{.text = R"(
    s_mov_b64 exec, 1
    v_lshlrev_b32_e64 v2, 2, s2
    global_store_dword v2, v2, s[8:9]
    buffer_wbl2 sc1
    s_waitcnt vmcnt(0) expcnt(0)
    v_mov_b32_e32 v3, 1
    global_atomic_add v4, v1, v3, s[6:7] sc0
    s_waitcnt vmcnt(0)
    buffer_inv sc1
    v_cmp_eq_u32_e32 vcc, 1, v4
    s_cbranch_vccz done
    global_load_dwordx2 v[6:7], v1, s[8:9]
    done:)",
                        .workgroups = 2};
  expect_fault(Rule::workgroup_race, kernel, "buffer_wbl2 sc1", "");
  expect_fault(Rule::workgroup_race, kernel, "buffer_wbl2 sc1", "buffer_wbl2 sc0");
  expect_fault(Rule::workgroup_race, kernel, "s_waitcnt vmcnt(0) expcnt(0)", "");
  expect_fault(Rule::workgroup_race, kernel, "buffer_inv sc1", "");
  expect_fault(Rule::workgroup_race, kernel, "buffer_inv sc1", "buffer_inv sc0");
  expect_fault(Rule::workgroup_race, kernel, "vcc, 1, v4", "vcc, 0, v4");   // the first one reads
  expect_fault(Rule::workgroup_race, kernel, "v2, 2, s2", "v2, 2, 0");      // both write one word
  expect_fault(Rule::poison, kernel, "s[6:7] sc0", "s[8:9] offset:8 sc0");  // an uncleared counter
}

TEST(Rules, WhatIsNotKnownIsAFailure) {
  // Even where it would never run.
  const Assembly kernel{"s_endpgm\nv_add_f32_e64 v2, v0, v1"};
  expect_fault(Rule::unsupported, kernel, "v_add_f32", "v_sin_f32");
  expect_fault(Rule::unsupported, kernel, "v0, v1", "v0, v1 mul:2");
  expect_fault(Rule::unsupported, kernel, "v0, v1", "v0, v1 clamp");
  expect_fault(Rule::unsupported, kernel, "v0, v1", "v0, src_shared_base");
  expect_fault(Rule::unsupported, mfma_kernel, "cbsz:4", "cbsz:2");
  expect_fault(Rule::unsupported, mfma_kernel, "v8, v8", "0, 0");
}

TEST(Rules, AKernelMustEnd) { EXPECT_EQ(broken_rule({"again:\ns_branch again"}), Rule::hang); }

TEST(Rules, AFaultSaysWhereItHappened) {
  EXPECT_THAT([] { run({"global_store_dword v1, v9, s[6:7]"}); },
              testing::ThrowsMessage<Fault>(testing::StrEq(
                  "test, workgroup (0, 0, 0), wave 0, instruction 7 `global_store_dword v1, v9, "
                  "s[6:7]`: poison reaches byte 0 of output")));
}

TEST(Rules, TheSeedVariesTheOrderOfWavesAndWorkgroups) {
  // Each wave writes down when it came.
  Assembly kernel{.text = R"(
    s_mov_b64 exec, 1
    v_mov_b32_e32 v2, 0
    v_mov_b32_e32 v3, 1
    global_atomic_add v4, v2, v3, s[6:7] offset:1020 sc0
    v_lshl_add_u32 v5, s2, 2, v0
    s_waitcnt vmcnt(0)
    global_store_dword v5, v4, s[6:7])",
                  .threads = 128,
                  .workgroups = 2};
  std::set<std::vector<u32>> orders;
  for (kernel.seed = 0; kernel.seed < 64; ++kernel.seed) {
    EXPECT_EQ(run(kernel).output, run(kernel).output);
    orders.insert(run(kernel).output);
  }
  EXPECT_EQ(orders.size(), 8);  // two orders of workgroups, and two of waves in each
}

}  // namespace
}  // namespace MXKernels::simulator
