#include "wave.hpp"

#include <algorithm>
#include <utility>

namespace MXKernels::simulator {
namespace {

std::string name_of(int index) {
  return (index < first_agpr ? 'v' : 'a') + std::to_string(index % first_agpr);
}

int index_of(const Operand& operand, int word, Operand::Kind kind) {
  if (operand.kind != kind || word >= operand.count) {
    fail(Rule::unsupported, "an operand is not of the kind or size that the simulator expects");
  }
  return operand.first + word;
}

int vector_index(const Operand& operand, int word) {
  return index_of(operand, word, Operand::Kind::vector);
}

void keep_smaller(std::optional<Index>& least, Index value) {
  least = std::min(least.value_or(value), value);
}

}  // namespace

void Wave::reset(Mask exec) {
  state = State::running;
  next = 0;
  scc = {.poison = 1};
  executed = {};
  round_trips = 0;
  clock_ = 0;
  for (VectorRegister& vector : vectors_) {
    vector.value.poison = all_lanes;
    vector.load = {.wave = number_};
    vector.convertible = vector.forwardable = vector.shareable = vector.readable = 0;
  }
  scalars_.fill({});
  write_scalar({.kind = Operand::Kind::scalar, .first = exec_register, .count = 2}, {exec}, 2);
  global_operations_.clear();
  global_operations_done_ = 0;
  stores_since_mfma_ = 0;
  mfmas_over_last_wait_.reset();
}

void Wave::execute(const Instruction& instruction) {
  ++next;
  running_ = instruction.opcode;
  instruction.opcode->execute(*this, instruction);
  ++clock_;
  ++executed[instruction.opcode->unit];
  if (instruction.opcode->unit != Unit::matrix) return;
  shared_.counts.stores_before_an_mfma += std::exchange(stores_since_mfma_, 0);
  if (mfmas_over_last_wait_) {
    keep_smaller(shared_.counts.min_mfmas_over_a_load, *mfmas_over_last_wait_);
    mfmas_over_last_wait_.reset();
  }
}

void Wave::check_loaded(int index) const {
  if (!shared_.progress.is_done(vectors_[index].load, number_)) {
    fail(Rule::missing_wait, "a load into ", name_of(index), " is still in flight");
  }
}

void Wave::check_mfma_done(int index) const {
  if (clock_ < vectors_[index].readable) {
    fail(Rule::wait_states, name_of(index), " needs ", vectors_[index].readable - clock_,
         " more wait states after an MFMA");
  }
}

Vector Wave::read_vector(const Operand& operand, int word) const {
  if (operand.kind == Operand::Kind::vector) {
    const int index = vector_index(operand, word);
    check_loaded(index);
    check_mfma_done(index);
    if (clock_ < vectors_[index].forwardable && running_->unit == Unit::vector &&
        !running_->is_transcendental) {
      fail(Rule::wait_states, name_of(index), " needs a wait state after a transcendental");
    }
    return vectors_[index].value;
  }
  const Scalar scalar = read_scalar(operand, 1, word);
  Vector vector;
  vector.values.fill(static_cast<u32>(scalar.value));
  vector.poison = scalar.poison != 0 ? all_lanes : 0;
  return vector;
}

void Wave::merge(int index, const Vector& value, Mask lanes) {
  Vector& held = vectors_[index].value;
  const Mask active = exec() & lanes;
  if (active == all_lanes) {
    held = value;
    return;
  }
  for_each_lane(active, [&](int lane) { held[lane] = value[lane]; });
  held.poison = (held.poison & ~active) | (value.poison & active);
}

void Wave::write_vector(const Operand& operand, int word, const Vector& value, Mask lanes) {
  constexpr int wait_states_before_sharing = 2;
  const int index = vector_index(operand, word);
  check_loaded(index);
  check_mfma_done(index);
  merge(index, value, lanes);
  vectors_[index].shareable = clock_ + 1 + wait_states_before_sharing;
}

Scalar Wave::read_scalar(const Operand& operand, int words, int first_word) const {
  if (operand.kind == Operand::Kind::constant) {
    return {words == 2 ? operand.bits : static_cast<u32>(operand.bits >> (32 * first_word))};
  }
  Scalar result;
  for (int word = 0; word < words; ++word) {
    const int index = index_of(operand, first_word + word, Operand::Kind::scalar);
    const ScalarRegister& scalar = scalars_[index];
    if (scalar.is_loading) fail(Rule::missing_wait, "a load into s", index, " is still in flight");
    result.value |= u64{scalar.value} << (32 * word);
    result.poison |= u64{scalar.poison} << (32 * word);
  }
  return result;
}

void Wave::write_scalar(const Operand& operand, Scalar value, int words, int first_word) {
  for (int word = 0; word < words; ++word) {
    const int index = index_of(operand, first_word + word, Operand::Kind::scalar);
    ScalarRegister& scalar = scalars_[index];
    if (scalar.is_loading) fail(Rule::missing_wait, "a load into s", index, " is still in flight");
    scalar.value = static_cast<u32>(value.value >> (32 * word));
    scalar.poison = static_cast<u32>(value.poison >> (32 * word));
  }
}

u32 Wave::read_defined(const Operand& operand, int word) const {
  const Scalar scalar = read_scalar(operand, 1, word);
  if (scalar.poison != 0) fail(Rule::poison, "poison steers the wave");
  return static_cast<u32>(scalar.value);
}

Vector Wave::read_addresses(const Operand& operand, int word) const {
  const Vector addresses = read_vector(operand, word);
  if ((addresses.poison & exec()) != 0) fail(Rule::poison, "an address is poison");
  return addresses;
}

Mask Wave::exec() const {
  const ScalarRegister& low = scalars_[exec_register];
  const ScalarRegister& high = scalars_[exec_register + 1];
  if ((low.poison | high.poison) != 0) fail(Rule::poison, "EXEC is poison");
  return Mask{high.value} << 32 | low.value;
}

Access Wave::issue(Queue queue) {
  // A full counter holds the wave back, which the compiler relies on.
  wait_for(queue, queue == Queue::global ? 62 : 14);
  if (queue == Queue::global) global_operations_.emplace_back();
  return shared_.progress.issue(number_, queue);
}

void Wave::write_loaded(const Operand& operand, int word, const Vector& value,
                        const Access& access) {
  const int index = vector_index(operand, word);
  if (vectors_[index].load.queue != access.queue) check_loaded(index);
  check_mfma_done(index);
  merge(index, value);
  vectors_[index].load = access;
}

void Wave::write_loaded_scalar(const Operand& operand, int word, Scalar value) {
  write_scalar(operand, value, 1, word);
  scalars_[operand.first + word].is_loading = true;
}

void Wave::wait_for(Queue queue, u32 in_flight) {
  const u32 done = shared_.progress.wait(number_, queue, in_flight);
  if (queue == Queue::lds) {
    // Scalar loads share the counter but return in any order, so only 0 covers one.
    if (in_flight > 0) return;
    for (ScalarRegister& scalar : scalars_) {
      if (!std::exchange(scalar.is_loading, false)) continue;
      keep_smaller(shared_.counts.min_loads_before_arguments, executed[Unit::global_load]);
    }
    return;
  }
  for (; global_operations_done_ < done; ++global_operations_done_) {
    const GlobalOperation& operation = global_operations_[global_operations_done_];
    round_trips = std::max(round_trips, operation.round_trips);
    if (operation.mfmas_before > 0) {
      keep_smaller(mfmas_over_last_wait_, executed[Unit::matrix] - operation.mfmas_before);
    }
  }
}

Vector Wave::read_for_mfma(const Operand& operand, int word, bool is_accumulator) const {
  if (operand.kind != Operand::Kind::vector) return read_vector(operand);
  const int index = vector_index(operand, word);
  check_loaded(index);
  if (!is_accumulator) check_mfma_done(index);
  check_movable(operand, word);
  return vectors_[index].value;
}

void Wave::write_from_mfma(const Operand& operand, int word, const Vector& value, int wait_states) {
  const int index = vector_index(operand, word);
  check_loaded(index);
  vectors_[index].value = value;
  vectors_[index].readable = clock_ + 1 + wait_states;
}

void Wave::write_converted(const Operand& operand, const Vector& value) {
  const int index = vector_index(operand, 0);
  if (clock_ < vectors_[index].convertible) {
    fail(Rule::wait_states, name_of(index), " needs a wait state between two conversions");
  }
  write_vector(operand, 0, value);
  vectors_[index].convertible = clock_ + 2;
}

void Wave::note_transcendental(const Operand& operand) {
  if (shared_.architecture == Architecture::gfx90a) return;
  vectors_[vector_index(operand, 0)].forwardable = clock_ + 2;
}

void Wave::check_movable(const Operand& operand, int word) const {
  const int index = vector_index(operand, word);
  if (clock_ < vectors_[index].shareable) {
    fail(Rule::wait_states, name_of(index), " needs more wait states before other lanes read it");
  }
}

void Wave::note_load() {
  global_operations_.back() = {.round_trips = round_trips + 1,
                               .mfmas_before = executed[Unit::matrix]};
}

void Wave::note_store() {
  ++shared_.counts.stores;
  ++stores_since_mfma_;
  global_operations_.back().round_trips = round_trips + 1;
  shared_.counts.round_trips = std::max(shared_.counts.round_trips, round_trips);
}

}  // namespace MXKernels::simulator
