// Runs a few lines of assembly, for the simulator's own tests.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "simulator/machine/machine.hpp"

namespace MXKernels::simulator {

// The text starts with these set, and s_endpgm follows it:
//   s[4:5], s[6:7], s[8:9]  the addresses of `input`, `output` and the workspace
//   s[12:15]                a buffer descriptor of `input`
//   s2                      the workgroup's number
//   v0, v1                  the thread's number, and that times 4
struct Assembly {
  static constexpr int words = 256;
  static constexpr int lds_bytes = 4096;

  std::string text;
  int threads = wave_size;
  u32 workgroups = 1;
  u32 seed = 0;
  Architecture architecture = Architecture::gfx950;
};

struct Outcome {
  std::vector<u32> output;  // starts as zeros
  LaunchCounts counts;
};

// Word i of `input` is 100 + i. The three buffers have `Assembly::words` words each.
Outcome run(const Assembly& assembly);

// Register v2 of each lane after the text, and of the first lane.
std::vector<u32> v2_after(const std::string& text, u32 seed = 0);
inline u32 result_of(const std::string& text) { return v2_after(text).front(); }

inline u32 bits(float value) { return std::bit_cast<u32>(value); }

std::optional<Rule> broken_rule(const Assembly& assembly);

// Whatever the order of waves and workgroups, the kernel passes, and fails once `right` is `wrong`.
void expect_fault(Rule rule, Assembly assembly, const std::string& right, const std::string& wrong);

inline const Assembly mfma_kernel{R"(
    v_mov_b64_e32 v[4:5], 0
    v_mov_b64_e32 v[6:7], 0
    v_mov_b32_e32 v8, 0x7f
    s_mov_b64 exec, -1
    s_nop 0
    v_mfma_scale_f32_16x16x128_f8f6f4 v[12:15], v[4:7], v[4:7], 0, v8, v8 op_sel_hi:[0,0,0] cbsz:4 blgp:4
    s_nop 7
    global_store_dword v1, v12, s[6:7])"};

}  // namespace MXKernels::simulator
