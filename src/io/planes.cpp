// Row-major matrices on the host, and GGUF's blocks. Such a block is its scale, then 16 bytes, of
// which byte j holds element j in its low nibble and element j + 16 in its high one.
#include "MXKernels/format/block.hpp"
#include "MXKernels/io/calls.hpp"
#include "messages.hpp"

namespace MXKernels::detail::files {
namespace {

constexpr Index gguf_block_bytes = 1 + block_bytes;
constexpr int half = block_bytes / 2;

// Two bytes are a 2 x 2 matrix of nibbles. Its transpose leads from either order to the other.
void transpose(std::byte a, std::byte b, std::byte& lows, std::byte& highs) {
  lows = (a & std::byte{0x0F}) | (b << 4);
  highs = (a >> 4) | (b & std::byte{0xF0});
}

Index count_blocks(const char* call, Index rows, Index cols) {
  constexpr Index max_elements = Index{1} << 59;
  if (rows < 0 || cols < 0 || cols > max_elements || rows > max_elements / larger<Index>(cols, 1)) {
    refuse(call, {"no matrix has ", rows, " rows and ", cols, " cols"});
  }
  return rows * blocks_in(cols);
}

void require_gguf_blocks(const char* call, Format format, Index cols) {
  if (format != Format::mxfp4) {
    refuse(call, {"GGUF has blocks for mxfp4, but none for ", element_format(format).name,
                  "; use a safetensors file"});
  }
  if (cols % block_size != 0) {
    refuse(call, {"cols is ", cols, ", but GGUF holds only whole blocks of ", Index{block_size},
                  "; pad the rows with zeros"});
  }
}

}  // namespace

OwnedPlanes allocate_planes(const char* call, Format format, Index rows, Index cols) {
  const Index blocks = count_blocks(call, rows, cols);
  return {.format = format,
          .rows = rows,
          .cols = cols,
          .elements = Bytes(blocks * bytes_per_block(format)),
          .scales = Bytes(blocks)};
}

OwnedPlanes split_gguf_blocks(std::span<const std::byte> blocks, Format format, Index rows,
                              Index cols) {
  constexpr const char* call = "MXKernels::io::from_gguf";
  require_gguf_blocks(call, format, cols);
  const Index count = count_blocks(call, rows, cols);
  if (std::ssize(blocks) != count * gguf_block_bytes) {
    refuse(call, {"blocks has ", std::ssize(blocks), " bytes, but ", rows, " x ", cols,
                  " elements take ", count * gguf_block_bytes});
  }
  OwnedPlanes matrix = allocate_planes(call, format, rows, cols);
  for (Index i = 0; i < count; ++i) {
    const std::byte* from = &blocks[i * gguf_block_bytes];
    std::byte* to = &matrix.elements[i * block_bytes];
    matrix.scales[i] = *from++;
    for (int j = 0; j < half; ++j) transpose(from[2 * j], from[2 * j + 1], to[j], to[j + half]);
  }
  return matrix;
}

Bytes join_gguf_blocks(const OwnedPlanes& matrix) {
  require_gguf_blocks("MXKernels::io::to_gguf", matrix.format, matrix.cols);
  Bytes blocks(matrix.scales.size() * gguf_block_bytes);
  for (Index i = 0; i < std::ssize(matrix.scales); ++i) {
    const std::byte* from = &matrix.elements[i * block_bytes];
    std::byte* to = &blocks[i * gguf_block_bytes];
    *to++ = matrix.scales[i];
    for (int j = 0; j < half; ++j) transpose(from[j], from[j + half], to[2 * j], to[2 * j + 1]);
  }
  return blocks;
}

}  // namespace MXKernels::detail::files
