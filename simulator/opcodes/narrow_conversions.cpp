// gfx950's scaled conversions to and from the narrow formats, and those of 16-bit floats.
#include <cmath>

#include "lanewise.hpp"
#include "narrow_formats.hpp"
#include "opcodes.hpp"

namespace MXKernels::simulator {
namespace {

constexpr int block = 32;

int exponent_field(u32 float_bits) { return static_cast<int>(float_bits >> 23 & 0xFF); }

u32 round_to_bf16(float value) {
  const auto bits = std::bit_cast<u32>(value);
  return std::isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

constexpr NarrowFormat f16{16, 10, 15, 0x7BFF, 0x7C00, true};

u32 round_to_f16(float value) {
  return (std::isnan(value) ? 0x7E00 : f16.code(std::fabs(value))) |
         (std::signbit(value) ? f16.sign_bit() : 0);
}

// A source is a float16 where op_sel_hi says so, and op_sel then says which half.
void mixed_fma(Wave& wave, const Instruction& instruction) {
  Vector result{};
  Vector sources[3];
  for (int i = 0; i < 3; ++i) {
    sources[i] = wave.read_vector(instruction[1 + i]);
    result.poison |= sources[i].poison;
    if ((instruction.get(Modifier::op_sel_hi) >> i & 1) == 0) continue;
    const int shift = 16 * (instruction.get(Modifier::op_sel) >> i & 1);
    for (u32& bits : sources[i].values) {
      bits = to_bits(static_cast<float>(f16.value(bits >> shift & 0xFFFF)));
    }
  }
  for (int lane = 0; lane < wave_size; ++lane) {
    const auto source = [&](int i) { return from_bits<float>(sources[i][lane]); };
    result[lane] = to_bits(std::fma(source(0), source(1), source(2)));
  }
  wave.write_vector(instruction[0], 0, result);
}

Vector half_as_float(Vector pairs, int half) {
  for (u32& bits : pairs.values) bits = bits >> (16 * half) << 16;
  return pairs;
}

// Divides by the scale's power of two. Sources say nothing of the scale 255, and disagree on what a
// format without NaN makes of one, so those give poison.
template <const NarrowFormat& Format>
Vector encoded(const Wave& wave, const Vector& floats, const Vector& scales) {
  const bool flushes = wave.shared().conversion_flushes;
  Vector codes{.values = {}, .poison = floats.poison | scales.poison};
  for (int lane = 0; lane < wave_size; ++lane) {
    const int scale = exponent_field(scales[lane]);
    const double magnitude = std::fabs(std::bit_cast<float>(floats[lane]));
    const bool is_nan = std::isnan(magnitude);
    const bool is_flushed = flushes && (scale == 0 || exponent_field(floats[lane]) == 0);
    codes[lane] = is_nan       ? Format.sign_bit() - 1
                  : is_flushed ? 0
                               : Format.code(magnitude * power_of_two(127 - scale));
    codes[lane] |= (floats[lane] >> 31) * Format.sign_bit();
    if (scale == 255 || (is_nan && Format.bits < 8)) codes.poison |= lane_bit(lane);
  }
  return codes;
}

// The scale 255 gives NaN for every code.
template <const NarrowFormat& Format>
u32 decoded(u32 code, u32 scale) {
  return round_to_bf16(static_cast<float>(Format.value(code) * e8m0_value(exponent_field(scale))));
}

// Two values into the byte or half that op_sel names. The rest of the register is kept.
template <const NarrowFormat& Format, bool IsFromFloats>
void encode_pair(Wave& wave, const Instruction& instruction) {
  const Vector scales = wave.read_vector(instruction.operands.back());
  const int place = instruction.get(Modifier::op_sel) >> (Format.bits == 8 && IsFromFloats ? 3 : 2);
  Vector result = wave.read_vector(instruction[0]);
  for (int i = 0; i < 2; ++i) {
    const Vector codes =
        encoded<Format>(wave,
                        IsFromFloats ? read_source(wave, instruction, i)
                                     : half_as_float(wave.read_vector(instruction[1]), i),
                        scales);
    const int shift = Format.bits * (2 * place + i);
    const u32 kept = ~(((1U << Format.bits) - 1) << shift);
    for (int lane = 0; lane < wave_size; ++lane) {
      result[lane] = (result[lane] & kept) | codes[lane] << shift;
    }
    result.poison |= codes.poison;
  }
  wave.write_converted(instruction[0], result);
}

template <const NarrowFormat& Format>
void decode_pair(Wave& wave, const Instruction& instruction) {
  const Vector codes = wave.read_vector(instruction[1]);
  const Vector scales = wave.read_vector(instruction[2]);
  const int place = instruction.get(Modifier::op_sel) & (Format.bits == 8 ? 1 : 3);
  Vector result{.values = {}, .poison = codes.poison | scales.poison};
  for (int lane = 0; lane < wave_size; ++lane) {
    for (int i = 0; i < 2; ++i) {
      const u32 code = element_of(&codes, lane, Format.bits, 2 * place + i);
      result[lane] |= decoded<Format>(code, scales[lane]) << (16 * i);
    }
  }
  wave.write_vector(instruction[0], 0, result);
}

// The conversion of a whole block takes several passes, and writes before it has read everything.
void forbid_overlap(const Instruction& instruction) {
  const Operand& result = instruction[0];
  for (const Operand& source : std::span(instruction.operands).subspan(1)) {
    if (source.kind == Operand::Kind::vector && source.first < result.first + result.count &&
        result.first < source.first + source.count) {
      fail(Rule::erratum, "the result of a block's conversion overlaps a source");
    }
  }
}

// Of two operands of floats, the first gives the even elements.
template <const NarrowFormat& Format, bool IsFromFloats>
void encode_block(Wave& wave, const Instruction& instruction) {
  forbid_overlap(instruction);
  const Vector scales = wave.read_vector(instruction.operands.back());
  Vector words[Format.bits] = {};
  for (int j = 0; j < block; ++j) {
    const Vector source = wave.read_vector(instruction[IsFromFloats ? 1 + j % 2 : 1], j / 2);
    const Vector codes =
        encoded<Format>(wave, IsFromFloats ? source : half_as_float(source, j % 2), scales);
    const int first_bit = Format.bits * j;
    for (int word = first_bit / 32; 32 * word < first_bit + Format.bits; ++word) {
      const int shift = first_bit - 32 * word;
      for (int lane = 0; lane < wave_size; ++lane) {
        words[word][lane] |= shift >= 0 ? codes[lane] << shift : codes[lane] >> -shift;
      }
      words[word].poison |= codes.poison;
    }
  }
  for (int word = 0; word < Format.bits; ++word) {
    wave.write_vector(instruction[0], word, words[word]);
  }
}

template <const NarrowFormat& Format>
void decode_block(Wave& wave, const Instruction& instruction) {
  forbid_overlap(instruction);
  const Vector scales = wave.read_vector(instruction[2]);
  Vector words[Format.bits];
  Mask poison = scales.poison;
  for (int word = 0; word < Format.bits; ++word) {
    words[word] = wave.read_vector(instruction[1], word);
    poison |= words[word].poison;
  }
  for (int pair = 0; pair < block / 2; ++pair) {
    Vector result{.values = {}, .poison = poison};
    for (int lane = 0; lane < wave_size; ++lane) {
      for (int i = 0; i < 2; ++i) {
        const u32 code = element_of(words, lane, Format.bits, 2 * pair + i);
        result[lane] |= decoded<Format>(code, scales[lane]) << (16 * i);
      }
    }
    wave.write_vector(instruction[0], pair, result);
  }
}

template <const NarrowFormat& Format>
void add_format(OpcodeTable& table, const std::string& name) {
  const std::string prefix = "v_cvt_scalef32_";
  if constexpr (Format.bits == 6) {
    table[prefix + "pk32_" + name + "_bf16"] = {encode_block<Format, false>, Unit::vector};
    table[prefix + "2xpk16_" + name + "_f32"] = {encode_block<Format, true>, Unit::vector};
    table[prefix + "pk32_bf16_" + name] = {decode_block<Format>, Unit::vector};
  } else {
    constexpr ModifierSet selects{Modifier::op_sel};
    table[prefix + "pk_" + name + "_bf16"] = {encode_pair<Format, false>, Unit::vector, selects};
    table[prefix + "pk_" + name + "_f32"] = {encode_pair<Format, true>, Unit::vector, selects};
    table[prefix + "pk_bf16_" + name] = {decode_pair<Format>, Unit::vector, selects};
  }
}

}  // namespace

void add_narrow_conversions(OpcodeTable& table) {
  add_format<fp8>(table, "fp8");
  add_format<bf8>(table, "bf8");
  add_format<fp6>(table, "fp6");
  add_format<bf6>(table, "bf6");
  add_format<fp4>(table, "fp4");
  table["v_cvt_pk_bf16_f32"] =
      lanewise([](float a, float b) { return round_to_bf16(a) | round_to_bf16(b) << 16; });
  table["v_cvt_pk_f16_f32"] =
      lanewise([](float a, float b) { return round_to_f16(a) | round_to_f16(b) << 16; });
  table["v_cvt_f16_f32"] = lanewise([](float a) { return round_to_f16(a); });
  table["v_cvt_f32_f16"] = lanewise([](u16 a) { return static_cast<float>(f16.value(a)); });
  table["v_fma_mix_f32"] = {mixed_fma, Unit::vector, {Modifier::op_sel, Modifier::op_sel_hi}};
  table["v_pack_b32_f16"] = lanewise([](u16 a, u16 b) { return u32{a} | u32{b} << 16; });
}

}  // namespace MXKernels::simulator
