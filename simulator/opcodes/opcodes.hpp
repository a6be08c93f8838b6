// The instructions that the simulator knows, a file for each family.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "machine/instruction.hpp"

namespace MXKernels::simulator {

using OpcodeTable = std::map<std::string, Opcode, std::less<>>;

void add_control(OpcodeTable& table);
void add_scalar_arithmetic(OpcodeTable& table);
void add_vector_integer(OpcodeTable& table);
void add_vector_float(OpcodeTable& table);
void add_vector_compare(OpcodeTable& table);
void add_vector_moves(OpcodeTable& table);
void add_narrow_conversions(OpcodeTable& table);
void add_matrix(OpcodeTable& table);
void add_lds_access(OpcodeTable& table);
void add_global_access(OpcodeTable& table);

constexpr u32 reverse_bits(u32 value) {
  u32 reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (value >> bit & 1) << (31 - bit);
  return reversed;
}

// `name` is without the suffix of its encoding. Fails if there is no such opcode.
const Opcode& find_opcode(std::string_view name);

}  // namespace MXKernels::simulator
