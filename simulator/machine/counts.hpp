// What the simulator counts. Nothing here is a time.
#pragma once

#include <array>
#include <map>
#include <numeric>
#include <optional>
#include <string>

#include "types.hpp"

namespace MXKernels::simulator {

enum class Unit : u8 {
  matrix,
  vector,
  scalar,
  lds_read,
  lds_write,
  global_load,
  global_store,
  wait,  // s_waitcnt, s_nop and s_barrier
};

inline constexpr int unit_count = static_cast<int>(Unit::wait) + 1;

class InstructionCounts {
 public:
  Index& operator[](Unit unit) { return counts_[static_cast<int>(unit)]; }
  Index operator[](Unit unit) const { return counts_[static_cast<int>(unit)]; }
  Index total() const { return std::accumulate(counts_.begin(), counts_.end(), Index{0}); }

 private:
  std::array<Index, unit_count> counts_ = {};
};

struct LaunchCounts {
  Index workgroups = 0;
  Index waves = 0;
  std::map<std::string, Index> bytes_read;          // by region, as the lanes ask for them
  std::map<std::string, Index> non_temporal_bytes;  // of those
  Index max_bytes_read_by_a_workgroup = 0;
  InstructionCounts longest_wave;

  // The longest chain of global accesses, each issued after a wait for the one before, that ends
  // before a store. Loads of the kernel's arguments do not count.
  int round_trips = 0;

  // Over all waves: the stores that reach memory, and those of them that the wave issues before its
  // last MFMA.
  Index stores = 0;
  Index stores_before_an_mfma = 0;

  // The fewest global loads that a wave issues before it waits for arguments that were not
  // preloaded.
  std::optional<Index> min_loads_before_arguments;

  // Extra cycles of LDS, over all waves.
  Index bank_conflicts = 0;

  // Of the loads that a wave both issues and waits for between MFMAs, the fewest MFMAs that one
  // stays in flight across.
  std::optional<Index> min_mfmas_over_a_load;
};

}  // namespace MXKernels::simulator
