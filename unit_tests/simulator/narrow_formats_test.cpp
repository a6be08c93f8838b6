// The scaled conversions and the scaled MFMA, against values worked out from the ISA's text.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "assembly.hpp"

namespace MXKernels::simulator {
namespace {

TEST(Opcodes, ConversionToFp4DividesAndRoundsToEven) {
  const auto convert = [](const std::string& pair_and_scale, u32 seed = 0) {
    return v2_after("v_mov_b32_e32 v2, 0\nv_cvt_scalef32_pk_fp4_bf16 v2, " + pair_and_scale,
                    seed)[0];
  };
  EXPECT_EQ(convert("0x41c04000, 4.0"), 0x71);     // 2 and 24
  EXPECT_EQ(convert("0x3f403e80, 1.0"), 0x20);     // the ties .25 and .75
  EXPECT_EQ(convert("0x40a04060, 1.0"), 0x66);     // the ties 3.5 and 5
  EXPECT_EQ(convert("0xff80be00, 1.0"), 0xF8);     // -.125 and -Inf
  EXPECT_EQ(convert("0x3f80, 0x3fffffff"), 0x02);  // only the scale's exponent counts
  EXPECT_EQ(convert("0x3f80, 1.0 op_sel:[0,0,0,1]"), 0x020000);
  // What nobody has measured goes either way, by the seed.
  EXPECT_EQ(convert("0x40, 0", 0), 0x02);
  EXPECT_EQ(convert("0x40, 0", 1), 0x00);
}

TEST(Opcodes, ConversionsToBfloat16) {
  EXPECT_EQ(result_of("v_cvt_scalef32_pk_bf16_fp4 v2, 0xf100, 2.0 op_sel:[1,0,0]"), 0xC1403F80);
  EXPECT_EQ(result_of("v_cvt_pk_bf16_f32 v2, 0x3f808000, 0x3f818000"), 0x3F823F80);
}

TEST(Opcodes, ConversionsOfFloat16) {
  EXPECT_EQ(result_of("v_cvt_pk_f16_f32 v2, 0x3f801000, 0xc77ff000"), 0xFC003C00);  // two ties
  EXPECT_EQ(result_of("v_cvt_f16_f32_e32 v2, 0x33c00000"), 2);
  EXPECT_EQ(result_of("v_cvt_f32_f16_sdwa v2, 0x80010000 src0_sel:WORD_1"), bits(-0x1p-24F));
}

// Only lane 37 (row 5, block 2) of the first operand and lane 41 (row 9) of the second have data.
std::vector<u32> fp4_product(const std::string& modifiers) {
  return v2_after(R"(
    v_mov_b64_e32 v[8:9], 0
    v_mov_b64_e32 v[10:11], 0
    v_mov_b64_e32 v[12:13], 0
    v_mov_b64_e32 v[14:15], 0
    v_mov_b32_e32 v16, 0x7f7f7f7f
    v_mov_b32_e32 v17, 0x7f7f7f7f
    v_cmp_eq_u32_e32 vcc, 37, v0
    v_cndmask_b32_e32 v9, v9, 0x70, vcc
    v_cndmask_b32_e32 v16, v16, 0xff81807f, vcc
    v_cmp_eq_u32_e32 vcc, 41, v0
    v_cndmask_b32_e32 v13, v13, 0xb7, vcc
    v_cndmask_b32_e32 v17, v17, 0x7c7d7e7f, vcc
    s_nop 1
    v_mfma_scale_f32_16x16x128_f8f6f4 v[20:23], v[8:11], v[12:15], 1.0, v16, v17 cbsz:4 blgp:4 )" +
                  modifiers + "\ns_nop 7\nv_mov_b32_e32 v2, v21");
}

TEST(Opcodes, ScaledMfmaPlacesAndScalesAProduct) {
  constexpr int lane = 16 + 9;  // row 5 is element 1 of the second group of lanes
  std::vector<u32> expected(wave_size, bits(1));
  expected[lane] = bits(1 + 6 * -1.5F);
  EXPECT_EQ(fp4_product("op_sel_hi:[0,0,0]"), expected);
  EXPECT_EQ(fp4_product("op_sel:[1,0,0] op_sel_hi:[0,0,0]")[lane], bits(1 - 9 * 2));
  EXPECT_EQ(fp4_product("op_sel:[0,1,0] op_sel_hi:[1,1,0]")[lane], bits(1 - 9 * 4 / 8.0F));
  // A NaN scale spoils its whole row, zeros too.
  const std::vector<u32> spoiled = fp4_product("op_sel:[1,0,0] op_sel_hi:[1,0,0]");
  for (int i = 0; i < wave_size; ++i) {
    EXPECT_EQ(std::isnan(std::bit_cast<float>(spoiled[i])), i / 16 == 1) << i;
  }
}

TEST(Opcodes, ConversionTo8BitsOverflowsAndDoesNotSaturate) {
  const auto convert = [](const std::string& text) {
    return result_of("v_mov_b32_e32 v2, -1\nv_cvt_scalef32_pk_" + text);
  };
  EXPECT_EQ(convert("fp8_bf16 v2, 0x43e93f80, 1.0"), 0xFFFF7F38);  // 1, and 466 gives NaN
  EXPECT_EQ(convert("fp8_bf16 v2, 0xc4683b00, 2.0"), 0xFFFFFE00);  // the ties 2^-10 and -464
  EXPECT_EQ(convert("fp8_bf16 v2, 0x3b003f98, 1.0 op_sel:[0,0,1]"), 0x013AFFFF);  // 1.1875, 2^-9
  EXPECT_EQ(convert("bf8_bf16 v2, 0xc7704760, 1.0"), 0xFFFFFC7B);  // 57344, and -61440 gives -Inf
  EXPECT_EQ(convert("fp8_f32 v2, 2.0, -1.0, 0.5 op_sel:[0,0,0,1]"), 0xC048FFFF);
  EXPECT_EQ(convert("fp4_f32 v2, 2.0, -1.0, 0.5 op_sel:[0,0,1,0]"), 0xFFFFC6FF);
  EXPECT_EQ(convert("bf16_fp8 v2, 0xfe010000, 2.0 op_sel:[1,0,0]"), 0xC4603B80);
  EXPECT_EQ(convert("bf16_bf8 v2, 0xfc01, 1.0"), 0xFF803780);
}

// Sets registers from v16 to zero, but for the few that the text sets.
std::string zeros_from_v16(int count) {
  std::string text;
  for (int i = 16; i < 16 + count; ++i) text += "v_mov_b32_e32 v" + std::to_string(i) + ", 0\n";
  return text;
}

TEST(Opcodes, ConversionTo6BitsSaturatesAndFillsAStream) {
  // Elements 4 and 5 are 100 and -1.125. The second lies across two words.
  const auto words = [](const std::string& text) {
    const std::string before = zeros_from_v16(32) + text;
    return std::pair{result_of(before + "\nv_mov_b32_e32 v2, v4"),
                     result_of(before + "\nv_mov_b32_e32 v2, v5")};
  };
  using testing::Pair;
  const std::string pairs = "v_mov_b32_e32 v18, 0xbf9042c8\nv_cvt_scalef32_pk32_";
  EXPECT_THAT(words(pairs + "fp6_bf16 v[4:9], v[16:31], 1.0"), Pair(0x5F000000, 0xA));
  EXPECT_THAT(words(pairs + "bf6_bf16 v[4:9], v[16:31], 4.0"), Pair(0x1E000000, 0x9));
  EXPECT_THAT(words(R"(v_mov_b32_e32 v18, 0x42c80000
    v_mov_b32_e32 v34, 0xbf900000
    v_cvt_scalef32_2xpk16_fp6_f32 v[4:9], v[16:31], v[32:47], 1.0)"),
              Pair(0x5F000000, 0xA));
  EXPECT_EQ(result_of(zeros_from_v16(6) + R"(v_mov_b32_e32 v16, 0x5f000000
    v_mov_b32_e32 v17, 0xa
    v_cvt_scalef32_pk32_bf16_fp6 v[32:47], v[16:21], 2.0
    v_mov_b32_e32 v2, v34)"),
            0xC0104170);
}

TEST(Rules, ABlocksConversionMustNotOverlapItsSources) {
  expect_fault(Rule::erratum, {"v_cvt_scalef32_2xpk16_fp6_f32 v[10:15], v[16:31], v[32:47], 1.0"},
               "v[10:15]", "v[12:17]");
}

// Where an operand of the scaled MFMA keeps 1, 1.5 and their negatives.
struct OperandFormat {
  int bits;
  u32 one;
  u32 one_and_a_half;
};
constexpr OperandFormat operand_formats[] = {
    {8, 0x38, 0x3C}, {8, 0x3C, 0x3E}, {6, 0x08, 0x0C}, {6, 0x0C, 0x0E}, {4, 2, 3}};

// Random elements, and a scale of its own for each block. The text puts them in registers.
struct RandomOperand {
  float values[16][128];
  std::string text;

