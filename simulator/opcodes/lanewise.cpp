#include "lanewise.hpp"

namespace MXKernels::simulator {
namespace {

struct Field {
  int shift;
  u32 mask;
};

Field field_of(const Instruction& instruction, Modifier modifier) {
  const int select = instruction.get(modifier, static_cast<int>(Select::dword));
  if (select == static_cast<int>(Select::dword)) return {.shift = 0, .mask = ~0U};
  const int word = select - static_cast<int>(Select::word0);
  return word >= 0 ? Field{.shift = 16 * word, .mask = 0xFFFF}
                   : Field{.shift = 8 * select, .mask = 0xFF};
}

bool is_dpp(const Instruction& instruction) { return instruction.has(Modifier::row_mask); }

// The lane that DPP gives to this one, or a negative number if there is none.
int row_source(const Instruction& instruction, int lane) {
  if (instruction.has(Modifier::row_shr)) {
    const int shift = instruction.get(Modifier::row_shr);
    return lane % 16 >= shift ? lane - shift : -1;
  }
  if (instruction.get(Modifier::row_bcast) == 15) return lane / 16 * 16 - 1;
  return lane >= 32 ? 31 : -1;
}

// A lane without a source keeps its destination, unless bound_ctrl gives it a zero.
Mask lanes_written_by_dpp(const Instruction& instruction) {
  if (instruction.get(Modifier::bank_mask) != 15) {
    fail(Rule::unsupported, "DPP's bank mask is not modelled");
  }
  const int rows = instruction.get(Modifier::row_mask);
  const bool all_have_a_value =
      instruction.has(Modifier::quad_perm) || instruction.has(Modifier::bound_ctrl);
  if (rows == 15 && all_have_a_value) return all_lanes;
  Mask written = 0;
  for (int lane = 0; lane < wave_size; ++lane) {
    const bool has_value = all_have_a_value || row_source(instruction, lane) >= 0;
    if (has_value && (rows >> (lane / 16) & 1) != 0) written |= lane_bit(lane);
  }
  return written;
}

// What an inactive lane gives depends on bound_ctrl, and no kernel should rely on it.
Vector move_along_rows(const Wave& wave, const Instruction& instruction, const Vector& from) {
  Vector result{};
  for (int lane = 0; lane < wave_size; ++lane) {
    const int source = row_source(instruction, lane);
    if (source < 0) continue;
    result[lane] = from[source];
    if (has_lane(from.poison | ~wave.exec(), source)) result.poison |= lane_bit(lane);
  }
  return result;
}

Vector permute_quads(const Wave& wave, const Instruction& instruction, const Vector& from) {
  const int pattern = instruction.get(Modifier::quad_perm);
  const Mask poison = from.poison | ~wave.exec();
  constexpr Mask first_of_each_quad = 0x1111111111111111;
  Vector result;
  result.poison = 0;
  for (int i = 0; i < 4; ++i) {
    const int source = pattern >> (2 * i) & 3;
    for (int quad = 0; quad < wave_size; quad += 4) result[quad + i] = from[quad + source];
    result.poison |= (poison >> source & first_of_each_quad) << i;
  }
  return result;
}

template <class Bits>
void apply_signs(const Operand& operand, Lanes<Bits>& lanes) {
  if (!operand.absolute && !operand.negated) return;
  constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
  const Bits kept = operand.absolute ? ~sign : ~Bits{0};
  const Bits flipped = operand.negated ? sign : 0;
  for (Bits& bits : lanes.values) bits = (bits & kept) ^ flipped;
}

}  // namespace

Vector read_source(const Wave& wave, const Instruction& instruction, int source, int first) {
  const Operand& operand = instruction[first + source];
  Vector vector = wave.read_vector(operand);
  if (source == 0 && is_dpp(instruction)) {
    wave.check_movable(operand);
    vector = instruction.has(Modifier::quad_perm) ? permute_quads(wave, instruction, vector)
                                                  : move_along_rows(wave, instruction, vector);
  }
  const Modifier select = source == 0 ? Modifier::src0_sel : Modifier::src1_sel;
  if (source < 2 && instruction.has(select)) {
    const Field field = field_of(instruction, select);
    for (u32& bits : vector.values) bits = bits >> field.shift & field.mask;
  }
  apply_signs(operand, vector);
  return vector;
}

Lanes<u64> read_wide_source(const Wave& wave, const Operand& operand, bool is_double) {
  Lanes<u64> wide{};
  if (operand.kind == Operand::Kind::constant) {
    wide.values.fill(is_double ? operand.double_bits : operand.bits);
    return wide;
  }
  const Vector low = wave.read_vector(operand, 0);
  const Vector high = wave.read_vector(operand, 1);
  for (int lane = 0; lane < wave_size; ++lane) wide[lane] = u64{high[lane]} << 32 | low[lane];
  wide.poison = low.poison | high.poison;
  apply_signs(operand, wide);
  return wide;
}

void write_result(Wave& wave, const Instruction& instruction, const Vector& result) {
  if (!instruction.has(Modifier::dst_sel)) {
    wave.write_vector(instruction[0], 0, result,
                      is_dpp(instruction) ? lanes_written_by_dpp(instruction) : all_lanes);
    return;
  }
  const Field field = field_of(instruction, Modifier::dst_sel);
  Vector placed = result;
  for (u32& bits : placed.values) bits = (bits & field.mask) << field.shift;
  wave.write_vector(instruction[0], 0, placed);
}

void write_result(Wave& wave, const Instruction& instruction, const Lanes<u64>& result) {
  for (int word = 0; word < 2; ++word) {
    Vector half;
    half.poison = result.poison;
    for (int lane = 0; lane < wave_size; ++lane) {
      half[lane] = static_cast<u32>(result[lane] >> (32 * word));
    }
    wave.write_vector(instruction[0], word, half);
  }
}

void write_mask(Wave& wave, const Operand& to, Mask mask, Mask poison) {
  wave.write_scalar(to, {mask & wave.exec(), poison & wave.exec()}, 2);
}

}  // namespace MXKernels::simulator
