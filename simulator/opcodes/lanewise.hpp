// Makes an opcode of a function of one lane's values. Its parameter and result types say how the
// operands are read and written.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "machine/wave.hpp"

namespace MXKernels::simulator {

// What read_source and write_result honour: DPP and SDWA.
inline constexpr ModifierSet lanewise_modifiers{
    Modifier::quad_perm, Modifier::row_shr,    Modifier::row_bcast, Modifier::row_mask,
    Modifier::bank_mask, Modifier::bound_ctrl, Modifier::dst_sel,   Modifier::dst_unused,
    Modifier::src0_sel,  Modifier::src1_sel};

// Source 0 is operand `first`. Both apply the operand's |x| and -x.
Vector read_source(const Wave& wave, const Instruction& instruction, int source, int first = 1);
Lanes<u64> read_wide_source(const Wave& wave, const Operand& operand, bool is_double);

void write_result(Wave& wave, const Instruction& instruction, const Vector& result);
void write_result(Wave& wave, const Instruction& instruction, const Lanes<u64>& result);

// Inactive lanes get 0.
void write_mask(Wave& wave, const Operand& to, Mask mask, Mask poison);

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 8, u64, u32>;

template <class T>
Lanes<BitsOf<T>> read_source_for(const Wave& wave, const Instruction& instruction, int source) {
  if constexpr (sizeof(T) == 8) {
    return read_wide_source(wave, instruction[1 + source], std::is_floating_point_v<T>);
  } else {
    return read_source(wave, instruction, source);
  }
}

template <class T>
T from_bits(BitsOf<T> bits) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

// A 16-bit result clears the upper half, and so must be unsigned.
template <class T>
BitsOf<T> to_bits(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<BitsOf<T>>(value);
  } else {
    return static_cast<BitsOf<T>>(value);
  }
}

template <class Function, class Result, class... Parameter, int... Source>
void run_lanewise(Wave& wave, const Instruction& instruction,
                  Result (* /*signature*/)(Parameter...),
                  std::integer_sequence<int, Source...> /*sources*/) {
  const std::tuple sources{read_source_for<Parameter>(wave, instruction, Source)...};
  Lanes<BitsOf<Result>> result;
  result.poison = (std::get<Source>(sources).poison | ...);
  for (int lane = 0; lane < wave_size; ++lane) {
    result[lane] = to_bits(Function{}(from_bits<Parameter>(std::get<Source>(sources)[lane])...));
  }
  if constexpr (std::is_same_v<Result, bool>) {
    Mask mask = 0;
    for (int lane = 0; lane < wave_size; ++lane) mask |= Mask{result[lane]} << lane;
    write_mask(wave, instruction[0], mask, result.poison);
  } else {
    write_result(wave, instruction, result);
  }
}

template <class Result, class... Parameter>
constexpr auto sources_of(Result (* /*signature*/)(Parameter...)) {
  return std::make_integer_sequence<int, sizeof...(Parameter)>{};
}

template <class Function>
void execute_lanewise(Wave& wave, const Instruction& instruction) {
  run_lanewise<Function>(wave, instruction, +Function{}, sources_of(+Function{}));
}

template <class Function>
Opcode lanewise(Function /*function*/) {
  return {execute_lanewise<Function>, Unit::vector, lanewise_modifiers};
}

}  // namespace MXKernels::simulator
