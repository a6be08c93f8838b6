#include "lds.hpp"

#include <algorithm>
#include <cstring>

namespace MXKernels::simulator {
namespace {

// A stamp is an Access and a bit for defined data, so that 0 is a byte that nobody has written.
constexpr u32 defined_bit = 1;

u32 stamp_of(const Access& access, bool is_poison) {
  return access.number << 6 | access.wave << 2 | static_cast<u32>(access.queue) << 1 |
         (is_poison ? 0 : defined_bit);
}

Access access_of(u32 stamp) {
  return {.wave = static_cast<int>(stamp >> 2 & 15),
          .queue = static_cast<Queue>(stamp >> 1 & 1),
          .number = stamp >> 6};
}

// LDS serves a wave in groups of lanes, and only lanes of one group can conflict.
int group_of(Architecture architecture, bool is_read, int size, int lane) {
  const bool has_64_banks = architecture == Architecture::gfx950 && is_read;
  if (size == 16 && is_read) {
    constexpr int gfx950_groups[] = {0, 1, 1, 0, 1, 0, 0, 1};
    constexpr int older_groups[] = {0, 1, 2, 3, 1, 0, 3, 2};
    return lane / 32 * 4 + (has_64_banks ? gfx950_groups : older_groups)[lane / 4 % 8];
  }
  if (size == 16) return lane / 8;
  return size == 8 && !has_64_banks ? lane / 16 : lane / 32;
}

}  // namespace

void Lds::reset(Index bytes, int waves) {
  waves_ = waves;
  words_.assign(detail::ceil_div(bytes, 4), ~0U);
  stamps_.assign(bytes, 0);
  reads_.assign(words_.size() * waves, 0);
}

void Lds::check_range(u32 address, int size) const {
  if (u64{address} + size > stamps_.size()) {
    fail(Rule::out_of_bounds, "LDS address ", address, " is past the ", stamps_.size(), " bytes");
  }
}

inline void Lds::check_after_write(u32 stamp, const Access& access, u32 address) const {
  const Access earlier = access_of(stamp);
  const bool is_in_order = earlier.wave == access.wave && earlier.queue == access.queue;
  if (is_in_order || progress_.is_done(earlier, access.wave)) return;
  if (earlier.wave == access.wave) {
    fail(Rule::missing_wait, "a write to LDS address ", address, " is still in flight");
  }
  fail(Rule::lds_race, "wave ", earlier.wave, " wrote LDS address ", address,
       " with no wait and barrier since");
}

void Lds::check_after_reads(const Access& access, u32 address) const {
  for (int wave = 0; wave < waves_; ++wave) {
    const Access read{
        .wave = wave, .queue = Queue::lds, .number = reads_[address / 4 * waves_ + wave]};
    const bool is_in_order = wave == access.wave && access.queue == Queue::lds;
    if (is_in_order || progress_.is_done(read, access.wave)) continue;
    fail(wave == access.wave ? Rule::missing_wait : Rule::lds_race, "a read of LDS address ",
         address, " by wave ", wave, " may still be in flight");
  }
}

// Of at most a word, which one write has usually filled.
inline bool Lds::is_defined_after_writes(const Access& access, u32 address, int size) const {
  const u32* stamps = &stamps_[address];
  check_after_write(stamps[0], access, address);
  u32 defined = stamps[0] & defined_bit;
  if (size == 4 && std::memcmp(stamps, stamps + 1, 3 * sizeof(u32)) == 0) return defined != 0;
  for (int i = 1; i < size; ++i) {
    check_after_write(stamps[i], access, address + i);
    defined &= stamps[i];
  }
  return defined != 0;
}

void Lds::read(const Access& access, const Vector& addresses, Mask active, int size,
               std::span<Vector> data) {
  const int word_size = std::min(size, 4);
  const u32 word_mask = ~0U >> (32 - 8 * word_size);
  for_each_lane(active, [&](int lane) {
    u32 address = addresses[lane];
    check_range(address, size);
    for (Vector& word : data) {
      if (!is_defined_after_writes(access, address, word_size)) word.poison |= lane_bit(lane);
      reads_[address / 4 * waves_ + access.wave] = access.number;
      word[lane] = words_[address / 4] >> (8 * (address % 4)) & word_mask;
      address += 4;
    }
  });
}

void Lds::write(const Access& access, const Vector& addresses, Mask active, int size,
                std::span<const Vector> data) {
  const int word_size = std::min(size, 4);
  const u32 word_mask = ~0U >> (32 - 8 * word_size);
  for_each_lane(active, [&](int lane) {
    u32 address = addresses[lane];
    check_range(address, size);
    for (const Vector& word : data) {
      check_after_reads(access, address);
      is_defined_after_writes(access, address, word_size);
      std::fill_n(&stamps_[address], word_size, stamp_of(access, has_lane(word.poison, lane)));
      const u32 shift = 8 * (address % 4);
      u32& held = words_[address / 4];
      held = (held & ~(word_mask << shift)) | (word[lane] & word_mask) << shift;
      address += 4;
    }
  });
}

int bank_conflicts(Architecture architecture, bool is_read, int size, const Vector& addresses,
                   Mask active) {
  // A slot is the banks that one lane's access covers. Equal addresses are served together.
  const int slot_shift = std::countr_zero(static_cast<u32>(std::max(size, 4)));
  const u32 row_bytes = architecture == Architecture::gfx950 && is_read && size > 4 ? 256 : 128;
  const u32 slot_mask = (row_bytes >> slot_shift) - 1;
  u32 seen[8][32][32];  // the distinct addresses in each group and slot
  u8 counts[8][32] = {};
  int extra[8] = {};
  for_each_lane(active, [&](int lane) {
    const int group = group_of(architecture, is_read, size, lane);
    const u32 unit = addresses[lane] >> slot_shift;
    u32* units = seen[group][unit & slot_mask];
    u8& count = counts[group][unit & slot_mask];
    if (std::find(units, units + count, unit) != units + count) return;
    extra[group] = std::max<int>(extra[group], count);
    units[count++] = unit;
  });
  int total = 0;
  for (const int cycles : extra) total += cycles;
  return total;
}

}  // namespace MXKernels::simulator
