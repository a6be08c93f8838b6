#include "assembly.hpp"

#include <gtest/gtest.h>

#include <numeric>

namespace MXKernels::simulator {

Outcome run(const Assembly& assembly) {
  constexpr const char* prologue = R"(
    s_load_dwordx4 s[4:7], s[0:1], 0x0
    s_load_dwordx2 s[8:9], s[0:1], 0x10
    s_waitcnt lgkmcnt(0)
    s_mov_b64 s[12:13], s[4:5]
    s_mov_b32 s14, 0x400
    s_mov_b32 s15, 0x20000
    v_lshlrev_b32_e32 v1, 2, v0
  )";
  const KernelCode kernel{.name = "test",
                          .instructions = decode_all(prologue + assembly.text + "\ns_endpgm"),
                          .properties = {{"group_segment_fixed_size", Assembly::lds_bytes},
                                         {"user_sgpr_kernarg_segment_ptr", 1},
                                         {"system_sgpr_workgroup_id_x", 1}}};

  // A word lies between the buffers, so that running off one does not reach the next.
  constexpr int pitch = Assembly::words + 1;
  std::vector<u32> memory(3 * pitch);
  const std::array<u32*, 3> buffers{memory.data(), &memory[pitch], &memory[2 * pitch]};
  std::iota(buffers[0], buffers[0] + Assembly::words, 100);
  const auto region = [&](const char* name, int i, Region::Role role) {
    return Region{name, {buffers.at(i), 4 * Assembly::words, {}, {}}, role};
  };
  Machine machine(
      assembly.architecture,
      {region("input", 0, Region::Role::input), region("output", 1, Region::Role::output),
       region("workspace", 2, Region::Role::scratch)},
      assembly.seed);
  const LaunchCounts counts = machine.run(kernel, {assembly.workgroups, 1, 1}, assembly.threads,
                                          std::as_bytes(std::span(buffers)));
  return {.output = {buffers[1], buffers[1] + Assembly::words}, .counts = counts};
}

std::vector<u32> v2_after(const std::string& text, u32 seed) {
  std::vector<u32> lanes =
      run({.text = text + "\ns_nop 7\nglobal_store_dword v1, v2, s[6:7]", .seed = seed}).output;
  lanes.resize(wave_size);
  return lanes;
}

std::optional<Rule> broken_rule(const Assembly& assembly) {
  try {
    run(assembly);
  } catch (const Fault& fault) {
    return fault.rule();
  }
  return {};
}

void expect_fault(Rule rule, Assembly assembly, const std::string& right,
                  const std::string& wrong) {
  SCOPED_TRACE("`" + right + "` as `" + wrong + "`");
  Assembly faulty = assembly;
  const std::size_t place = faulty.text.find(right);
  ASSERT_NE(place, std::string::npos);
  faulty.text.replace(place, right.size(), wrong);
  for (u32 seed = 0; seed < 8; ++seed) {
    assembly.seed = faulty.seed = seed;
    EXPECT_NO_THROW(run(assembly));
    EXPECT_EQ(broken_rule(faulty), rule);
  }
}

}  // namespace MXKernels::simulator
