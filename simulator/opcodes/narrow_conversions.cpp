// gfx950's conversions to and from FP4 and bfloat16. They follow the ISA's text, and share no code
// with the library's codecs.
#include <cmath>

#include "lanewise.hpp"
#include "opcodes.hpp"

namespace MXKernels::simulator {
namespace {

constexpr double fp4_magnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};

int exponent_field(u32 float_bits) { return static_cast<int>(float_bits >> 23 & 0xFF); }

u32 round_to_bf16(float value) {
  const auto bits = std::bit_cast<u32>(value);
  return std::isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

// Counts the midpoints that the magnitude has passed. A tie passes only toward an even code.
u32 nearest_fp4(float magnitude) {
  u32 code = 0;
  for (u32 below = 0; below < 7; ++below) {
    const auto midpoint = float((fp4_magnitudes[below] + fp4_magnitudes[below + 1]) / 2);
    code += below % 2 == 1 ? magnitude >= midpoint : magnitude > midpoint;
  }
  return code;
}

void to_fp4(Wave& wave, const Instruction& instruction) {
  const Vector pairs = wave.read_vector(instruction[1]);
  const Vector scales = wave.read_vector(instruction[2]);
  const int shift = 8 * (instruction.get(Modifier::op_sel) >> 2);
  const u32 flushes = wave.shared().conversion_flushes ? 1 : 0;
  Vector result = wave.read_vector(instruction[0]);
  std::array<u32, wave_size> is_unsettled;
  for (int lane = 0; lane < wave_size; ++lane) {
    const int scale = exponent_field(scales[lane]);
    const double reciprocal = std::bit_cast<double>(u64(1023 + 127 - scale) << 52);
    u32 byte = 0;
    is_unsettled[lane] = scale == 255;
    for (int half = 0; half < 2; ++half) {
      const u32 bits = pairs[lane] >> (16 * half) << 16;
      const float magnitude = std::fabs(std::bit_cast<float>(bits));
      const u32 is_flushed = flushes & (u32{scale == 0} | u32{exponent_field(bits) == 0});
      const u32 code = nearest_fp4(static_cast<float>(magnitude * reciprocal)) * (1 - is_flushed);
      byte |= (code | bits >> 31 << 3) << (4 * half);
      is_unsettled[lane] |= u32{std::isnan(magnitude)};
    }
    result[lane] = (result[lane] & ~(0xFFU << shift)) | byte << shift;
  }
  // Sources disagree on NaN, and say nothing of the scale 255.
  result.poison |= pairs.poison | scales.poison;
  for (int lane = 0; lane < wave_size; ++lane) result.poison |= Mask{is_unsettled[lane]} << lane;
  wave.write_converted(instruction[0], result);
}

void from_fp4(Wave& wave, const Instruction& instruction) {
  const Vector codes = wave.read_vector(instruction[1]);
  const Vector scales = wave.read_vector(instruction[2]);
  const int shift = 8 * (instruction.get(Modifier::op_sel) & 3);
  Vector result{.values = {}, .poison = codes.poison | scales.poison};
  for (int lane = 0; lane < wave_size; ++lane) {
    const int scale = exponent_field(scales[lane]);
    for (int half = 0; half < 2; ++half) {
      const u32 code = codes[lane] >> (shift + 4 * half) & 15;
      const auto magnitude = static_cast<float>(fp4_magnitudes[code & 7] * e8m0_value(scale));
      result[lane] |= (round_to_bf16(magnitude) | code >> 3 << 15) << (16 * half);
    }
  }
  wave.write_vector(instruction[0], 0, result);
}

}  // namespace

void add_narrow_conversions(OpcodeTable& table) {
  table.insert({
      {"v_cvt_scalef32_pk_fp4_bf16", {to_fp4, Unit::vector, {Modifier::op_sel}}},
      {"v_cvt_scalef32_pk_bf16_fp4", {from_fp4, Unit::vector, {Modifier::op_sel}}},
      {"v_cvt_pk_bf16_f32",
       lanewise([](float a, float b) { return round_to_bf16(a) | round_to_bf16(b) << 16; })},
  });
}

}  // namespace MXKernels::simulator
