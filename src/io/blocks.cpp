#include "blocks.hpp"

#include <cstring>
#include <vector>

#include "MXKernels/format/block.hpp"

namespace MXKernels::detail::files {
namespace {

// From a tensor of rows of blocks, each of `bytes` bytes.
void read_range(const Catalog& catalog, const std::string& name, Index blocks_per_row, Index bytes,
                const BlockRange& range, void* to) {
  const Tensor& tensor = catalog.at(name);
  const Index first = range.first_row * blocks_per_row + range.first_block;
  catalog.file_of(tensor).read({.offset = tensor.offset + first * bytes,
                                .pitch = blocks_per_row * bytes,
                                .count = range.rows,
                                .width = range.blocks * bytes},
                               to);
}

template <class CodeAt>
void put_six_bit_codes(std::uint8_t* to, const CodeAt& code_at) {
  CodeStream<6> stream{};
  for (int j = 0; j < block_size; ++j) stream.put_code(j, code_at(j) & 0x3FU);
  std::memcpy(to, stream.words, sizeof stream.words);
}

// Quark keeps four codes of 6 bits in three bytes: the top 2 bits of each, then the low 4 bits of
// each, with the first code highest.
std::uint32_t quark_code(const std::uint8_t* codes, int j) {
  const std::uint8_t* const three = codes + 3 * (j / 4);
  const std::uint32_t top = three[0] >> (6 - 2 * (j % 4)) & 3U;
  const std::uint32_t low = three[1 + j % 4 / 2] >> (j % 2 == 0 ? 4 : 0) & 15U;
  return top << 4 | low;
}

void read_repacked(const Catalog& catalog, const Pair& pair, const BlockRange& range,
                   std::uint8_t* elements, std::uint8_t* scales) {
  const Index step = stored_block_bytes(pair.format, pair.packing);
  const Index bytes = bytes_per_block(pair.format);
  std::vector<std::uint8_t> stored(range.rows * range.blocks * step);
  read_range(catalog, pair.elements, blocks_in(pair.cols), step, range, stored.data());
  for (Index i = 0; i < range.rows * range.blocks; ++i) {
    const std::uint8_t* const from = &stored[i * step];
    std::uint8_t* const to = elements + i * bytes;
    if (pair.packing == Packing::byte_per_code) {
      put_six_bit_codes(to, [=](int j) { return std::uint32_t{from[j]}; });
      continue;
    }
    // Quark writes no exponent below -126, and -128 becomes NaN.
    scales[i] = static_cast<std::uint8_t>(from[0] + scale_bias);
    if (pair.format == Format::mxfp4) {
      std::memcpy(to, from + 1, bytes);
    } else {
      put_six_bit_codes(to, [=](int j) { return quark_code(from + 1, j); });
    }
  }
}

// A tile has 32 lines of 16 bytes, and line i holds the scales of rows i, i + 32, i + 64, i + 96.
void read_swizzled_scales(const Catalog& catalog, const Pair& pair, const BlockRange& range,
                          std::uint8_t* scales) {
  constexpr Index tile_bytes = swizzle_rows * swizzle_blocks;
  BlockRange tiles{range.first_row / swizzle_rows, 0, range.first_block / swizzle_blocks, 0};
  tiles.rows = ceil_div(range.first_row + range.rows, swizzle_rows) - tiles.first_row;
  tiles.blocks = ceil_div(range.first_block + range.blocks, swizzle_blocks) - tiles.first_block;
  std::vector<std::uint8_t> stored(tiles.rows * tiles.blocks * tile_bytes);
  read_range(catalog, pair.scales, ceil_div(blocks_in(pair.cols), swizzle_blocks), tile_bytes,
             tiles, stored.data());
  for (Index row = range.first_row; row < range.first_row + range.rows; ++row) {
    for (Index block = range.first_block; block < range.first_block + range.blocks; ++block) {
      const Index tile = (row / swizzle_rows - tiles.first_row) * tiles.blocks +
                         block / swizzle_blocks - tiles.first_block;
      *scales++ = stored[tile * tile_bytes + row % 32 * 16 + row % swizzle_rows / 32 * 4 +
                         block % swizzle_blocks];
    }
  }
}

void read_shared_scales(const Catalog& catalog, const Pair& pair, const BlockRange& range,
                        std::uint8_t* scales) {
  BlockRange shared = range;
  shared.first_row = range.first_row / pair.rows_per_scale;
  shared.rows = ceil_div(range.first_row + range.rows, pair.rows_per_scale) - shared.first_row;
  std::vector<std::uint8_t> stored(shared.rows * shared.blocks);
  read_range(catalog, pair.scales, blocks_in(pair.cols), 1, shared, stored.data());
  for (Index i = 0; i < range.rows; ++i) {
    const Index row = (range.first_row + i) / pair.rows_per_scale - shared.first_row;
    std::memcpy(scales + i * range.blocks, &stored[row * range.blocks], range.blocks);
  }
}

}  // namespace

void read_blocks(const Catalog& catalog, const Pair& pair, const BlockRange& range,
                 std::uint8_t* elements, std::uint8_t* scales) {
  if (range.rows == 0 || range.blocks == 0) return;
  const Index blocks_per_row = blocks_in(pair.cols);
  if (pair.packing == Packing::stream) {
    read_range(catalog, pair.elements, blocks_per_row, bytes_per_block(pair.format), range,
               elements);
  } else {
    read_repacked(catalog, pair, range, elements, scales);
  }
  if (pair.packing == Packing::inline_scale) return;
  if (pair.has_swizzled_scales) return read_swizzled_scales(catalog, pair, range, scales);
  if (pair.rows_per_scale > 1) return read_shared_scales(catalog, pair, range, scales);
  read_range(catalog, pair.scales, blocks_per_row, 1, range, scales);
}

}  // namespace MXKernels::detail::files
