// One wave's registers. Every read and write goes through here, and fails if it comes too early.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "global_memory.hpp"
#include "instruction.hpp"
#include "lds.hpp"

namespace MXKernels::simulator {

// What the waves of a workgroup share.
struct Surroundings {
  Architecture architecture;
  // Sources do not say if the scaled conversions honour subnormal inputs and a scale of 0.
  bool conversion_flushes;
  // Transcendentals are good to 1 ulp. They round down or up, and not to nearest.
  bool approximates_upward;
  Progress& progress;
  Lds& lds;
  GlobalMemory& memory;
  std::span<const std::byte> arguments;
  LaunchCounts& counts;
};

class Wave {
 public:
  enum class State : u8 { running, at_barrier, ended };

  Wave(int number, const Surroundings& surroundings) : number_(number), shared_(surroundings) {}

  // Poisons every register but EXEC.
  void reset(Mask exec);
  void execute(const Instruction& instruction);

  int number() const { return number_; }
  const Surroundings& shared() const { return shared_; }

  // A scalar or constant operand gives every lane the same value.
  Vector read_vector(const Operand& operand, int word = 0) const;
  void write_vector(const Operand& operand, int word, const Vector& value, Mask lanes = all_lanes);

  // `words` is 1 or 2.
  Scalar read_scalar(const Operand& operand, int words = 1, int first_word = 0) const;
  void write_scalar(const Operand& operand, Scalar value, int words = 1, int first_word = 0);

  // For what steers the wave: addresses, branches and descriptors.
  u32 read_defined(const Operand& operand, int word = 0) const;
  Vector read_addresses(const Operand& operand, int word = 0) const;
  Mask exec() const;

  // The operation's result may not be touched before a wait that covers it.
  Access issue(Queue queue);
  void write_loaded(const Operand& operand, int word, const Vector& value, const Access& access);
  void write_loaded_scalar(const Operand& operand, int word, Scalar value);
  void wait_for(Queue queue, u32 in_flight);

  // An MFMA's registers, which need wait states. Only the next MFMA may take its accumulators at
  // once.
  Vector read_for_mfma(const Operand& operand, int word, bool is_accumulator) const;
  void write_from_mfma(const Operand& operand, int word, const Vector& value, int wait_states);
  // A conversion into part of a register, which must not come straight after another.
  void write_converted(const Operand& operand, const Vector& value);
  // The result of v_exp, v_rcp and their kind, which the next instruction may not take unless it is
  // of that kind too. gfx90a has no such rule.
  void note_transcendental(const Operand& operand);
  // For a register that an MFMA, DPP or a lane swap is about to read.
  void check_movable(const Operand& operand, int word = 0) const;
  void idle(int wait_states) { clock_ += wait_states; }

  // For the counts: the last global operation did read or write memory.
  void note_load();
  void note_store();

  State state = State::running;
  std::size_t next = 0;  // instruction
  Scalar scc;
  InstructionCounts executed;
  int round_trips = 0;

 private:
  struct VectorRegister {
    Vector value;
    Access load;        // the last that wrote it
    Index shareable;    // the clock from which other lanes may read a vector instruction's result
    Index convertible;  // the same for the next conversion into it
    Index forwardable;  // the same for a vector instruction after a transcendental one
    Index readable;     // the same for any use of an MFMA's result
  };
  struct ScalarRegister {
    u32 value = 0;
    u32 poison = ~0U;
    bool is_loading = false;
  };
  struct GlobalOperation {
    int round_trips = 0;  // once it is done; 0 if it touches no memory
    Index mfmas_before = 0;
  };

  void check_loaded(int index) const;
  void check_mfma_done(int index) const;
  void merge(int index, const Vector& value, Mask lanes = all_lanes);

  int number_;
  const Surroundings& shared_;
  Index clock_ = 0;  // in wait states
  const Opcode* running_ = nullptr;
  std::array<VectorRegister, vector_registers> vectors_ = {};
  std::array<ScalarRegister, scalar_registers> scalars_;
  std::vector<GlobalOperation> global_operations_;
  u32 global_operations_done_ = 0;
  Index stores_since_mfma_ = 0;
  std::optional<Index> mfmas_over_last_wait_;
};

}  // namespace MXKernels::simulator
