// One instruction, decoded from the disassembler's text.
#pragma once

#include <array>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "counts.hpp"
#include "types.hpp"

namespace MXKernels::simulator {

// Registers are numbered as the hardware encodes them, with the AGPRs after the VGPRs.
inline constexpr int vcc_register = 106;
inline constexpr int m0_register = 124;
inline constexpr int exec_register = 126;
inline constexpr int scalar_registers = 128;
inline constexpr int first_agpr = 256;
inline constexpr int vector_registers = 512;

struct Operand {
  enum class Kind : u8 { off, scalar, vector, constant, label };

  Kind kind = Kind::off;
  int first = 0;
  int count = 1;
  u64 bits = 0;         // of a constant, as an integer or a float
  u64 double_bits = 0;  // the same constant where a double is wanted
  bool is_float = false;
  bool absolute = false;
  bool negated = false;
  std::string label = {};
};

// A list like [1,0,1] is held with its first entry in the lowest bits.
enum class Modifier : u8 {
  offset,
  offset0,
  offset1,
  offen,
  lds,
  sc0,
  sc1,
  nt,
  op_sel,
  op_sel_hi,
  neg_lo,
  neg_hi,
  cbsz,
  blgp,
  clamp,
  bitop3,
  quad_perm,
  row_shr,
  row_bcast,
  row_mask,
  bank_mask,
  bound_ctrl,
  dst_sel,
  dst_unused,
  src0_sel,
  src1_sel,
  vmcnt,
  expcnt,
  lgkmcnt,
};

enum class Select : u8 { byte0, byte1, byte2, byte3, word0, word1, dword };

class ModifierSet {
 public:
  constexpr ModifierSet(std::initializer_list<Modifier> modifiers = {}) {
    for (const Modifier modifier : modifiers) add(modifier);
  }
  constexpr void add(Modifier modifier) { bits_ |= 1U << static_cast<int>(modifier); }
  constexpr bool has(Modifier modifier) const {
    return (bits_ >> static_cast<int>(modifier) & 1U) != 0;
  }
  constexpr ModifierSet with(Modifier modifier) const {
    ModifierSet more = *this;
    more.add(modifier);
    return more;
  }

 private:
  u32 bits_ = 0;
};

class Wave;
struct Instruction;

struct Opcode {
  void (*execute)(Wave&, const Instruction&);
  Unit unit;
  ModifierSet modifiers = {};  // those that `execute` honours; any other is an error
  bool is_transcendental = false;
};

struct Instruction {
  std::string text;
  const Opcode* opcode = nullptr;
  std::vector<Operand> operands;
  ModifierSet modifiers;
  std::array<int, static_cast<int>(Modifier::lgkmcnt) + 1> values = {};
  std::size_t target = 0;  // of a branch, as an index into the kernel
  i64 address = 0;         // if it comes from a listing

  const Operand& operator[](int i) const { return operands.at(i); }
  bool has(Modifier modifier) const { return modifiers.has(modifier); }
  int get(Modifier modifier, int otherwise = 0) const {
    return has(modifier) ? values[static_cast<int>(modifier)] : otherwise;
  }
};

// Fails on an opcode, operand or modifier that the simulator does not know.
Instruction decode(std::string_view text);

}  // namespace MXKernels::simulator
