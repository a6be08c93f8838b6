// portable's dequantiser for GPUs, without one.
#include "backends/portable/team_dequantize.hpp"

#include <gmock/gmock.h>

#include "played_team.hpp"
#include "support/compare.hpp"
#include "support/operands.hpp"

namespace MXKernels::test {
namespace {

constexpr Format every_format[] = {Format::mxfp4, Format::mxfp6,      Format::mxfp6_e3m2,
                                   Format::mxfp8, Format::mxfp8_e5m2, Format::mxint8};

void expect_dequantize(const BlockTable& blocks, const PackedForm& from, const DenseForm& to) {
  const HostPacked input(blocks, from);
  const HostDense output(blocks.rows, blocks.cols, to);
  const DequantizeProblem problem{.from = input.input(), .to = output.output()};
  if (to.type == ScalarType::f64) {
    play(portable::TeamDequantize<double>(problem), /*is_backwards=*/true);
  } else {
    play(portable::TeamDequantize<float>(problem), /*is_backwards=*/false);
  }
  EXPECT_TRUE(output.buffer().only_the_operand_was_written()) << from << to;
  EXPECT_TRUE(same_values(output.table(), dequantize_table(blocks), to.type)) << from << to;
}

TEST(TeamDequantize, EveryCodeAtEveryScale) {
  for (const Format format : every_format) {
    const int codes = 1 << element_format(format).bits;
    BlockTable blocks(256, larger(codes, block_size), format);
    for (int scale = 0; scale < 256; ++scale) {
      for (int j = 0; j < blocks.cols; ++j) {
        UnpackedBlock& block = blocks(scale, j / block_size);
        block.scale = static_cast<std::uint8_t>(scale);
        block.codes.put_code(j % block_size, j % codes);
      }
    }
    for (const ScalarType type :
         {ScalarType::bf16, ScalarType::f16, ScalarType::f32, ScalarType::f64}) {
      expect_dequantize(blocks, {}, {.type = type});
    }
  }
}

TEST(TeamDequantize, RaggedTilesInEveryLayoutAndOrder) {
  for (const Format format : every_format) {
    const BlockTable blocks = quantize_table(wide_table(35, 300, 20, 1), ScaleRule::even, format);
    for (const PackedForm& from : {packed_as(Packing::aiter),
                                   packed_as(Packing::hopper),
                                   {.padding = 3, .misalignment = 1}}) {
      expect_dequantize(blocks, from, {.type = ScalarType::f32, .padding = 1});
      expect_dequantize(blocks, from, {.type = ScalarType::f64, .order = Order::left});
    }
  }
}

}  // namespace
}  // namespace MXKernels::test