  RandomOperand(const OperandFormat& format, int first_register, std::mt19937& random) {
    std::array<std::array<u32, 9>, wave_size> lanes{};  // the last word is the scale
    for (int row = 0; row < 16; ++row) {
      for (int k = 0; k < 128; ++k) {
        u32& scale = lanes.at(row + 16 * (k / 32)).back();
        if (k % 32 == 0) scale = 125 + random() % 5;
        const u32 draw = random() % 4;
        values[row][k] = std::ldexp((draw % 2 == 0 ? 1.0F : 1.5F) * (draw < 2 ? 1.0F : -1.0F),
                                    static_cast<int>(scale) - 127);
        const u32 code =
            (draw % 2 == 0 ? format.one : format.one_and_a_half) | draw / 2 << (format.bits - 1);
        const int lane = row + 16 * (format.bits == 8 ? k % 64 / 16 : k / 32);
        const int slot = format.bits == 8 ? k % 16 + k / 64 * 16 : k % 32;
        for (int bit = 0; bit < format.bits; ++bit) {
          const int place = format.bits * slot + bit;
          lanes.at(lane).at(place / 32) |= (code >> bit & 1) << (place % 32);
        }
      }
    }
    for (int lane = 0; lane < wave_size; ++lane) {
      text += "v_cmp_eq_u32_e32 vcc, " + std::to_string(lane) + ", v0\n";
      for (int word = 0; word < 9; ++word) {
        const std::string name = "v" + std::to_string(first_register + word);
        text.append("v_cndmask_b32_e32 ").append(name).append(", ").append(name).append(", ");
        text.append(std::to_string(lanes.at(lane).at(word))).append(", vcc\n");
      }
    }
  }
};

TEST(Opcodes, ScaledMfmaTakesAnyPairOfFormatsAndAScaleForEachBlock) {
  std::mt19937 random(1);
  for (int pair = 0; pair < 25; ++pair) {
    const OperandFormat& first_format = operand_formats[pair / 5];
    const OperandFormat& second_format = operand_formats[pair % 5];
    const RandomOperand first(first_format, 16, random);
    const RandomOperand second(second_format, 32, random);
    std::ostringstream text;
    text << first.text << second.text
         << "s_nop 1\nv_mfma_scale_f32_16x16x128_f8f6f4 v[4:7], v[16:" << 15 + first_format.bits
         << "], v[32:" << 31 + second_format.bits
         << "], 0, v24, v40 op_sel_hi:[0,0,0] cbsz:" << pair / 5 << " blgp:" << pair % 5
         << "\ns_nop 11\nv_mov_b32_e32 v2, v6";
    std::vector<u32> expected;
    for (int lane = 0; lane < wave_size; ++lane) {
      float sum = 0;
      for (int k = 0; k < 128; ++k) {
        sum += first.values[lane / 16 * 4 + 2][k] * second.values[lane % 16][k];
      }
      expected.push_back(bits(sum));
    }
    EXPECT_EQ(v2_after(text.str()), expected) << "cbsz " << pair / 5 << ", blgp " << pair % 5;
  }
}

}  // namespace
}  // namespace MXKernels::simulator
