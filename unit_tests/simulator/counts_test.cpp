// The counters, on kernels small enough to count by eye.
#include <gmock/gmock.h>

#include "assembly.hpp"

namespace MXKernels::simulator {
namespace {

TEST(Counts, BytesAndInstructions) {
  const LaunchCounts counts = run({.text = R"(
    s_mov_b32 s14, 0x100
    buffer_load_dword v2, v1, s[12:15], 0 offen
    global_load_ubyte v3, v0, s[4:5]
    v_readfirstlane_b32 s20, v0
    s_cmp_eq_u32 s20, 0
    s_cbranch_scc1 done
    ds_write_b32 v1, v0
    done:)",
                                   .threads = 128,
                                   .workgroups = 3})
                                  .counts;
  EXPECT_EQ(counts.workgroups, 3);
  EXPECT_EQ(counts.max_bytes_read_by_a_workgroup, 256 + 128);  // lanes out of range read nothing
  EXPECT_EQ(counts.bytes_read.at("input"), 3 * (256 + 128));
  EXPECT_EQ(counts.longest_wave[Unit::global_load], 2);
  EXPECT_EQ(counts.longest_wave[Unit::lds_write], 1);
  EXPECT_EQ(counts.longest_wave[Unit::vector], 2);
}

TEST(Counts, NonTemporalBytes) {
  const LaunchCounts counts = run({R"(
    buffer_load_dword v2, v1, s[12:15], 0 offen nt
    global_load_ubyte v3, v0, s[4:5] slc
    global_load_dword v4, v1, s[4:5])"})
                                  .counts;
  EXPECT_EQ(counts.non_temporal_bytes.at("input"), 256 + 64);
}

TEST(Counts, RoundTripsAreAccessesThatWaitForEachOther) {
  const auto trips = [](const std::string& between) {
    return run({"global_load_dword v2, v1, s[4:5]\n" + between + R"(
                 global_load_dword v3, v1, s[4:5]
                 s_waitcnt vmcnt(0)
                 global_store_dword v1, v3, s[6:7])"})
        .counts.round_trips;
  };
  EXPECT_EQ(trips(""), 1);
  EXPECT_EQ(trips("s_waitcnt vmcnt(0)"), 2);
  EXPECT_EQ(trips("s_waitcnt vmcnt(0)\nglobal_store_dword v1, v2, s[8:9]\ns_waitcnt vmcnt(0)"), 3);
}

TEST(Counts, ABarrierPassesRoundTripsOn) {
  const Assembly kernel{.text = R"(
    v_readfirstlane_b32 s20, v0
    s_cmp_eq_u32 s20, 0
    s_cbranch_scc1 second
    global_load_dword v2, v1, s[4:5]
    s_waitcnt vmcnt(0)
    s_barrier
    s_endpgm
    second:
    s_barrier
    global_load_dword v2, v1, s[4:5]
    s_waitcnt vmcnt(0)
    global_store_dword v1, v2, s[6:7])",
                        .threads = 128};
  EXPECT_EQ(run(kernel).counts.round_trips, 2);
}

TEST(Counts, MfmasThatALoadStaysInFlightAcross) {
  const std::string mfma = "v_mfma_f32_16x16x16_bf16 v[8:11], v[4:5], v[4:5], v[8:11]\n";
  const std::string load = "global_load_dword v2, v1, s[4:5]\n";
  const Assembly kernel{mfma + load + mfma + mfma + load + mfma + "s_waitcnt vmcnt(1)\n" + mfma};
  EXPECT_EQ(run(kernel).counts.min_mfmas_over_a_load, 3);
}

TEST(Counts, StoresThatAnMfmaFollows) {
  const std::string mfma = "v_mfma_f32_16x16x16_bf16 v[8:11], v[4:5], v[4:5], v[8:11]\n";
  const std::string store = "global_store_dword v1, v0, s[6:7]\n";
  const LaunchCounts counts =
      run({.text = store + mfma + store + store + mfma + mfma + store, .threads = 128}).counts;
  EXPECT_EQ(counts.stores, 2 * 4);
  EXPECT_EQ(counts.stores_before_an_mfma, 2 * 3);
}

TEST(Counts, BankConflictsOfAFragmentInRowsOfEachPitch) {
  const auto extra_cycles = [](int pitch) {
    const std::string address = "v_mad_u32_u24 v2, v2, " + std::to_string(pitch) + ", v3\n";
    return run({"v_and_b32_e32 v2, 15, v0\nv_and_b32_e32 v3, 48, v0\n" + address +
                "ds_read_b128 v[4:7], v2"})
        .counts.bank_conflicts;
  };
  // Each of the four groups of lanes takes 1, 2, 2, 4 and 8 cycles.
  EXPECT_EQ(extra_cycles(96), 0);
  EXPECT_EQ(extra_cycles(64), 4);
  EXPECT_EQ(extra_cycles(80), 4);
  EXPECT_EQ(extra_cycles(128), 12);
  EXPECT_EQ(extra_cycles(256), 28);
}

TEST(Counts, BankConflictsOfWords) {
  const auto extra_cycles = [](const std::string& shift) {
    return run({"v_lshlrev_b32_e32 v2, " + shift + ", v0\nds_write_b8 v2, v0"})
        .counts.bank_conflicts;
  };
  EXPECT_EQ(extra_cycles("0"), 0);  // lanes that share a word do not conflict
  EXPECT_EQ(extra_cycles("2"), 0);
  EXPECT_EQ(extra_cycles("3"), 2);
}

}  // namespace
}  // namespace MXKernels::simulator
