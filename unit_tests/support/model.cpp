#include "model.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

namespace MXKernels::test {
namespace {

// For each row, the largest power of two that divides all its values.
std::vector<double> row_grains(const Table& table) {
  std::vector<double> grains(table.rows, std::numeric_limits<double>::infinity());
  for (Index row = 0; row < table.rows; ++row) {
    for (Index col = 0; col < table.cols; ++col) {
      const double magnitude = std::abs(table(row, col));
      if (magnitude == 0 || !std::isfinite(magnitude)) continue;
      const auto bits = std::bit_cast<std::uint64_t>(magnitude);
      const bool is_power_of_two = (bits << 12) == 0;
      const double above_grain = is_power_of_two ? 0 : std::bit_cast<double>(bits & (bits - 1));
      grains[row] = std::min(grains[row], magnitude - above_grain);
    }
  }
  return grains;
}

DenseInput record_of(const Table& table) {
  return {.data = table.values.data(),
          .type = ScalarType::f64,
          .rows = table.rows,
          .cols = table.cols,
          .row_stride = table.cols};
}

}  // namespace

Table::Table(Index row_count, Index col_count, double value)
    : rows(row_count), cols(col_count), values(rows * cols, value) {}

Table::Table(Index row_count, Index col_count, const std::function<double(Index, Index)>& value_at)
    : Table(row_count, col_count) {
  for (Index row = 0; row < rows; ++row) {
    for (Index col = 0; col < cols; ++col) (*this)(row, col) = value_at(row, col);
  }
}

Table Table::part(Interval range) const {
  return {range.size(), cols,
          [&](Index row, Index col) { return (*this)(range.begin + row, col); }};
}

double rounded(ScalarType type, double value) {
  return with_scalar_type(type, [&]<class T>(Tag<T>) -> double { return round_to<T>(value); });
}

Table rounded(ScalarType type, Table table) {
  for (double& value : table.values) value = rounded(type, value);
  return table;
}

Table normal_table(Index rows, Index cols, std::uint32_t seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  Table table(rows, cols);
  for (double& value : table.values) value = bfloat16(normal(random));
  return table;
}

Table wide_table(Index rows, Index cols, int spread, std::uint32_t seed) {
  Table table = normal_table(rows, cols, seed);
  std::mt19937 random(~seed);
  std::uniform_int_distribution<int> exponent(-spread, spread);
  for (Index row = 0; row < rows; ++row) {
    double factor = 0;
    for (Index col = 0; col < cols; ++col) {
      if (col % block_size == 0) factor = random() % 10 == 0 ? 0 : std::exp2(exponent(random));
      table(row, col) *= factor;
    }
  }
  return table;
}

BlockTable quantize_table(const Table& table, ScaleRule rule, Format format) {
  const DenseInput dense = record_of(table);
  BlockTable result(table.rows, table.cols, format);
  for (Index row = 0; row < table.rows; ++row) {
    for (Index block = 0; block < blocks_in(table.cols); ++block) {
      result(row, block) =
          reference::encode(reference::read_values(dense, row, block), rule, format);
    }
  }
  return result;
}

Table dequantize_table(const BlockTable& table) {
  Table result(table.rows, table.cols);
  for (Index row = 0; row < table.rows; ++row) {
    for (Index col = 0; col < table.cols; col += block_size) {
      std::copy_n(reference::decode(table(row, col / block_size), table.format).begin(),
                  std::min<Index>(block_size, table.cols - col), &result(row, col));
    }
  }
  return result;
}

Table rotated(const Table& table, int hadamard) {
  Table result = table;
  if (hadamard == 0) return result;
  for (Index row = 0; row < table.rows; ++row) {
    for (Index block = 0; block < blocks_in(table.cols); ++block) {
      std::ranges::copy(reference::read_values(record_of(table), row, block, hadamard),
                        &result(row, block * block_size));
    }
  }
  return result;
}

bool Product::is_exact() const {
  return std::all_of(tolerance.values.begin(), tolerance.values.end(),
                     [](double value) { return value == 0; });
}

Product multiply(const Table& a, const Table& b) {
  const std::vector<double> a_grains = row_grains(a);
  const std::vector<double> b_grains = row_grains(b);
  Product product{.values = Table(a.rows, b.rows), .tolerance = Table(a.rows, b.rows)};

  // Rows of B side by side, so that the compiler can vectorise the headline shapes' sums.
  constexpr int width = 8;
  using Lanes = std::array<double, width>;
  std::vector<Lanes> panel(a.cols);
  for (Index first = 0; first < b.rows; first += width) {
    const Index count = std::min<Index>(width, b.rows - first);
    for (Index k = 0; k < a.cols; ++k) {
      for (Index j = 0; j < count; ++j) panel[k][j] = b(first + j, k);
    }
    for (Index i = 0; i < a.rows; ++i) {
      Lanes sums{};
      Lanes magnitudes{};
      for (Index k = 0; k < a.cols; ++k) {
        for (int j = 0; j < width; ++j) {
          const double term = a(i, k) * panel[k][j];
          sums[j] += term;
          magnitudes[j] += std::abs(term);
        }
      }
      for (Index j = 0; j < count; ++j) {
        const bool is_exact = magnitudes[j] < 0x1p23 * a_grains[i] * b_grains[first + j];
        product.values(i, first + j) = sums[j];
        product.tolerance(i, first + j) =
            is_exact ? 0 : static_cast<double>(a.cols) * 0x1p-23 * magnitudes[j];
      }
    }
  }
  return product;
}

}  // namespace MXKernels::test
