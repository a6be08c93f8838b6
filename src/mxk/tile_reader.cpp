#include "tile_reader.hpp"

#include <array>
#include <cstring>

#include "MXKernels/format/block.hpp"
#include "MXKernels/format/codec.hpp"
#include "encoder.hpp"
#include "io/blocks.hpp"
#include "io/real_dtypes.hpp"

namespace MXKernels::detail::mxk {
namespace {

using Fp8Table = std::array<float, 256>;

constexpr Fp8Table table_of(Format format) {
  Fp8Table table{};
  for (std::uint32_t code = 0; code < table.size(); ++code) {
    table[code] = decode_as<float>(element_format(format), code, scale_bias);
  }
  return table;
}

files::Runs runs_of(const Source& source, const Window& window, Index size) {
  const Index first = (window.group * source.rows + window.row) * source.cols + window.col;
  return {.offset = source.tensor->offset + first * size,
          .pitch = source.cols * size,
          .count = window.rows,
          .width = window.cols * size};
}

// `to` has zeros in its padding. A strip of the transpose at a time keeps both sides in the cache.
template <class Word>
void arrange(const DenseInput& from, bool transposes, Index pitch, void* to) {
  const auto* const in = static_cast<const Word*>(from.data);
  auto* const out = static_cast<Word*>(to);
  if (!transposes) {
    for (Index i = 0; i < from.rows; ++i) {
      std::memcpy(out + i * pitch, in + i * from.row_stride, from.cols * sizeof(Word));
    }
    return;
  }
  constexpr Index strip = 8;
  const Index whole = from.rows / strip * strip;
  for (Index first = 0; first < whole; first += strip) {
    const Word* const top = in + first * from.row_stride;
    for (Index j = 0; j < from.cols; ++j) {
      for (Index i = 0; i < strip; ++i) out[j * pitch + first + i] = top[i * from.row_stride + j];
    }
  }
  for (Index i = whole; i < from.rows; ++i) {
    for (Index j = 0; j < from.cols; ++j) out[j * pitch + i] = in[i * from.row_stride + j];
  }
}

}  // namespace

std::uint8_t* room_in(std::vector<std::uint8_t>& buffer, Index bytes) {
  if (std::ssize(buffer) < bytes) buffer = std::vector<std::uint8_t>(bytes);
  return buffer.data();
}

DenseInput TileReader::read(const Source& source, bool transposes, const Window& window) {
  const Window stored =
      transposes ? Window{window.group, window.col, window.cols, window.row, window.rows} : window;
  DenseInput tile = source.pair != nullptr          ? read_mx(source, stored)
                    : source.grid.tensor != nullptr ? read_fp8(source, stored)
                                                    : read_plain(source, stored);
  if (source.hadamard != 0) {
    const DenseOutput to{room_in(rotated_, tile.rows * tile.cols * 4), ScalarType::f32, tile.rows,
                         tile.cols, tile.cols};
    convert(tile, to, source.hadamard);  // the rotation is its own inverse
    tile = as_input(to);
  }

  const Index pitch = round_up(window.cols, block_size);
  if (!transposes && window.cols == pitch) return tile;
  const Index size = size_of(tile.type);
  std::uint8_t* const to = room_in(arranged_, window.rows * pitch * size);
  if (window.cols != pitch) std::memset(to, 0, window.rows * pitch * size);
  (size == 2 ? arrange<std::uint16_t> : arrange<std::uint32_t>)(tile, transposes, pitch, to);
  return {to, tile.type, window.rows, window.cols, pitch};
}

DenseInput TileReader::read_plain(const Source& source, const Window& window) {
  const ScalarType type = files::scalar_type_of(source.tensor->dtype);
  void* const values = room_in(values_, window.rows * window.cols * size_of(type));
  input_.file_of(*source.tensor).read(runs_of(source, window, size_of(type)), values);
  return {values, type, window.rows, window.cols, window.cols};
}

void TileReader::read_grid_row(const Source& source, Index group, Index row, Index first,
                               Index count) {
  const auto& [tensor, block_rows, block_cols, has_groups] = source.grid;
  const Index grid_row = (has_groups ? group * ceil_div(source.rows, block_rows) : 0) + row;
  const Index size = files::bits_of(tensor->dtype) / 8;
  std::uint8_t* const stored = room_in(scales_, count * size);
  input_.file_of(*tensor).read(
      tensor->offset + (grid_row * ceil_div(source.cols, block_cols) + first) * size, count * size,
      stored);
  factors_.resize(count);
  for (Index i = 0; i < count; ++i) {
    constexpr std::uint32_t one = 2;  // in E2M1
    factors_[i] = size == 1 ? decode_element<float, Format::mxfp4>(one, stored[i])
                            : load_value<float>(
                                  DenseInput{stored, files::scalar_type_of(tensor->dtype)}, 0, i);
  }
}

DenseInput TileReader::read_fp8(const Source& source, const Window& window) {
  static constexpr Fp8Table e4m3 = table_of(Format::mxfp8);
  static constexpr Fp8Table e5m2 = table_of(Format::mxfp8_e5m2);
  const Fp8Table& table = source.tensor->dtype == "F8_E4M3" ? e4m3 : e5m2;
  const Index count = window.rows * window.cols;
  std::uint8_t* const codes = room_in(codes_, count);
  auto* const values = reinterpret_cast<float*>(room_in(values_, count * 4));
  input_.file_of(*source.tensor).read(runs_of(source, window, 1), codes);

  const Index block_rows = source.grid.block_rows;
  const Index block_cols = source.grid.block_cols;
  const Index first = window.col / block_cols;
  const Index blocks = ceil_div(window.col + window.cols, block_cols) - first;
  for (Index i = 0, at = 0; i < window.rows; ++i) {
    if (i == 0 || (window.row + i) % block_rows == 0) {
      read_grid_row(source, window.group, (window.row + i) / block_rows, first, blocks);
    }
    for (Index block = 0; block < blocks; ++block) {
      const float factor = factors_[block];
      const Index end =
          i * window.cols + smaller((first + block + 1) * block_cols - window.col, window.cols);
#pragma GCC unroll 8
      for (; at < end; ++at) values[at] = table[codes[at]] * factor;
    }
  }
  return {values, ScalarType::f32, window.rows, window.cols, window.cols};
}

DenseInput TileReader::read_mx(const Source& source, const Window& window) {
  const Format format = source.pair->format;
  const Index blocks = blocks_in(window.cols);
  const Index count = window.rows * blocks;
  std::uint8_t* const elements = room_in(codes_, count * bytes_per_block(format));
  std::uint8_t* const scales = room_in(scales_, count);
  files::read_blocks(
      input_, *source.pair,
      {window.group * source.rows + window.row, window.rows, window.col / block_size, blocks},
      elements, scales);
  auto* const values = reinterpret_cast<float*>(room_in(values_, count * block_size * 4));
  decode(format, elements, scales, count, values);
  return {values, ScalarType::f32, window.rows, window.cols, blocks * block_size};
}

}  // namespace MXKernels::detail::mxk
