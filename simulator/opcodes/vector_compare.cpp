// Comparisons into lane masks, and the selection by one.
#include <cmath>
#include <functional>

#include "lanewise.hpp"
#include "opcodes.hpp"

namespace MXKernels::simulator {
namespace {

template <class T, class Holds>
Opcode comparison() {
  return lanewise([](T a, T b) { return Holds{}(a, b); });
}

template <class T>
void add_comparisons(OpcodeTable& table, const std::string& type) {
  table["v_cmp_lt_" + type] = comparison<T, std::less<>>();
  table["v_cmp_le_" + type] = comparison<T, std::less_equal<>>();
  table["v_cmp_gt_" + type] = comparison<T, std::greater<>>();
  table["v_cmp_ge_" + type] = comparison<T, std::greater_equal<>>();
  table["v_cmp_eq_" + type] = comparison<T, std::equal_to<>>();
  table[(std::is_integral_v<T> ? "v_cmp_ne_" : "v_cmp_neq_") + type] =
      comparison<T, std::not_equal_to<>>();
}

// Where either value is NaN, those whose names start with n hold, and the others do not.
template <class Real>
void add_float_comparisons(OpcodeTable& table, const std::string& type) {
  add_comparisons<Real>(table, type);
  table["v_cmp_nlt_" + type] = lanewise([](Real a, Real b) { return !(a < b); });
  table["v_cmp_ngt_" + type] = lanewise([](Real a, Real b) { return !(a > b); });
  table["v_cmp_lg_" + type] = lanewise([](Real a, Real b) { return std::islessgreater(a, b); });
  table["v_cmp_nlg_" + type] = lanewise([](Real a, Real b) { return !std::islessgreater(a, b); });
  table["v_cmp_u_" + type] = lanewise([](Real a, Real b) { return std::isunordered(a, b); });
  table["v_cmp_o_" + type] = lanewise([](Real a, Real b) { return !std::isunordered(a, b); });
}

// Poison in the value that a lane does not take goes no further.
void select(Wave& wave, const Instruction& instruction) {
  Vector result = read_source(wave, instruction, 0);
  const Vector if_set = read_source(wave, instruction, 1);
  const Scalar mask = wave.read_scalar(instruction[3], 2);
  for_each_lane(mask.value, [&](int lane) { result[lane] = if_set[lane]; });
  result.poison = (result.poison & ~mask.value) | (if_set.poison & mask.value) | mask.poison;
  write_result(wave, instruction, result);
}

}  // namespace

void add_vector_compare(OpcodeTable& table) {
  add_comparisons<u16>(table, "u16");
  add_comparisons<i16>(table, "i16");
  add_comparisons<u32>(table, "u32");
  add_comparisons<i32>(table, "i32");
  add_comparisons<u64>(table, "u64");
  add_comparisons<i64>(table, "i64");
  add_float_comparisons<float>(table, "f32");
  add_float_comparisons<double>(table, "f64");
  table["v_cndmask_b32"] = {select, Unit::vector, lanewise_modifiers};
}

}  // namespace MXKernels::simulator
