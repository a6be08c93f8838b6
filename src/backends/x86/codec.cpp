// The vector codecs take all ordinary blocks, and the scalar one those that they defer.
#include "codec.hpp"

#include <bit>

#include "MXKernels/format/dense_blocks.hpp"

namespace MXKernels::detail::x86 {
namespace {

template <class Byte>
Byte& byte_at(const RowCodes<Byte>& codes, int block, int byte) {
  const int part = part_bytes(codes.format);
  return codes.first[block * codes.block_step + byte / part * codes.part_step + byte % part];
}

// Calls visit(the format as a constant, a block).
template <class Visit>
void for_each_deferred(Deferred deferred, Format format, const Visit& visit) {
  for (; deferred != 0; deferred &= deferred - 1) {
    with_format(format, [&](auto constant) { visit(constant, std::countr_zero(deferred)); });
  }
}

}  // namespace

void encode_blocks(ScalarType type, const void* values, int count, ScaleRule rule,
                   const RowCodes<std::uint8_t>& codes, std::uint8_t* scales) {
  const auto encode = codes.format == Format::mxfp4 ? encode_fp4 : encode_wide;
  const Deferred deferred = encode(type, values, count, rule, codes, scales);
  for_each_deferred(deferred, codes.format, [&]<Format F>(FormatConstant<F>, int i) {
    const DenseInput row{.data = values, .type = type, .rows = 1, .cols = count * block_size};
    const BlockOf<F> block = quantize_block<element_format(F).bits>(F, row, 0, i, rule);
    for (int j = 0; j < bytes_per_block(F); ++j) byte_at(codes, i, j) = block.codes.byte(j);
    scales[i] = block.scale;
  });
}

void decode_blocks(const RowCodes<const std::uint8_t>& codes, const std::uint8_t* scales, int count,
                   ScalarType type, void* values) {
  if (codes.format == Format::mxfp4) return decode_fp4(codes, scales, count, type, values);
  const Deferred deferred = decode_wide(codes, scales, count, type, values);
  for_each_deferred(deferred, codes.format, [&]<Format F>(FormatConstant<F>, int i) {
    BlockOf<F> block{.codes = {}, .scale = scales[i]};
    for (int j = 0; j < bytes_per_block(F); ++j) block.codes.put_byte(j, byte_at(codes, i, j));
    dequantize_block(F, block,
                     {.data = values, .type = type, .rows = 1, .cols = count * block_size}, 0, i);
  });
}

}  // namespace MXKernels::detail::x86
