#include "vectors.hpp"

#include <cmath>
#include <random>

namespace MXKernels::test {

Table ties_and_zeros() {
  constexpr float magnitudes[] = {0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5, 6,
                                  6.5,  0,    0.5,  1,    1.5, 2,   3, 4};
  struct Row {
    float factor;
    int steps;
  };
  constexpr Row rows[] = {{0x1p-20, 0}, {0.5, 0}, {1, 0}, {2, 0}, {0x1p20, 0}, {1, 1}, {1, -1}};
  return {std::ssize(rows) + 2, block_size, [&](Index row, Index col) -> double {
            if (row >= std::ssize(rows)) return row == std::ssize(rows) ? 0.0 : -0.0;
            bfloat16 value(magnitudes[col % 16] * rows[row].factor);
            if (value.bits != 0) value.bits += rows[row].steps;
            return col < 16 ? value : -value;
          }};
}

Table every_bfloat16_maximum() {
  constexpr Index blocks_per_row = 4;
  std::mt19937 random(1);
  return {0x7F60 / blocks_per_row, blocks_per_row * block_size, [&](Index row, Index col) {
            const Index block = row * blocks_per_row + col / block_size;
            const float maximum = bfloat16::from_bits(block);
            const float fraction = (static_cast<float>(random() % 513) - 256) / 256;
            return col % block_size == block % block_size ? maximum
                                                          : float{bfloat16(maximum * fraction)};
          }};
}

Table bell_table(Index rows, Index cols, std::uint32_t seed) {
  std::mt19937 random(seed);
  Table table(rows, cols);
  for (double& value : table.values) {
    float sum = -2 * 65535;
    for (int i = 0; i < 4; ++i) sum += static_cast<float>(random() >> 16);
    value = bfloat16(sum / 32768);
  }
  return table;
}

Table spread_table(Index rows, Index cols, std::uint32_t seed) {
  Table table = bell_table(rows, cols, seed);
  std::mt19937 random(seed + 100);
  double factor = 0;
  for (Index i = 0; i < rows * cols; ++i) {
    if (i % block_size == 0) {
      const auto word = random();
      factor = word % 10 == 0 ? 0 : std::ldexp(1.0, static_cast<int>(word / 10 % 25) - 12);
    }
    table.values[i] *= factor;
  }
  return table;
}

std::uint64_t digest(std::initializer_list<Footprint> spans) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const Footprint& span : spans) {
    const auto* bytes = static_cast<const std::uint8_t*>(span.data);
    for (Index i = 0; i < span.span(); ++i) hash = (hash ^ bytes[i]) * 0x100000001B3;
  }
  return hash;
}

}  // namespace MXKernels::test
