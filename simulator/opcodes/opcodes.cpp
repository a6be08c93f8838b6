#include "opcodes.hpp"

namespace MXKernels::simulator {

const Opcode& find_opcode(std::string_view name) {
  static const OpcodeTable table = [] {
    OpcodeTable all;
    for (const auto add : {add_control, add_scalar_arithmetic, add_vector_integer, add_vector_float,
                           add_vector_compare, add_vector_moves, add_narrow_conversions, add_matrix,
                           add_lds_access, add_global_access}) {
      add(all);
    }
    return all;
  }();
  const auto found = table.find(name);
  if (found == table.end()) fail(Rule::unsupported, "unknown opcode ", name);
  return found->second;
}

}  // namespace MXKernels::simulator
