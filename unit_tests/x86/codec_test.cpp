// The vector codecs at the seams of their fast paths, in every state of the MXCSR.
#include <xmmintrin.h>

#include <cmath>

#include "backends/x86/backend.hpp"
#include "host_instance.hpp"
#include "support/compare.hpp"
#include "support/operands.hpp"

namespace MXKernels::test {
namespace {

constexpr unsigned flush_subnormals = 0x8040;  // flush-to-zero and denormals-are-zero
constexpr unsigned modes[] = {0, flush_subnormals | _MM_ROUND_UP, _MM_ROUND_DOWN};

template <class Function>
void with_mxcsr(unsigned mode, const Function& function) {
  const unsigned before = _mm_getcsr();
  _mm_setcsr(before | mode);
  function();
  _mm_setcsr(before);
}

// A row for each exponent. Each block has a largest value on or beside a threshold of a scale rule,
// and every tie between codes with its two neighbours.
template <class Real>
Table seams(int min_exponent, int max_exponent) {
  const auto with_neighbours = [](std::initializer_list<Real> points, int exponent) {
    std::vector<Real> values;
    for (const Real point : points) {
      const Real value = std::ldexp(point, exponent);
      values.insert(values.end(), {std::nextafter(value, Real{0}), value,
                                   std::nextafter(value, std::numeric_limits<Real>::infinity())});
    }
    return values;
  };
  Table table(max_exponent - min_exponent + 1, 9 * block_size);
  for (Index row = 0; row < table.rows; ++row) {
    const int exponent = min_exponent + static_cast<int>(row);
    const auto ties = with_neighbours({0.25, 0.5, 0.75, 1.25, 1.5, 1.75, 2.5, 3.5, 5}, exponent);
    const auto largest = with_neighbours({4, 6, 7}, exponent);
    for (Index col = 0; col < table.cols; ++col) {
      const Real top = largest[col / block_size];
      const std::size_t place = (col + row) % block_size;
      const Real magnitude = place < ties.size() ? std::min(ties[place], top) : top;
      table(row, col) = col % 3 == 0 ? -magnitude : magnitude;
    }
  }
  return table;
}

TEST_F(X86, QuantizesBesideEveryTieAtEveryExponent) {
  const std::pair<ScalarType, Table> cases[] = {{ScalarType::f32, seams<float>(-152, 126)},
                                                {ScalarType::f64, seams<double>(-1076, 1022)}};
  for (const auto& [type, values] : cases) {
    const HostDense from(values, {.type = type});
    for (const ScaleRule rule :
         {ScaleRule::even, ScaleRule::floor, ScaleRule::ratio_ceil, ScaleRule::ceil}) {
      const BlockTable expected = quantize_table(values, rule);
      for (const unsigned mode : modes) {
        const HostPacked to(values.rows, values.cols, {});
        with_mxcsr(mode, [&] {
          x86::backend().quantize.front().launch({from.input(), to.output(), rule},
                                                 context_with(1));
        });
        EXPECT_TRUE(same_blocks(to.table(), expected)) << "MXCSR bits " << mode;
      }
    }
  }
}

TEST_F(X86, DequantizesSubnormalsWhateverTheMxcsr) {
  constexpr std::uint8_t scales = 4;
  BlockTable blocks(scales, block_size);
  for (std::uint8_t scale = 0; scale < scales; ++scale) {
    blocks(scale, 0).scale = scale;
    for (int j = 0; j < block_size; ++j) blocks(scale, 0).codes.put_code(j, j % 16);
  }
  const HostPacked from(blocks, {});
  for (const ScalarType type :
       {ScalarType::bf16, ScalarType::f16, ScalarType::f32, ScalarType::f64}) {
    for (const unsigned mode : modes) {
      const HostDense to(blocks.rows, blocks.cols, {.type = type});
      with_mxcsr(mode, [&] {
        x86::backend().dequantize.front().launch({from.input(), to.output()}, context_with(1));
      });
      EXPECT_TRUE(same_values(to.table(), dequantize_table(blocks), type)) << "MXCSR bits " << mode;
    }
  }
}

constexpr Format wide_formats[] = {Format::mxfp6, Format::mxfp6_e3m2, Format::mxfp8,
                                   Format::mxfp8_e5m2, Format::mxint8};

// Each row has every code of the format, at its own scale.
BlockTable every_code(Format format, std::initializer_list<int> scales) {
  BlockTable blocks(std::ssize(scales), 256, format);
  for (Index i = 0; i < blocks.rows * blocks.cols; ++i) {
    UnpackedBlock& block = blocks.blocks[i / block_size];
    block.scale = static_cast<std::uint8_t>(scales.begin()[i / blocks.cols]);
    block.codes.put_code(static_cast<int>(i % block_size), i % (1 << element_format(format).bits));
  }
  return blocks;
}

// Every tie between two codes, with its neighbours. Each block also has the format's largest value.
template <class Real>
Table wide_seams(Format format, std::initializer_list<int> exponents) {
  const Table values = dequantize_table(every_code(format, {scale_bias}));
  const Index max_code = element_format(format).max_code;
  return Table(std::ssize(exponents), 16 * block_size, [&](Index row, Index col) {
    const auto scaled = [&](double x) {
      return static_cast<Real>(std::ldexp(x, exponents.begin()[row]));
    };
    if (col % block_size == row % block_size) return scaled(values(0, max_code));
    const Index code = (col / 3 + row) % max_code;
    const Real tie = scaled((values(0, code) + values(0, code + 1)) / 2);
    const Real towards[] = {0, tie, std::numeric_limits<Real>::infinity()};
    return std::nextafter(tie, towards[col % 3]) * (col % 5 < 2 ? -1 : 1);
  });
}

// The exponents lie on both sides of each format's limits for the vector code.
TEST_F(X86, QuantizesWideFormatsBesideEveryTie) {
  const auto exponents = {-140, -128, -127, -124, -123, -122, -121, -120, -119,
                          -117, -116, -115, -110, -109, -108, -1,   0,    1,
                          111,  112,  113,  119,  120,  125,  126,  127,  128};
  for (const Format format : wide_formats) {
    const std::pair<ScalarType, Table> cases[] = {
        {ScalarType::f32, wide_seams<float>(format, exponents)},
        {ScalarType::f64, wide_seams<double>(format, exponents)}};
    for (const auto& [type, values] : cases) {
      const HostDense from(values, {.type = type});
      for (const ScaleRule rule : {ScaleRule::ratio_ceil, ScaleRule::ceil}) {
        const BlockTable expected = quantize_table(values, rule, format);
        for (const unsigned mode : modes) {
          const HostPacked to(values.rows, values.cols, {}, format);
          with_mxcsr(mode, [&] {
            x86::backend().quantize.front().launch({from.input(), to.output(), rule},
                                                   context_with(1));
          });
          EXPECT_TRUE(same_blocks(to.table(), expected))
              << element_format(format).name << ", MXCSR bits " << mode;
        }
      }
    }
  }
}

TEST_F(X86, DequantizesWideFormatsWhateverTheMxcsr) {
  for (const Format format : wide_formats) {
    const BlockTable blocks = every_code(format, {0, 31, 32, 105, 127, 140, 224, 225, 254});
    const HostPacked from(blocks, {});
    for (const ScalarType type : {ScalarType::bf16, ScalarType::f16, ScalarType::f32}) {
      for (const unsigned mode : modes) {
        const HostDense to(blocks.rows, blocks.cols, {.type = type});
        with_mxcsr(mode, [&] {
          x86::backend().dequantize.front().launch({from.input(), to.output()}, context_with(1));
        });
        EXPECT_TRUE(same_values(to.table(), dequantize_table(blocks), type))
            << element_format(format).name << ", MXCSR bits " << mode;
      }
    }
  }
}

// The first rows are subnormal.
TEST_F(X86, RotatesWhateverTheMxcsrAndLeavesItAsItWas) {
  Table values = normal_table(20, 384, 7);
  for (Index i = 0; i < 2 * values.cols; ++i) values.values[i] *= 0x1p-130;
  values = rounded(ScalarType::f32, values);
  const HostDense from(values, {.type = ScalarType::f32});
  for (const int size : {32, 64, 128}) {
    for (const unsigned mode : modes) {
      const HostDense to(values.rows, values.cols, {.type = ScalarType::f32});
      with_mxcsr(mode, [&] {
        x86::backend().copy.front().launch({from.input(), to.output(), size}, context_with(1));
        EXPECT_EQ(_mm_getcsr() & (flush_subnormals | _MM_ROUND_MASK), mode);
      });
      EXPECT_TRUE(same_values(to.table(), rotated(values, size), ScalarType::f32)) << size;
    }
  }
}

// Each 16-bit type has every one of its values here, and a float has every tie between them.
TEST_F(X86, CopiesBetweenTypesAndOrdersWithOneRounding) {
  const Table values(112, 4099, [](Index i, Index j) {
    const auto index = static_cast<std::uint32_t>(i * 4099 + j);
    const auto top = static_cast<std::uint16_t>(index);
    const float bases[] = {bfloat16::from_bits(top), float16::from_bits(top)};
    constexpr std::uint32_t tails[] = {0, 0, 0x8000, 0x1000, 0x8001, 0x1001, 0x7FFF, 0xFFF};
    return bit_cast<float>(bit_cast<std::uint32_t>(bases[(index >> 16) % 2]) | tails[index >> 16]);
  });
  int count = 0;
  for (const ScalarType from_type : {ScalarType::bf16, ScalarType::f16, ScalarType::f32}) {
    for (const ScalarType to_type : {ScalarType::bf16, ScalarType::f16, ScalarType::f32}) {
      const HostDense from(values, {.type = from_type, .order = Order(count % 3)});
      const HostDense to(values.rows, values.cols, {.type = to_type, .order = Order(count++ / 3)});
      with_mxcsr(_MM_ROUND_DOWN, [&] {
        x86::backend().copy.front().launch({from.input(), to.output()}, context_with(3));
      });
      EXPECT_TRUE(same_values(to.table(), from.table(), to_type));
      EXPECT_TRUE(to.buffer().only_the_operand_was_written());
    }
  }
}

}  // namespace
}  // namespace MXKernels::test
