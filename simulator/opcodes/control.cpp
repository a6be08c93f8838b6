// Branches, waits and barriers.
#include "machine/wave.hpp"
#include "opcodes.hpp"

namespace MXKernels::simulator {
namespace {

bool is_set(Scalar condition) {
  if ((condition.value & ~condition.poison) != 0) return true;
  if (condition.poison != 0) fail(Rule::poison, "a branch depends on poison");
  return false;
}

bool always(const Wave& /*wave*/) { return true; }
bool scc_is_set(const Wave& wave) { return is_set(wave.scc); }
bool exec_is_set(const Wave& wave) { return wave.exec() != 0; }
bool vcc_is_set(const Wave& wave) {
  return is_set(
      wave.read_scalar({.kind = Operand::Kind::scalar, .first = vcc_register, .count = 2}, 2));
}

template <bool (*Condition)(const Wave&), bool Wanted>
void branch(Wave& wave, const Instruction& instruction) {
  if (Condition(wave) == Wanted) wave.next = instruction.target;
}

void wait(Wave& wave, const Instruction& instruction) {
  if (!instruction.operands.empty()) fail(Rule::unsupported, "s_waitcnt must name its counters");
  if (instruction.has(Modifier::vmcnt)) {
    wave.wait_for(Queue::global, instruction.get(Modifier::vmcnt));
  }
  if (instruction.has(Modifier::lgkmcnt)) {
    wave.wait_for(Queue::lds, instruction.get(Modifier::lgkmcnt));
  }
}

void idle(Wave& wave, const Instruction& instruction) {
  wave.idle(static_cast<int>(instruction[0].bits));
}

void barrier(Wave& wave, const Instruction& /*instruction*/) {
  wave.state = Wave::State::at_barrier;
}

void end(Wave& wave, const Instruction& /*instruction*/) { wave.state = Wave::State::ended; }

void trap(Wave& /*wave*/, const Instruction& /*instruction*/) {
  fail(Rule::unsupported, "the kernel traps");
}

}  // namespace

void add_control(OpcodeTable& table) {
  using enum Modifier;
  table.insert({
      {"s_branch", {branch<always, true>, Unit::scalar}},
      {"s_cbranch_scc0", {branch<scc_is_set, false>, Unit::scalar}},
      {"s_cbranch_scc1", {branch<scc_is_set, true>, Unit::scalar}},
      {"s_cbranch_vccz", {branch<vcc_is_set, false>, Unit::scalar}},
      {"s_cbranch_vccnz", {branch<vcc_is_set, true>, Unit::scalar}},
      {"s_cbranch_execz", {branch<exec_is_set, false>, Unit::scalar}},
      {"s_cbranch_execnz", {branch<exec_is_set, true>, Unit::scalar}},
      {"s_endpgm", {end, Unit::scalar}},
      {"s_trap", {trap, Unit::scalar}},
      {"s_waitcnt", {wait, Unit::wait, {vmcnt, expcnt, lgkmcnt}}},
      {"s_nop", {idle, Unit::wait}},
      {"s_barrier", {barrier, Unit::wait}},
  });
}

}  // namespace MXKernels::simulator
