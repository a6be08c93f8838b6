// Global memory: buffer and global instructions, the arguments, and the caches.
#include <algorithm>
#include <cstring>

#include "machine/wave.hpp"
#include "opcodes.hpp"

namespace MXKernels::simulator {
namespace {

constexpr int max_words = 4;

struct Addresses {
  std::array<u64, wave_size> of_lane = {};
  std::array<Mask, max_words> in_range = {};  // for each word of the access

  bool touches_memory() const { return in_range[0] != 0; }
};

// Operands from `first`: the lanes' offsets or `off`, the descriptor, and the wave's offset.
Addresses buffer_addresses(const Wave& wave, const Instruction& instruction, int first, int size) {
  const Operand& descriptor = instruction[first + 1];
  const u32 second_word = wave.read_defined(descriptor, 1);
  // Without an index or swizzling, the stride plays no part.
  if (second_word >> 30 != 0 || wave.read_defined(descriptor, 3) != 0x00020000) {
    fail(Rule::unsupported, "only raw buffers are modelled");
  }
  const u64 base = u64{second_word & 0xFFFF} << 32 | wave.read_defined(descriptor, 0);
  const u64 range = wave.read_defined(descriptor, 2);
  const u64 shared = wave.read_defined(instruction[first + 2]);
  const Vector offsets =
      instruction.has(Modifier::offen) ? wave.read_addresses(instruction[first]) : Vector{};

  Addresses addresses;
  for_each_lane(wave.exec(), [&](int lane) {
    const u64 offset = u64{offsets[lane]} + instruction.get(Modifier::offset);
    addresses.of_lane[lane] = base + shared + offset;
    for (int word = 0; 4 * word < size; ++word) {
      const u64 end = offset + std::min(4 * word + 4, size);
      // Sources disagree on whether the check sees the wave's offset, and on how it wraps.
      if ((end <= range) != (end + shared <= range) || (end + shared - 1) >> 32 != 0) {
        fail(Rule::out_of_bounds, "the range check depends on the scalar offset");
      }
      if (end <= range) addresses.in_range[word] |= lane_bit(lane);
    }
  });
  return addresses;
}

// 64-bit addresses and `off`, or 32-bit offsets and a scalar base.
Addresses global_addresses(const Wave& wave, const Instruction& instruction, int first) {
  const Operand& scalar = instruction.operands.back();
  const bool has_base = scalar.kind != Operand::Kind::off;
  const Vector low = wave.read_addresses(instruction[first], 0);
  const Vector high = has_base ? Vector{} : wave.read_addresses(instruction[first], 1);
  const u64 base =
      has_base ? u64{wave.read_defined(scalar, 1)} << 32 | wave.read_defined(scalar) : 0;
  Addresses addresses;
  for (int lane = 0; lane < wave_size; ++lane) {
    addresses.of_lane[lane] =
        base + (u64{high[lane]} << 32 | low[lane]) + instruction.get(Modifier::offset);
  }
  addresses.in_range.fill(wave.exec());
  return addresses;
}

void load_to_lds(Wave& wave, const Instruction& instruction, const Access& access, int size,
                 std::span<const Vector> data) {
  const u32 base = wave.read_defined({.kind = Operand::Kind::scalar, .first = m0_register});
  if ((size != 4 && size != 16) || base % 4 != 0 || instruction.has(Modifier::offset)) {
    fail(Rule::unsupported, "loads to LDS are modelled only for 4 or 16 bytes with no offset");
  }
  Vector addresses{};
  for (int lane = 0; lane < wave_size; ++lane) addresses[lane] = base + lane * size;
  wave.shared().lds.write(access, addresses, wave.exec(), size, data);
}

void load(Wave& wave, const Instruction& instruction, const Addresses& addresses, int size) {
  const int words = (size + 3) / 4;
  const Access access = wave.issue(Queue::global);
  if (addresses.touches_memory()) wave.note_load();
  const GlobalMemory::Policy policy{.bypasses_caches = instruction.has(Modifier::sc1),
                                    .is_non_temporal = instruction.has(Modifier::nt)};
  Vector data[max_words] = {};
  for (int word = 0; word < words; ++word) {
    for_each_lane(addresses.in_range[word], [&](int lane) {
      if (wave.shared().memory.load(addresses.of_lane[lane] + 4 * word, std::min(size, 4), policy,
                                    data[word][lane])) {
        data[word].poison |= lane_bit(lane);
      }
    });
  }
  if (instruction.has(Modifier::lds)) {
    load_to_lds(wave, instruction, access, size, std::span(data, words));
    return;
  }
  for (int word = 0; word < words; ++word) {
    wave.write_loaded(instruction[0], word, data[word], access);
  }
}

void store(Wave& wave, const Instruction& instruction, const Addresses& addresses,
           const Operand& from, int size, int shift) {
  GlobalMemory& memory = wave.shared().memory;
  memory.begin_store(wave.issue(Queue::global), instruction.has(Modifier::sc1));
  if (addresses.touches_memory()) wave.note_store();
  for (int word = 0; 4 * word < size; ++word) {
    const Vector data = wave.read_vector(from, word);
    for_each_lane(addresses.in_range[word], [&](int lane) {
      memory.store(addresses.of_lane[lane] + 4 * word, std::min(size, 4), data[lane] >> shift,
                   has_lane(data.poison, lane));
    });
  }
}

// `Shift` picks the upper half of a register to store.
template <int Size, int Shift = 0>
void add_stores(OpcodeTable& table, const std::string& type) {
  using enum Modifier;
  table["buffer_store_" + type] = {
      [](Wave& wave, const Instruction& instruction) {
        const Addresses addresses = buffer_addresses(wave, instruction, 1, Size);
        store(wave, instruction, addresses, instruction[0], Size, Shift);
      },
      Unit::global_store,
      {offset, offen, sc0, sc1, nt}};
  table["global_store_" + type] = {
      [](Wave& wave, const Instruction& instruction) {
        const Addresses addresses = global_addresses(wave, instruction, 0);
        store(wave, instruction, addresses, instruction[1], Size, Shift);
      },
      Unit::global_store,
      {offset, sc0, sc1, nt}};
}

template <int Size>
void add_loads(OpcodeTable& table, const std::string& type) {
  using enum Modifier;
  table["buffer_load_" + type] = {[](Wave& wave, const Instruction& instruction) {
                                    const int first = instruction.has(lds) ? 0 : 1;
                                    load(wave, instruction,
                                         buffer_addresses(wave, instruction, first, Size), Size);
                                  },
                                  Unit::global_load,
                                  {offset, offen, lds, sc0, sc1, nt}};
  table["global_load_" + type] = {[](Wave& wave, const Instruction& instruction) {
                                    load(wave, instruction, global_addresses(wave, instruction, 1),
                                         Size);
                                  },
                                  Unit::global_load,
                                  {offset, sc0, sc1, nt}};
}

// With sc0, the first operand takes the old values.
void atomic_add(Wave& wave, const Instruction& instruction) {
  const int first = instruction.has(Modifier::sc0) ? 1 : 0;
  const Addresses addresses = global_addresses(wave, instruction, first);
  const Vector addends = wave.read_addresses(instruction[first + 1]);
  GlobalMemory& memory = wave.shared().memory;
  memory.begin_atomic(wave.number());
  const Access access = wave.issue(Queue::global);
  wave.note_load();
  Vector old{};
  for_each_lane(wave.exec(), [&](int lane) {
    old[lane] = memory.atomic_add(addresses.of_lane[lane], addends[lane]);
  });
  if (first == 1) wave.write_loaded(instruction[0], 0, old, access);
}

// Without sc1 these reach only the workgroup's own cache.
void write_back(Wave& wave, const Instruction& instruction) {
  const Access access = wave.issue(Queue::global);
  if (instruction.has(Modifier::sc1)) wave.shared().memory.write_back(access);
}
void invalidate(Wave& wave, const Instruction& instruction) {
  if (instruction.has(Modifier::sc1)) wave.shared().memory.invalidate();
}

// The compiler may widen a load past the last argument, so that gives poison and no fault.
void load_arguments(Wave& wave, const Instruction& instruction) {
  const std::span<const std::byte> arguments = wave.shared().arguments;
  const u64 base =
      u64{wave.read_defined(instruction[1], 1)} << 32 | wave.read_defined(instruction[1]);
  const u64 first =
      base + wave.read_defined(instruction[2]) - reinterpret_cast<u64>(arguments.data());
  if (first >= arguments.size()) fail(Rule::out_of_bounds, "a scalar load outside the arguments");
  for (int word = 0; word < instruction[0].count; ++word) {
    const u64 offset = first + 4 * word;
    Scalar value{.poison = ~u64{0}};
    if (offset + 4 <= arguments.size()) {
      value = {};
      std::memcpy(&value.value, &arguments[offset], 4);
    }
    wave.write_loaded_scalar(instruction[0], word, value);
  }
}

}  // namespace

void add_global_access(OpcodeTable& table) {
  using enum Modifier;
  add_loads<1>(table, "ubyte");
  add_loads<2>(table, "ushort");
  add_loads<4>(table, "dword");
  add_loads<8>(table, "dwordx2");
  add_loads<12>(table, "dwordx3");
  add_loads<16>(table, "dwordx4");
  add_stores<1>(table, "byte");
  add_stores<2>(table, "short");
  add_stores<2, 16>(table, "short_d16_hi");
  add_stores<4>(table, "dword");
  add_stores<8>(table, "dwordx2");
  add_stores<12>(table, "dwordx3");
  add_stores<16>(table, "dwordx4");
  for (const char* size : {"", "x2", "x4", "x8", "x16"}) {
    table[std::string("s_load_dword") + size] = {load_arguments, Unit::scalar};
  }
  table.insert({
      {"global_atomic_add", {atomic_add, Unit::global_load, {offset, sc0, sc1}}},
      {"buffer_wbl2", {write_back, Unit::global_store, {sc0, sc1}}},
      {"buffer_inv", {invalidate, Unit::global_load, {sc0, sc1}}},
  });
}

}  // namespace MXKernels::simulator
