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

template <int Byte>
Opcode byte_to_float() {
  return lanewise([](u32 a) { return static_cast<float>(a >> (8 * Byte) & 0xFF); });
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

// Of two zeros the positive one, and NaN if either value is.
float maximum(float a, float b) {
  if (std::isunordered(a, b)) return std::numeric_limits<float>::quiet_NaN();
  return a > b || (a == b && std::signbit(b)) ? a : b;
}

// The least if any value is NaN, which the minimum passes over.
float median(float a, float b, float c) {
  if (std::isnan(a) || std::isunordered(b, c)) return std::fmin(std::fmin(a, b), c);
  return std::clamp(c, std::min(a, b), std::max(a, b));
}

float flushed(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : value;
}

// These flush subnormals both ways, whatever the mode, and are good to 1 ulp. To expose a kernel
// that needs more, an inexact result is the float on the side that the seed chooses.
template <class Exact>
void approximate(Wave& wave, const Instruction& instruction) {
  const bool upward = wave.shared().approximates_upward;
  const float side = (upward ? 1 : -1) * std::numeric_limits<float>::infinity();
  Vector lanes = read_source(wave, instruction, 0);
  for (u32& bits : lanes.values) {
    const double exact = Exact{}(flushed(from_bits<float>(bits)));
    const auto nearest = static_cast<float>(exact);
    const bool is_on_other_side =
        std::isfinite(nearest) && (upward ? nearest < exact : nearest > exact);
    bits = to_bits(flushed(is_on_other_side ? std::nextafter(nearest, side) : nearest));
  }
  write_result(wave, instruction, lanes);
  wave.note_transcendental(instruction[0]);
}

template <class Exact>
Opcode transcendental(Exact /*exact*/) {
  return {.execute = approximate<Exact>, .unit = Unit::vector, .is_transcendental = true};
}

// Two registers at once. op_sel and op_sel_hi say which of each source feeds each result, and
// neg_lo and neg_hi whether it is negated.
template <class Function, int... Source>
void execute_pairs(Wave& wave, const Instruction& instruction) {
  Vector results[2];
  for (int word = 0; word < 2; ++word) {
    const int select =
        word == 0 ? instruction.get(Modifier::op_sel) : instruction.get(Modifier::op_sel_hi, 7);
    const u32 negate = instruction.get(word == 0 ? Modifier::neg_lo : Modifier::neg_hi);
    const Vector from[] = {wave.read_vector(instruction[1 + Source], select >> Source & 1)...};
    results[word].poison = (from[Source].poison | ...);
    for (int lane = 0; lane < wave_size; ++lane) {
      results[word][lane] =
          to_bits(Function{}(from_bits<float>(from[Source][lane] ^ negate >> Source << 31)...));
    }
  }
  for (int word = 0; word < 2; ++word) wave.write_vector(instruction[0], word, results[word]);
}

template <int... Source, class Function>
Opcode pairs(Function /*function*/) {
  using enum Modifier;
  return {execute_pairs<Function, Source...>, Unit::vector, {op_sel, op_sel_hi, neg_lo, neg_hi}};
}

}  // namespace

void add_vector_float(OpcodeTable& table) {
  constexpr auto fused = [](float a, float b, float c) { return std::fma(a, b, c); };
  table.insert({
      {"v_add_f32", lanewise([](float a, float b) { return a + b; })},
      {"v_sub_f32", lanewise([](float a, float b) { return a - b; })},
      {"v_subrev_f32", lanewise([](float a, float b) { return b - a; })},
      {"v_mul_f32", lanewise([](float a, float b) { return a * b; })},
      {"v_fma_f32", lanewise(fused)},
      {"v_fmaak_f32", lanewise(fused)},
      {"v_fmamk_f32", lanewise(fused)},
      {"v_maximum3_f32",
       lanewise([](float a, float b, float c) { return maximum(maximum(a, b), c); })},
      {"v_med3_f32", lanewise([](float a, float b, float c) { return median(a, b, c); })},
      {"v_max_f32", lanewise([](float a, float b) { return std::fmax(a, b); })},
      {"v_min_f32", lanewise([](float a, float b) { return std::fmin(a, b); })},
      {"v_fmac_f32", {accumulate<float>, Unit::vector}},
      {"v_ldexp_f32", lanewise([](float a, i32 exponent) {
         // In double the product is exact, so it rounds once.
         const u64 field = 1023 + std::clamp(exponent, -400, 400);
         return static_cast<float>(a * std::bit_cast<double>(field << 52));
       })},
      {"v_exp_f32", transcendental([](double a) { return std::exp2(a); })},
      {"v_rcp_f32", transcendental([](double a) { return 1 / a; })},
      {"v_rcp_iflag_f32", transcendental([](double a) { return 1 / a; })},
      {"v_pk_add_f32", pairs<0, 1>(std::plus<>{})},
      {"v_pk_mul_f32", pairs<0, 1>(std::multiplies<>{})},
      {"v_pk_fma_f32", pairs<0, 1, 2>(fused)},
      {"v_add_f64", lanewise([](double a, double b) { return a + b; })},
      {"v_mul_f64", lanewise([](double a, double b) { return a * b; })},
      {"v_fma_f64", lanewise([](double a, double b, double c) { return std::fma(a, b, c); })},
      {"v_fmac_f64", {accumulate<double>, Unit::vector}},
      {"v_cvt_f32_i32", lanewise([](i32 a) { return static_cast<float>(a); })},
      {"v_cvt_f32_u32", lanewise([](u32 a) { return static_cast<float>(a); })},
      {"v_cvt_f32_ubyte0", byte_to_float<0>()},
      {"v_cvt_f32_ubyte1", byte_to_float<1>()},
      {"v_cvt_f32_ubyte2", byte_to_float<2>()},
      {"v_cvt_f32_ubyte3", byte_to_float<3>()},
      {"v_cvt_u32_f32", lanewise([](float a) { return saturate_to_u32(a); })},
      {"v_cvt_f32_f64", lanewise([](double a) { return static_cast<float>(a); })},
      {"v_cvt_f64_f32", lanewise([](float a) { return static_cast<double>(a); })},
  });
}

}  // namespace MXKernels::simulator
