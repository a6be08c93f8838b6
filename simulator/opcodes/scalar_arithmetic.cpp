// The scalar unit's arithmetic, logic and comparisons.
#include <algorithm>
#include <functional>
#include <utility>

#include "machine/wave.hpp"
#include "opcodes.hpp"

namespace MXKernels::simulator {
namespace {

template <class T>
constexpr int words_in = sizeof(T) / 4;

const Operand exec_operand{.kind = Operand::Kind::scalar, .first = exec_register, .count = 2};

// An instruction's result, and what it leaves in SCC.
template <class T>
struct Flagged {
  T value;
  bool scc;
};

template <class T>
Flagged<T> flag_nonzero(T value) {
  return {value, value != 0};
}
Flagged<u32> flag_carry(u64 wide) { return {static_cast<u32>(wide), wide >> 32 != 0}; }
Flagged<i32> flag_overflow(i64 wide) { return {static_cast<i32>(wide), !std::in_range<i32>(wide)}; }

template <class T>
void finish(Wave& wave, const Operand& to, T value, bool is_poison) {
  wave.write_scalar(to, {static_cast<u64>(value), is_poison ? ~u64{0} : 0}, words_in<T>);
}

template <class T>
void finish(Wave& wave, const Operand& to, Flagged<T> result, bool is_poison) {
  finish(wave, to, result.value, is_poison);
  wave.scc = {result.scc, is_poison};
}

// A comparison has no destination.
void finish(Wave& wave, const Operand& /*to*/, bool holds, bool is_poison) {
  wave.scc = {holds, is_poison};
}

// The sources are the last two operands: s_addk and the like read their destination too.
template <class Result, class A, class B>
void apply(Wave& wave, const Instruction& instruction, Result (*function)(A, B)) {
  const int last = static_cast<int>(instruction.operands.size()) - 1;
  const Scalar a = wave.read_scalar(instruction[last - 1], words_in<A>);
  const Scalar b = wave.read_scalar(instruction[last], words_in<B>);
  finish(wave, instruction[0], function(static_cast<A>(a.value), static_cast<B>(b.value)),
         (a.poison | b.poison) != 0);
}

template <class Result, class A>
void apply(Wave& wave, const Instruction& instruction, Result (*function)(A)) {
  const Scalar a = wave.read_scalar(instruction[1], words_in<A>);
  finish(wave, instruction[0], function(static_cast<A>(a.value)), a.poison != 0);
}

template <class Function>
Opcode scalar(Function /*function*/) {
  return {[](Wave& wave, const Instruction& instruction) { apply(wave, instruction, +Function{}); },
          Unit::scalar};
}

template <int Sign>
void add_with_carry(Wave& wave, const Instruction& instruction) {
  const Scalar a = wave.read_scalar(instruction[1]);
  const Scalar b = wave.read_scalar(instruction[2]);
  finish(wave, instruction[0], flag_carry(a.value + Sign * (b.value + wave.scc.value)),
         (a.poison | b.poison | wave.scc.poison) != 0);
}

template <int Words>
void move(Wave& wave, const Instruction& instruction) {
  wave.write_scalar(instruction[0], wave.read_scalar(instruction[1], Words), Words);
}

template <int Words>
void select(Wave& wave, const Instruction& instruction) {
  const Scalar a = wave.read_scalar(instruction[1], Words);
  const Scalar b = wave.read_scalar(instruction[2], Words);
  Scalar chosen = wave.scc.value != 0 ? a : b;
  if (wave.scc.poison != 0) chosen.poison = ~u64{0};
  wave.write_scalar(instruction[0], chosen, Words);
}

// Bit by bit, since these combine lane masks: a defined 0 hides poison from an AND.
Scalar bits_not(Scalar a) { return {~a.value, a.poison}; }
Scalar bits_and(Scalar a, Scalar b) {
  return {a.value & b.value, (a.poison | b.poison) & (a.value | a.poison) & (b.value | b.poison)};
}
Scalar bits_or(Scalar a, Scalar b) { return bits_not(bits_and(bits_not(a), bits_not(b))); }
Scalar bits_xor(Scalar a, Scalar b) { return {a.value ^ b.value, a.poison | b.poison}; }
Scalar bits_andn2(Scalar a, Scalar b) { return bits_and(a, bits_not(b)); }
Scalar bits_orn2(Scalar a, Scalar b) { return bits_or(a, bits_not(b)); }

void finish_logic(Wave& wave, const Operand& to, Scalar result, int words) {
  wave.write_scalar(to, result, words);
  const Scalar kept = wave.read_scalar(to, words);
  const bool is_nonzero = (kept.value & ~kept.poison) != 0;
  wave.scc = {is_nonzero, !is_nonzero && kept.poison != 0};
}

template <Scalar (*Function)(Scalar, Scalar), int Words>
void logic(Wave& wave, const Instruction& instruction) {
  const Scalar a = wave.read_scalar(instruction[1], Words);
  finish_logic(wave, instruction[0], Function(a, wave.read_scalar(instruction[2], Words)), Words);
}

void invert_mask(Wave& wave, const Instruction& instruction) {
  finish_logic(wave, instruction[0], bits_not(wave.read_scalar(instruction[1], 2)), 2);
}

template <Scalar (*Function)(Scalar, Scalar)>
void save_exec(Wave& wave, const Instruction& instruction) {
  const Scalar source = wave.read_scalar(instruction[1], 2);
  const Scalar old{wave.exec()};
  wave.write_scalar(instruction[0], old, 2);
  finish_logic(wave, exec_operand, Function(source, old), 2);
}

template <Scalar (*Function)(Scalar, Scalar)>
void add_logic(OpcodeTable& table, const std::string& name) {
  table["s_" + name + "_b32"] = {logic<Function, 1>, Unit::scalar};
  table["s_" + name + "_b64"] = {logic<Function, 2>, Unit::scalar};
  table["s_" + name + "_saveexec_b64"] = {save_exec<Function>, Unit::scalar};
}

template <class Holds>
void add_comparison(OpcodeTable& table, const std::string& name) {
  table["s_cmp_" + name + "_i32"] = scalar([](i32 a, i32 b) { return Holds{}(a, b); });
  table["s_cmp_" + name + "_u32"] = scalar([](u32 a, u32 b) { return Holds{}(a, b); });
  table["s_cmpk_" + name + "_i32"] = scalar([](i32 a, i32 b) { return Holds{}(a, i32{i16(b)}); });
  table["s_cmpk_" + name + "_u32"] = scalar([](u32 a, u32 b) { return Holds{}(a, b); });
}

template <class T>
Flagged<T> extract_field(T value, u32 field) {
  const u32 width = std::min(field >> 16 & 127, 32U);
  if (width == 0) return {0, false};
  return flag_nonzero<T>(static_cast<T>(value >> (field & 31) << (32 - width)) >> (32 - width));
}

template <int Shift>
Opcode shift_and_add() {
  return scalar([](u32 a, u32 b) { return flag_carry((u64{a} << Shift) + b); });
}

}  // namespace

void add_scalar_arithmetic(OpcodeTable& table) {
  table.insert({
      {"s_mov_b32", {move<1>, Unit::scalar}},
      {"s_mov_b64", {move<2>, Unit::scalar}},
      {"s_movk_i32", scalar([](u32 a) { return i32{i16(a)}; })},
      {"s_cselect_b32", {select<1>, Unit::scalar}},
      {"s_cselect_b64", {select<2>, Unit::scalar}},
      {"s_add_u32", scalar([](u32 a, u32 b) { return flag_carry(u64{a} + b); })},
      {"s_sub_u32", scalar([](u32 a, u32 b) { return flag_carry(u64{a} - b); })},
      {"s_addc_u32", {add_with_carry<1>, Unit::scalar}},
      {"s_subb_u32", {add_with_carry<-1>, Unit::scalar}},
      {"s_add_i32", scalar([](i32 a, i32 b) { return flag_overflow(i64{a} + b); })},
      {"s_sub_i32", scalar([](i32 a, i32 b) { return flag_overflow(i64{a} - b); })},
      {"s_addk_i32", scalar([](i32 a, i32 b) { return flag_overflow(i64{a} + i16(b)); })},
      {"s_mul_i32", scalar([](u32 a, u32 b) { return a * b; })},
      {"s_mulk_i32", scalar([](u32 a, u32 b) { return a * i16(b); })},
      {"s_mul_hi_u32", scalar([](u32 a, u32 b) { return u32(u64{a} * b >> 32); })},
      {"s_mul_hi_i32", scalar([](i32 a, i32 b) { return i32(i64{a} * b >> 32); })},
      {"s_min_i32", scalar([](i32 a, i32 b) { return Flagged<i32>{std::min(a, b), a < b}; })},
      {"s_min_u32", scalar([](u32 a, u32 b) { return Flagged<u32>{std::min(a, b), a < b}; })},
      {"s_max_i32", scalar([](i32 a, i32 b) { return Flagged<i32>{std::max(a, b), a >= b}; })},
      {"s_max_u32", scalar([](u32 a, u32 b) { return Flagged<u32>{std::max(a, b), a >= b}; })},
      {"s_lshl_b32", scalar([](u32 a, u32 b) { return flag_nonzero(a << (b & 31)); })},
      {"s_lshl_b64", scalar([](u64 a, u32 b) { return flag_nonzero(a << (b & 63)); })},
      {"s_lshr_b32", scalar([](u32 a, u32 b) { return flag_nonzero(a >> (b & 31)); })},
      {"s_lshr_b64", scalar([](u64 a, u32 b) { return flag_nonzero(a >> (b & 63)); })},
      {"s_ashr_i32", scalar([](i32 a, u32 b) { return flag_nonzero(a >> (b & 31)); })},
      {"s_lshl1_add_u32", shift_and_add<1>()},
      {"s_lshl2_add_u32", shift_and_add<2>()},
      {"s_lshl3_add_u32", shift_and_add<3>()},
      {"s_lshl4_add_u32", shift_and_add<4>()},
      {"s_bfe_u32", scalar([](u32 a, u32 field) { return extract_field(a, field); })},
      {"s_bfe_i32", scalar([](i32 a, u32 field) { return extract_field(a, field); })},
      {"s_pack_ll_b32_b16", scalar([](u32 a, u32 b) { return (a & 0xFFFF) | b << 16; })},
      {"s_not_b32", scalar([](u32 a) { return flag_nonzero(~a); })},
      {"s_not_b64", {invert_mask, Unit::scalar}},
      {"s_ff1_i32_b64", scalar([](u64 a) { return a == 0 ? -1 : std::countr_zero(a); })},
      {"s_brev_b32", scalar([](u32 a) { return reverse_bits(a); })},
      {"s_bitset0_b32", scalar([](u32 a, u32 bit) { return a & ~(1U << (bit & 31)); })},
      {"s_bitset1_b32", scalar([](u32 a, u32 bit) { return a | 1U << (bit & 31); })},
      {"s_bitcmp0_b32", scalar([](u32 a, u32 bit) { return (a >> (bit & 31) & 1) == 0; })},
      {"s_bitcmp1_b32", scalar([](u32 a, u32 bit) { return (a >> (bit & 31) & 1) == 1; })},
      {"s_cmp_eq_u64", scalar([](u64 a, u64 b) { return a == b; })},
      {"s_cmp_lg_u64", scalar([](u64 a, u64 b) { return a != b; })},
  });
  add_logic<bits_and>(table, "and");
  add_logic<bits_or>(table, "or");
  add_logic<bits_xor>(table, "xor");
  add_logic<bits_andn2>(table, "andn2");
  add_logic<bits_orn2>(table, "orn2");
  add_comparison<std::equal_to<>>(table, "eq");
  add_comparison<std::not_equal_to<>>(table, "lg");
  add_comparison<std::less<>>(table, "lt");
  add_comparison<std::less_equal<>>(table, "le");
  add_comparison<std::greater<>>(table, "gt");
  add_comparison<std::greater_equal<>>(table, "ge");
}

}  // namespace MXKernels::simulator
