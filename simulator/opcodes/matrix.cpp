// The 16x16 MFMAs. Lane l gives row l%16 of each operand, and a quarter of K. Element v
// of its result is row 4*(l/16) + v of the first operand times row l%16 of the second. With
// doubles it is row l/16 + 4*v.
//
// AMD does not publish the order or width of the additions. Here they are fp32, in the order of K,
// but that the four blocks of a scaled instruction round once.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "lanewise.hpp"
#include "narrow_formats.hpp"
#include "opcodes.hpp"

namespace MXKernels::simulator {
namespace {

constexpr int edge = 16;
constexpr int quarters = wave_size / edge;

// Element j of each lane.
template <int Elements>
struct Factor {
  float elements[Elements][wave_size];
  Mask poison = 0;
};

// The accumulators, as [row of the first operand][row of the second].
struct Tile {
  float values[edge][edge];
  Mask poison[4];
};

void require_all_lanes(const Wave& wave) {
  if (wave.exec() != all_lanes) fail(Rule::narrowed_exec, "an MFMA with inactive lanes");
}

Tile read_accumulators(const Wave& wave, const Instruction& instruction) {
  require_all_lanes(wave);
  Tile tile;
  for (int v = 0; v < 4; ++v) {
    const Vector word = wave.read_for_mfma(instruction[3], v, true);
    for (int quarter = 0; quarter < quarters; ++quarter) {
      std::memcpy(tile.values[4 * quarter + v], &word[edge * quarter], sizeof(tile.values[0]));
    }
    tile.poison[v] = word.poison;
  }
  return tile;
}

Mask poisoned_rows(Mask lanes) {
  return (lanes | lanes >> 16 | lanes >> 32 | lanes >> 48) & 0xFFFF;
}

// Of one row of the result.
Mask poisoned_cols(int row, Mask first_poison, Mask second_poison) {
  return has_lane(poisoned_rows(first_poison), row) ? 0xFFFF : poisoned_rows(second_poison);
}

void write_accumulators(Wave& wave, const Instruction& instruction, const Tile& tile,
                        Mask first_poison, Mask second_poison, int wait_states) {
  for (int v = 0; v < 4; ++v) {
    Vector word;
    word.poison = tile.poison[v];
    for (int quarter = 0; quarter < quarters; ++quarter) {
      const int row = 4 * quarter + v;
      std::memcpy(&word[edge * quarter], tile.values[row], sizeof(tile.values[0]));
      word.poison |= poisoned_cols(row, first_poison, second_poison) << (edge * quarter);
    }
    wave.write_from_mfma(instruction[0], v, word, wait_states);
  }
}

// Adds one quarter of K. Four rows at a time keep the host's vector units busy.
template <int Elements>
void add_products(const Factor<Elements>& first, const Factor<Elements>& second, int quarter,
                  float (&sums)[edge][edge]) {
  using Half = float __attribute__((vector_size(32)));
  for (int top = 0; top < edge; top += 4) {
    Half rows[4][2];
    std::memcpy(rows, sums[top], sizeof(rows));
    for (int j = 0; j < Elements; ++j) {
      for (int half = 0; half < 2; ++half) {
        Half others;
        std::memcpy(&others, &second.elements[j][edge * quarter + 8 * half], sizeof(others));
        for (int i = 0; i < 4; ++i) {
          rows[i][half] += first.elements[j][edge * quarter + top + i] * others;
        }
      }
    }
    std::memcpy(sums[top], rows, sizeof(rows));
  }
}

template <int Elements>
Factor<Elements> read_bf16(const Wave& wave, const Operand& operand) {
  const bool flushes = wave.shared().architecture == Architecture::gfx90a;
  const auto value = [&](u32 bits) {
    return std::bit_cast<float>(flushes && (bits & 0x7F800000) == 0 ? bits & 0x80000000 : bits);
  };
  Factor<Elements> factor;
  for (int word = 0; word < Elements / 2; ++word) {
    const Vector pairs = wave.read_for_mfma(operand, word, false);
    for (int lane = 0; lane < wave_size; ++lane) {
      factor.elements[2 * word][lane] = value(pairs[lane] << 16);
      factor.elements[2 * word + 1][lane] = value(pairs[lane] & 0xFFFF0000);
    }
    factor.poison |= pairs.poison;
  }
  return factor;
}

template <int Elements>
void multiply_bf16(Wave& wave, const Instruction& instruction) {
  Tile tile = read_accumulators(wave, instruction);
  const auto first = read_bf16<Elements>(wave, instruction[1]);
  const auto second = read_bf16<Elements>(wave, instruction[2]);
  for (int quarter = 0; quarter < quarters; ++quarter) {
    add_products(first, second, quarter, tile.values);
  }
  const Architecture architecture = wave.shared().architecture;
  const int wait_states = architecture == Architecture::gfx950   ? 8
                          : architecture == Architecture::gfx942 ? 7
                                                                 : 11;
  write_accumulators(wave, instruction, tile, first.poison, second.poison, wait_states);
}

void multiply_f32(Wave& wave, const Instruction& instruction) {
  Tile tile = read_accumulators(wave, instruction);
  Factor<1> factors[2];
  for (int i = 0; i < 2; ++i) {
    const Vector values = wave.read_for_mfma(instruction[1 + i], 0, false);
    std::memcpy(factors[i].elements, values.values.data(), sizeof(factors[i].elements));
    factors[i].poison = values.poison;
  }
  for (int quarter = 0; quarter < quarters; ++quarter) {
    add_products(factors[0], factors[1], quarter, tile.values);
  }
  write_accumulators(wave, instruction, tile, factors[0].poison, factors[1].poison,
                     wave.shared().architecture == Architecture::gfx90a ? 11 : 10);
}

Lanes<double> read_f64(const Wave& wave, const Operand& operand, int number, bool is_accumulator) {
  const Vector low = wave.read_for_mfma(operand, 2 * number, is_accumulator);
  const Vector high = wave.read_for_mfma(operand, 2 * number + 1, is_accumulator);
  if (operand.kind != Operand::Kind::vector && operand.bits != 0) {
    fail(Rule::unsupported, "the double MFMA is modelled with no constant but 0");
  }
  Lanes<double> lanes{.values = {}, .poison = low.poison | high.poison};
  for (int lane = 0; lane < wave_size; ++lane) {
    lanes[lane] = std::bit_cast<double>(u64{high[lane]} << 32 | low[lane]);
  }
  return lanes;
}

void multiply_f64(Wave& wave, const Instruction& instruction) {
  require_all_lanes(wave);
  const Lanes<double> first = read_f64(wave, instruction[1], 0, false);
  const Lanes<double> second = read_f64(wave, instruction[2], 0, false);
  Lanes<double> sums[4];
  for (int v = 0; v < 4; ++v) sums[v] = read_f64(wave, instruction[3], v, true);
  for (int v = 0; v < 4; ++v) {
    Vector words[2];
    Mask poison = sums[v].poison;
    for (int quarter = 0; quarter < quarters; ++quarter) {
      const int row = quarter + 4 * v;
      for (int col = 0; col < edge; ++col) {
        double sum = sums[v][edge * quarter + col];
        for (int k = 0; k < quarters; ++k) sum += first[edge * k + row] * second[edge * k + col];
        const auto bits = std::bit_cast<u64>(sum);
        words[0][edge * quarter + col] = static_cast<u32>(bits);
        words[1][edge * quarter + col] = static_cast<u32>(bits >> 32);
      }
      poison |= poisoned_cols(row, first.poison, second.poison) << (edge * quarter);
    }
    for (int word = 0; word < 2; ++word) {
      words[word].poison = poison;
      wave.write_from_mfma(instruction[0], 2 * v + word, words[word],
                           wave.shared().architecture == Architecture::gfx950 ? 18 : 11);
    }
  }
}

// Element j of lane r + 16g is element j of block g of row r, wherever the registers hold it.
struct ScaledFactor : Factor<32> {
  double scales[wave_size];
  bool is_8_bit = false;
};

template <const NarrowFormat& Format>
void read_elements(const Wave& wave, const Operand& operand, ScaledFactor& factor) {
  static constexpr auto values = [] {
    std::array<float, 1 << Format.bits> all{};
    for (u32 code = 0; code < all.size(); ++code)
      all[code] = static_cast<float>(Format.value(code));
    return all;
  }();
  if (operand.count != Format.bits)
    fail(Rule::unsupported, "an operand is not of its format's size");
  Vector words[Format.bits];
  for (int word = 0; word < Format.bits; ++word) {
    words[word] = wave.read_for_mfma(operand, word, false);
  }
  factor.is_8_bit = Format.bits == 8;
  // A lane's two runs of 16 elements are one block, but with 8 bits they lie 64 apart in K.
  for (int run = 0; run < 2; ++run) {
    Mask poison = 0;
    for (const Vector& word : std::span(words).subspan(run * Format.bits / 2, Format.bits / 2)) {
      poison |= word.poison;
    }
    for (int quarter = 0; quarter < quarters; ++quarter) {
      const int k = factor.is_8_bit ? 16 * quarter + 64 * run : 32 * quarter + 16 * run;
      for (int j = 0; j < 16; ++j) {
        for (int row = 0; row < edge; ++row) {
          factor.elements[k % 32 + j][edge * (k / 32) + row] =
              values[element_of(words, edge * quarter + row, Format.bits, 16 * run + j)];
        }
      }
      factor.poison |= (poison >> (edge * quarter) & 0xFFFF) << (edge * (k / 32));
    }
  }
}

// `which` is 0 or 1.
ScaledFactor read_scaled(const Wave& wave, const Instruction& instruction, int which) {
  constexpr std::array readers{read_elements<fp8>, read_elements<bf8>, read_elements<fp6>,
                               read_elements<bf6>, read_elements<fp4>};
  const std::size_t format = instruction.get(which == 0 ? Modifier::cbsz : Modifier::blgp);
  if (format >= readers.size()) fail(Rule::unsupported, "the scaled MFMA has no such format");
  ScaledFactor factor;
  readers.at(format)(wave, instruction[1 + which], factor);

  // The hardware reads other bits of a scalar or a constant, and two zeros mean no scaling.
  if (instruction[4 + which].kind != Operand::Kind::vector) {
    fail(Rule::unsupported, "an MFMA's scales must be in a vector register");
  }
  const Vector scales = wave.read_for_mfma(instruction[4 + which], 0, false);
  const int byte = (instruction.get(Modifier::op_sel) >> which & 1) +
                   2 * (instruction.get(Modifier::op_sel_hi, 3) >> which & 1);
  for (int lane = 0; lane < wave_size; ++lane) {
    factor.scales[lane] = e8m0_value(scales[lane] >> (8 * byte) & 0xFF);
  }
  // Beside a NaN scale the codes do not matter.
  for_each_lane(factor.poison, [&](int lane) {
    if (std::isnan(factor.scales[lane])) factor.poison &= ~lane_bit(lane);
  });
  factor.poison |= scales.poison;
  return factor;
}

void multiply_scaled(Wave& wave, const Instruction& instruction) {
  Tile tile = read_accumulators(wave, instruction);
  const ScaledFactor first = read_scaled(wave, instruction, 0);
  const ScaledFactor second = read_scaled(wave, instruction, 1);
  float dots[quarters][edge][edge] = {};  // exact, unless an operand has 8 bits
  for (int block = 0; block < quarters; ++block) add_products(first, second, block, dots[block]);
  for (int i = 0; i < edge; ++i) {
    for (int j = 0; j < edge; ++j) {
      double sum = tile.values[i][j];
      for (int block = 0; block < quarters; ++block) {
        sum += first.scales[edge * block + i] * second.scales[edge * block + j] * dots[block][i][j];
      }
      tile.values[i][j] = static_cast<float>(sum);
    }
  }
  write_accumulators(wave, instruction, tile, first.poison, second.poison,
                     first.is_8_bit || second.is_8_bit ? 12 : 8);
}

}  // namespace

void add_matrix(OpcodeTable& table) {
  using enum Modifier;
  table.insert({
      {"v_mfma_scale_f32_16x16x128_f8f6f4",
       {multiply_scaled, Unit::matrix, {op_sel, op_sel_hi, cbsz, blgp}}},
      {"v_mfma_f32_16x16x32_bf16", {multiply_bf16<8>, Unit::matrix}},
      {"v_mfma_f32_16x16x16_bf16", {multiply_bf16<4>, Unit::matrix}},
      {"v_mfma_f32_16x16x16bf16_1k", {multiply_bf16<4>, Unit::matrix}},
      {"v_mfma_f32_16x16x4_f32", {multiply_f32, Unit::matrix}},
      {"v_mfma_f32_16x16x4f32", {multiply_f32, Unit::matrix}},
      {"v_mfma_f64_16x16x4_f64", {multiply_f64, Unit::matrix}},
      {"v_mfma_f64_16x16x4f64", {multiply_f64, Unit::matrix}},
  });
}

}  // namespace MXKernels::simulator
