// The simulator's values, and how it reports a kernel that breaks a rule.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>

#include "backends/backend.hpp"

namespace MXKernels::simulator {

using detail::Architecture;
using detail::Index;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

inline constexpr int wave_size = 64;
inline constexpr int max_waves = 16;

// A bit for each lane.
using Mask = u64;
inline constexpr Mask all_lanes = ~Mask{0};

constexpr Mask lane_bit(int lane) { return Mask{1} << lane; }
constexpr bool has_lane(Mask mask, int lane) { return (mask & lane_bit(lane)) != 0; }

template <class Visitor>
void for_each_lane(Mask mask, const Visitor& visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

// Poison marks what the hardware leaves undefined, and all that is computed from it.
template <class T>
struct Lanes {
  std::array<T, wave_size> values;
  Mask poison;

  T& operator[](int lane) { return values[lane]; }
  const T& operator[](int lane) const { return values[lane]; }
};
using Vector = Lanes<u32>;

// One scalar register or a pair. Each bit has its own poison, since it may stand for a lane.
struct Scalar {
  u64 value = 0;
  u64 poison = 0;
};

enum class Rule : u8 {
  unsupported,
  missing_wait,
  wait_states,
  lds_race,
  out_of_bounds,
  poison,
  narrowed_exec,
  workgroup_race,
  hang,
  erratum,
};

class Fault : public std::runtime_error {
 public:
  Fault(Rule rule, const std::string& message) : std::runtime_error(message), rule_(rule) {}
  Rule rule() const { return rule_; }

 private:
  Rule rule_;
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Rule rule, const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Fault(rule, message.str());
}

}  // namespace MXKernels::simulator
