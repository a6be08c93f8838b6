// Runs a few lines of assembly, for the simulator's own tests.
#pragma once

#include <string>
#include <vector>

#include "machine/machine.hpp"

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

}  // namespace MXKernels::simulator
