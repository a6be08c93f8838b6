// Floating-point arithmetic in each lane: to nearest even, with subnormals.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "lanewise.hpp"
#include "opcodes.hpp"

namespace MXKernels::simulator {
namespace {

u32 saturate_to_u32(float value) {
  if (value >= 0x1p32F) return std::numeric_limits<u32>::max();
  return value > 0 ? static_cast<u32>(value) : 0;
}

// The destination is the addend.
template <class Real>
void accumulate(Wave& wave, const Instruction& instruction) {
  const auto a = read_source_for<Real>(wave, instruction, 0);
  const auto b = read_source_for<Real>(wave, instruction, 1);
  auto sum = read_source_for<Real>(wave, instruction, -1);
  for (int lane = 0; lane < wave_size; ++lane) {
    sum[lane] = to_bits(
        std::fma(from_bits<Real>(a[lane]), from_bits<Real>(b[lane]), from_bits<Real>(sum[lane])));
  }
  sum.poison |= a.poison | b.poison;
  write_result(wave, instruction, sum);
}

// Two registers at once. op_sel and op_sel_hi say which of each source feeds each result.
template <class Function>
void execute_pairs(Wave& wave, const Instruction& instruction) {
  Vector results[2];
  for (int word = 0; word < 2; ++word) {
    const int select =
        word == 0 ? instruction.get(Modifier::op_sel) : instruction.get(Modifier::op_sel_hi, 3);
    const Vector a = wave.read_vector(instruction[1], select & 1);
    const Vector b = wave.read_vector(instruction[2], select >> 1 & 1);
    results[word].poison = a.poison | b.poison;
    for (int lane = 0; lane < wave_size; ++lane) {
      results[word][lane] =
          to_bits(Function{}(from_bits<float>(a[lane]), from_bits<float>(b[lane])));
    }
  }
  for (int word = 0; word < 2; ++word) wave.write_vector(instruction[0], word, results[word]);
}

}  // namespace

void add_vector_float(OpcodeTable& table) {
  constexpr ModifierSet selects{Modifier::op_sel, Modifier::op_sel_hi};
  table.insert({
      {"v_add_f32", lanewise([](float a, float b) { return a + b; })},
      {"v_sub_f32", lanewise([](float a, float b) { return a - b; })},
      {"v_mul_f32", lanewise([](float a, float b) { return a * b; })},
      {"v_fma_f32", lanewise([](float a, float b, float c) { return std::fma(a, b, c); })},
      {"v_fmac_f32", {accumulate<float>, Unit::vector}},
      {"v_ldexp_f32", lanewise([](float a, i32 exponent) {
         // In double the product is exact, so it rounds once.
         const u64 field = 1023 + std::clamp(exponent, -400, 400);
         return static_cast<float>(a * std::bit_cast<double>(field << 52));
       })},
      {"v_rcp_iflag_f32", lanewise([](float a) { return 1 / a; })},
      {"v_pk_add_f32", {execute_pairs<std::plus<>>, Unit::vector, selects}},
      {"v_pk_mul_f32", {execute_pairs<std::multiplies<>>, Unit::vector, selects}},
      {"v_add_f64", lanewise([](double a, double b) { return a + b; })},
      {"v_mul_f64", lanewise([](double a, double b) { return a * b; })},
      {"v_fma_f64", lanewise([](double a, double b, double c) { return std::fma(a, b, c); })},
      {"v_fmac_f64", {accumulate<double>, Unit::vector}},
      {"v_cvt_f32_u32", lanewise([](u32 a) { return static_cast<float>(a); })},
      {"v_cvt_f32_ubyte0", lanewise([](u32 a) { return static_cast<float>(a & 0xFF); })},
      {"v_cvt_u32_f32", lanewise([](float a) { return saturate_to_u32(a); })},
      {"v_cvt_f32_f64", lanewise([](double a) { return static_cast<float>(a); })},
      {"v_cvt_f64_f32", lanewise([](float a) { return static_cast<double>(a); })},
  });
}

}  // namespace MXKernels::simulator
