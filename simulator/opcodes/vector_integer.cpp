// Integer arithmetic and logic in each lane.
#include <algorithm>

#include "lanewise.hpp"
#include "opcodes.hpp"

namespace MXKernels::simulator {
namespace {

u32 low24(u32 value) { return value & 0xFFFFFF; }
u32 signed24(u32 value) { return static_cast<i32>(value << 8) >> 8; }

template <class T>
T median(T a, T b, T c) {
  return std::clamp(c, std::min(a, b), std::max(a, b));
}

template <class Wrapping, class Saturating>
Opcode clampable(Wrapping /*wrapping*/, Saturating /*saturating*/) {
  return {[](Wave& wave, const Instruction& instruction) {
            instruction.has(Modifier::clamp) ? execute_lanewise<Saturating>(wave, instruction)
                                             : execute_lanewise<Wrapping>(wave, instruction);
          },
          Unit::vector, lanewise_modifiers.with(Modifier::clamp)};
}

// The operands are the result, the carries out, two sources and perhaps the carries in.
template <int SignOfFirst, int SignOfSecond>
void add_with_carries(Wave& wave, const Instruction& instruction) {
  const Vector a = read_source(wave, instruction, 0, 2);
  const Vector b = read_source(wave, instruction, 1, 2);
  const Scalar in =
      instruction.operands.size() > 4 ? wave.read_scalar(instruction[4], 2) : Scalar{};
  Vector result;
  result.poison = a.poison | b.poison | in.poison;
  Mask out = 0;
  for (int lane = 0; lane < wave_size; ++lane) {
    const i64 wide = SignOfFirst * i64{a[lane]} + SignOfSecond * i64{b[lane]} +
                     SignOfFirst * SignOfSecond * i64{has_lane(in.value, lane)};
    result[lane] = static_cast<u32>(wide);
    if (wide >> 32 != 0) out |= lane_bit(lane);
  }
  write_result(wave, instruction, result);
  write_mask(wave, instruction[1], out, result.poison);
}

// The compiler uses this for 32-bit sums too, and then leaves the addend's upper half undefined.
template <class Factor>
void multiply_add_wide(Wave& wave, const Instruction& instruction) {
  using Wide = std::conditional_t<std::is_signed_v<Factor>, i64, u64>;
  const Vector a = wave.read_vector(instruction[2]);
  const Vector b = wave.read_vector(instruction[3]);
  Vector low = wave.read_vector(instruction[4], 0);
  Vector high = wave.read_vector(instruction[4], 1);
  for (int lane = 0; lane < wave_size; ++lane) {
    const auto product = static_cast<u64>(Wide{Factor(a[lane])} * Factor(b[lane]));
    const u64 sum = product + (u64{high[lane]} << 32 | low[lane]);
    low[lane] = static_cast<u32>(sum);
    high[lane] = static_cast<u32>(sum >> 32);
  }
  low.poison |= a.poison | b.poison;
  high.poison |= low.poison;
  wave.write_vector(instruction[0], 0, low);
  wave.write_vector(instruction[0], 1, high);
  write_mask(wave, instruction[1], 0, all_lanes);  // the carries are not modelled
}

// The 16-bit opcodes that gfx9 added keep the upper half of their destination.
template <void (*Execute)(Wave&, const Instruction&)>
void keeping_upper_half(Wave& wave, const Instruction& instruction) {
  const Vector old = wave.read_vector(instruction[0]);
  Execute(wave, instruction);
  Vector result = wave.read_vector(instruction[0]);
  for (int lane = 0; lane < wave_size; ++lane) {
    result[lane] = (old[lane] & 0xFFFF0000) | (result[lane] & 0xFFFF);
  }
  wave.write_vector(instruction[0], 0, result);
}

template <class Function>
Opcode lower_half(Function /*function*/) {
  return {keeping_upper_half<execute_lanewise<Function>>, Unit::vector};
}

// Bit 4a + 2b + c of the table is the result for bits a, b and c.
void truth_table(Wave& wave, const Instruction& instruction) {
  const Vector a = wave.read_vector(instruction[1]);
  const Vector b = wave.read_vector(instruction[2]);
  const Vector c = wave.read_vector(instruction[3]);
  Vector result{.values = {}, .poison = a.poison | b.poison | c.poison};
  for (u32 row = 0; row < 8; ++row) {
    if ((instruction.get(Modifier::bitop3) >> row & 1) == 0) continue;
    const auto flip = [&](u32 bit) { return (row & bit) != 0 ? 0U : ~0U; };
    for (int lane = 0; lane < wave_size; ++lane) {
      result[lane] |= (a[lane] ^ flip(4)) & (b[lane] ^ flip(2)) & (c[lane] ^ flip(1));
    }
  }
  wave.write_vector(instruction[0], 0, result);
}

// Written without branches, since the older GPUs' kernels run little else.
u32 permute_bytes(u32 high, u32 low, u32 selectors) {
  u32 result = 0;
  for (int i = 0; i < 4; ++i) {
    const u32 selector = selectors >> (8 * i) & 0xFF;
    const u32 byte = ((selector & 4) != 0 ? high : low) >> (8 * (selector & 3)) & 0xFF;
    const u32 sign = ((selector & 2) != 0 ? high : low) >> (15 + 16 * (selector & 1)) & 1;
    const u32 filled = selector < 12 ? sign : static_cast<u32>(selector > 12);
    result |= (selector < 8 ? byte : filled * 0xFF) << (8 * i);
  }
  return result;
}

// Both halves at once. op_sel and op_sel_hi say which half of each source feeds each result.
template <class Function>
void execute_packed(Wave& wave, const Instruction& instruction) {
  const Vector a = wave.read_vector(instruction[1]);
  const Vector b = wave.read_vector(instruction[2]);
  Vector result{.values = {}, .poison = a.poison | b.poison};
  for (int half = 0; half < 2; ++half) {
    const int select =
        half == 0 ? instruction.get(Modifier::op_sel) : instruction.get(Modifier::op_sel_hi, 3);
    for (int lane = 0; lane < wave_size; ++lane) {
      const u16 value =
          Function{}(u16(a[lane] >> (16 * (select & 1))), u16(b[lane] >> (8 * (select & 2))));
      result[lane] |= u32{value} << (16 * half);
    }
  }
  wave.write_vector(instruction[0], 0, result);
}

template <class Function>
Opcode packed(Function /*function*/) {
  return {execute_packed<Function>, Unit::vector, {Modifier::op_sel, Modifier::op_sel_hi}};
}

void add_arithmetic(OpcodeTable& table) {
  table.insert({
      {"v_add_u32", lanewise([](u32 a, u32 b) { return a + b; })},
      {"v_add_i32", lanewise([](u32 a, u32 b) { return a + b; })},
      {"v_sub_u32", clampable([](u32 a, u32 b) { return a - b; },
                              [](u32 a, u32 b) { return a - std::min(a, b); })},
      {"v_subrev_u32", lanewise([](u32 a, u32 b) { return b - a; })},
      {"v_add_u16", lanewise([](u16 a, u16 b) { return u16(a + b); })},
      {"v_sub_u16", lanewise([](u16 a, u16 b) { return u16(a - b); })},
      {"v_add3_u32", lanewise([](u32 a, u32 b, u32 c) { return a + b + c; })},
      {"v_add_co_u32", {add_with_carries<1, 1>, Unit::vector}},
      {"v_addc_co_u32", {add_with_carries<1, 1>, Unit::vector}},
      {"v_sub_co_u32", {add_with_carries<1, -1>, Unit::vector}},
      {"v_subb_co_u32", {add_with_carries<1, -1>, Unit::vector}},
      {"v_subrev_co_u32", {add_with_carries<-1, 1>, Unit::vector}},
      {"v_subbrev_co_u32", {add_with_carries<-1, 1>, Unit::vector}},
      {"v_mul_lo_u32", lanewise([](u32 a, u32 b) { return a * b; })},
      {"v_mul_hi_u32", lanewise([](u32 a, u32 b) { return u32(u64{a} * b >> 32); })},
      {"v_mul_u32_u24", lanewise([](u32 a, u32 b) { return low24(a) * low24(b); })},
      {"v_mul_i32_i24", lanewise([](u32 a, u32 b) { return signed24(a) * signed24(b); })},
      {"v_mad_u32_u24", lanewise([](u32 a, u32 b, u32 c) { return low24(a) * low24(b) + c; })},
      {"v_mad_i32_i24",
       lanewise([](u32 a, u32 b, u32 c) { return signed24(a) * signed24(b) + c; })},
      {"v_mad_u64_u32", {multiply_add_wide<u32>, Unit::vector}},
      {"v_mad_i64_i32", {multiply_add_wide<i32>, Unit::vector}},
      {"v_min_u32", lanewise([](u32 a, u32 b) { return std::min(a, b); })},
      {"v_max_u32", lanewise([](u32 a, u32 b) { return std::max(a, b); })},
      {"v_min_i32", lanewise([](i32 a, i32 b) { return std::min(a, b); })},
      {"v_max_i32", lanewise([](i32 a, i32 b) { return std::max(a, b); })},
      {"v_max3_u32", lanewise([](u32 a, u32 b, u32 c) { return std::max({a, b, c}); })},
      {"v_min3_u32", lanewise([](u32 a, u32 b, u32 c) { return std::min({a, b, c}); })},
      {"v_max3_i32", lanewise([](i32 a, i32 b, i32 c) { return std::max({a, b, c}); })},
      {"v_min3_i32", lanewise([](i32 a, i32 b, i32 c) { return std::min({a, b, c}); })},
      {"v_med3_u32", lanewise([](u32 a, u32 b, u32 c) { return median(a, b, c); })},
      {"v_med3_i32", lanewise([](i32 a, i32 b, i32 c) { return median(a, b, c); })},
      {"v_min_u16", lanewise([](u16 a, u16 b) { return std::min(a, b); })},
      {"v_max_u16", lanewise([](u16 a, u16 b) { return std::max(a, b); })},
      {"v_max3_u16", lower_half([](u16 a, u16 b, u16 c) { return std::max({a, b, c}); })},
      {"v_pk_max_u16", packed([](u16 a, u16 b) { return std::max(a, b); })},
      {"v_pk_min_u16", packed([](u16 a, u16 b) { return std::min(a, b); })},
  });
}

void add_bitwise(OpcodeTable& table) {
  table.insert({
      {"v_and_b32", lanewise([](u32 a, u32 b) { return a & b; })},
      {"v_or_b32", lanewise([](u32 a, u32 b) { return a | b; })},
      {"v_xor_b32", lanewise([](u32 a, u32 b) { return a ^ b; })},
      {"v_not_b32", lanewise([](u32 a) { return ~a; })},
      {"v_or3_b32", lanewise([](u32 a, u32 b, u32 c) { return a | b | c; })},
      {"v_and_or_b32", lanewise([](u32 a, u32 b, u32 c) { return (a & b) | c; })},
      {"v_xad_u32", lanewise([](u32 a, u32 b, u32 c) { return (a ^ b) + c; })},
      {"v_bfi_b32", lanewise([](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); })},
      {"v_bitop3_b32", {truth_table, Unit::vector, {Modifier::bitop3}}},
      {"v_bitop3_b16", {keeping_upper_half<truth_table>, Unit::vector, {Modifier::bitop3}}},
      {"v_mul_lo_u16", lanewise([](u16 a, u16 b) { return u16(u32{a} * b); })},
      {"v_lshlrev_b16", lanewise([](u16 by, u16 a) { return u16(a << (by & 15)); })},
      {"v_lshrrev_b16", lanewise([](u16 by, u16 a) { return u16(a >> (by & 15)); })},
      {"v_pk_lshlrev_b16", packed([](u16 by, u16 a) { return u16(a << (by & 15)); })},
      {"v_pk_ashrrev_i16", packed([](u16 by, u16 a) { return u16(i16(a) >> (by & 15)); })},
      {"v_lshlrev_b32", lanewise([](u32 by, u32 a) { return a << (by & 31); })},
      {"v_lshrrev_b32", lanewise([](u32 by, u32 a) { return a >> (by & 31); })},
      {"v_ashrrev_i32", lanewise([](u32 by, i32 a) { return a >> (by & 31); })},
      {"v_lshlrev_b64", lanewise([](u32 by, u64 a) { return a << (by & 63); })},
      {"v_lshrrev_b64", lanewise([](u32 by, u64 a) { return a >> (by & 63); })},
      {"v_lshl_or_b32", lanewise([](u32 a, u32 by, u32 c) { return a << (by & 31) | c; })},
      {"v_lshl_add_u32", lanewise([](u32 a, u32 by, u32 c) { return (a << (by & 31)) + c; })},
      {"v_lshl_add_u64", lanewise([](u64 a, u32 by, u64 c) { return (a << (by & 7)) + c; })},
      {"v_add_lshl_u32", lanewise([](u32 a, u32 b, u32 by) { return (a + b) << (by & 31); })},
      {"v_bfe_u32", lanewise([](u32 a, u32 first, u32 width) {
         return a >> (first & 31) & ((1U << (width & 31)) - 1);
       })},
      {"v_bfe_i32", lanewise([](i32 a, u32 first, u32 width) {
         const u32 unused = 32 - (width & 31);
         return unused == 32 ? 0 : a >> (first & 31) << unused >> unused;
       })},
      {"v_alignbit_b32", lanewise([](u32 high, u32 low, u32 by) {
         return u32((u64{high} << 32 | low) >> (by & 31));
       })},
      {"v_bfrev_b32", lanewise([](u32 a) { return reverse_bits(a); })},
      {"v_perm_b32", lanewise([](u32 a, u32 b, u32 c) { return permute_bytes(a, b, c); })},
  });
}

}  // namespace

void add_vector_integer(OpcodeTable& table) {
  add_arithmetic(table);
  add_bitwise(table);
}

}  // namespace MXKernels::simulator
