// Moves between registers, register files and lanes.
#include <utility>

#include "lanewise.hpp"
#include "opcodes.hpp"

namespace MXKernels::simulator {
namespace {

// Each half keeps its own poison. v_pk_mov_b32 takes a half from each of two sources.
void move_pair(Wave& wave, const Instruction& instruction) {
  const bool is_packed = instruction.operands.size() == 3;
  const int select = is_packed ? instruction.get(Modifier::op_sel) : 2;
  if (instruction[1].is_float) fail(Rule::unsupported, "a float constant in a 64-bit move");
  const Vector low = wave.read_vector(instruction[1], select & 1);
  const Vector high = wave.read_vector(instruction[is_packed ? 2 : 1], select >> 1 & 1);
  wave.write_vector(instruction[0], 0, low);
  wave.write_vector(instruction[0], 1, high);
}

// The lane that the last operand names, or else the first active one.
void read_lane(Wave& wave, const Instruction& instruction) {
  const Vector from = wave.read_vector(instruction[1]);
  const bool is_named = instruction.operands.size() == 3;
  const auto lane = static_cast<int>(
      (is_named ? wave.read_defined(instruction[2]) : std::countr_zero(wave.exec())) % wave_size);
  wave.write_scalar(instruction[0], {from[lane], has_lane(from.poison, lane) ? ~u64{0} : 0});
}

// The first operand's odd groups of 16 lanes trade places with the second's even ones.
void swap_groups(Wave& wave, const Instruction& instruction) {
  if (wave.exec() != all_lanes) fail(Rule::narrowed_exec, "a lane swap with inactive lanes");
  constexpr Mask even = 0x0000FFFF0000FFFF;
  wave.check_movable(instruction[0]);
  wave.check_movable(instruction[1]);
  Vector first = wave.read_vector(instruction[0]);
  Vector second = wave.read_vector(instruction[1]);
  for_each_lane(even, [&](int lane) { std::swap(first[lane + 16], second[lane]); });
  const Mask first_poison = (first.poison & even) | (second.poison & even) << 16;
  second.poison = (second.poison & ~even) | (first.poison & ~even) >> 16;
  first.poison = first_poison;
  wave.write_vector(instruction[0], 0, first);
  wave.write_vector(instruction[1], 0, second);
}

}  // namespace

void add_vector_moves(OpcodeTable& table) {
  const Opcode move = lanewise([](u32 a) { return a; });
  table.insert({
      {"v_mov_b32", move},
      {"v_accvgpr_read_b32", move},
      {"v_accvgpr_write_b32", move},
      {"v_accvgpr_mov_b32", move},
      {"v_mov_b64", {move_pair, Unit::vector}},
      {"v_pk_mov_b32", {move_pair, Unit::vector, {Modifier::op_sel}}},
      {"v_readfirstlane_b32", {read_lane, Unit::vector}},
      {"v_readlane_b32", {read_lane, Unit::vector}},
      {"v_permlane16_swap_b32", {swap_groups, Unit::vector}},
  });
}

}  // namespace MXKernels::simulator
