// Reads and writes of LDS.
#include <algorithm>

#include "machine/wave.hpp"
#include "opcodes.hpp"

namespace MXKernels::simulator {
namespace {

constexpr int words_of(int size) { return (size + 3) / 4; }

// With `Stride`, the instruction makes two accesses, at offset0 and offset1 times that.
template <int Stride>
constexpr int parts = Stride == 0 ? 1 : 2;

template <int Size, int Stride>
Vector addresses_of(Wave& wave, const Instruction& instruction, Vector base, int part,
                    bool is_read) {
  const int offset =
      Stride == 0 ? instruction.get(Modifier::offset)
                  : Stride * instruction.get(part == 0 ? Modifier::offset0 : Modifier::offset1);
  for (u32& address : base.values) address += offset;
  for_each_lane(wave.exec(), [&](int lane) {
    if (base[lane] % Size != 0) fail(Rule::unsupported, "a misaligned access to LDS");
  });
  const Surroundings& shared = wave.shared();
  shared.counts.bank_conflicts +=
      bank_conflicts(shared.architecture, is_read, Size, base, wave.exec());
  return base;
}

template <int Size, int Stride>
void read(Wave& wave, const Instruction& instruction) {
  const Vector base = wave.read_addresses(instruction[1]);
  const Access access = wave.issue(Queue::lds);
  for (int part = 0; part < parts<Stride>; ++part) {
    const Vector addresses = addresses_of<Size, Stride>(wave, instruction, base, part, true);
    Vector data[words_of(Size)] = {};
    wave.shared().lds.read(access, addresses, wave.exec(), Size, data);
    for (int word = 0; word < words_of(Size); ++word) {
      wave.write_loaded(instruction[0], part * words_of(Size) + word, data[word], access);
    }
  }
}

template <int Size, int Stride>
void write(Wave& wave, const Instruction& instruction) {
  const Vector base = wave.read_addresses(instruction[0]);
  const Access access = wave.issue(Queue::lds);
  for (int part = 0; part < parts<Stride>; ++part) {
    const Vector addresses = addresses_of<Size, Stride>(wave, instruction, base, part, false);
    Vector data[words_of(Size)];
    for (int word = 0; word < words_of(Size); ++word) {
      data[word] = wave.read_vector(instruction[1 + part], word);
    }
    wave.shared().lds.write(access, addresses, wave.exec(), Size, data);
  }
}

// Each lane names, in bytes, the lane whose value it takes. This uses LDS's wires but not its
// memory.
void gather(Wave& wave, const Instruction& instruction) {
  const Vector addresses = wave.read_addresses(instruction[1]);
  const Vector from = wave.read_vector(instruction[2]);
  Vector result{};
  for (int lane = 0; lane < wave_size; ++lane) {
    const int source = (addresses[lane] + instruction.get(Modifier::offset)) / 4 % wave_size;
    if (!has_lane(wave.exec(), source)) continue;
    result[lane] = from[source];
    if (has_lane(from.poison, source)) result.poison |= lane_bit(lane);
  }
  wave.write_loaded(instruction[0], 0, result, wave.issue(Queue::lds));
}

template <int Size, int Stride = 0>
void add_pair(OpcodeTable& table, const char* reader, const char* writer) {
  constexpr ModifierSet modifiers = Stride == 0 ? ModifierSet{Modifier::offset}
                                                : ModifierSet{Modifier::offset0, Modifier::offset1};
  table[reader] = {read<Size, Stride>, Unit::lds_read, modifiers};
  table[writer] = {write<Size, Stride>, Unit::lds_write, modifiers};
}

}  // namespace

void add_lds_access(OpcodeTable& table) {
  table["ds_bpermute_b32"] = {gather, Unit::lds_read, {Modifier::offset}};
  add_pair<1>(table, "ds_read_u8", "ds_write_b8");
  add_pair<2>(table, "ds_read_u16", "ds_write_b16");
  add_pair<4>(table, "ds_read_b32", "ds_write_b32");
  add_pair<8>(table, "ds_read_b64", "ds_write_b64");
  add_pair<16>(table, "ds_read_b128", "ds_write_b128");
  add_pair<4, 4>(table, "ds_read2_b32", "ds_write2_b32");
  add_pair<8, 8>(table, "ds_read2_b64", "ds_write2_b64");
  add_pair<4, 256>(table, "ds_read2st64_b32", "ds_write2st64_b32");
  add_pair<8, 512>(table, "ds_read2st64_b64", "ds_write2st64_b64");
}

}  // namespace MXKernels::simulator
