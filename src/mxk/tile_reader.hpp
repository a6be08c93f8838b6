// Reads the values of a source, a tile at a time.
#pragma once

#include <cstdint>
#include <vector>

#include "MXKernels/format/dense.hpp"
#include "source.hpp"

namespace MXKernels::detail::mxk {

// Part of one group.
struct Window {
  Index group;
  Index row;
  Index rows;
  Index col;
  Index cols;
};

// Each thread has its own.
class TileReader {
 public:
  explicit TileReader(const files::Catalog& input) : input_(input) {}

  // A window of the source, or of its transpose, with each row padded by zeros to whole blocks. It
  // lasts until the next call. Along a stored row, the window starts at a multiple of 128.
  DenseInput read(const Source& source, bool transposes, const Window& window);

 private:
  DenseInput read_plain(const Source& source, const Window& window);
  DenseInput read_fp8(const Source& source, const Window& window);
  DenseInput read_mx(const Source& source, const Window& window);
  void read_grid_row(const Source& source, Index group, Index row, Index first, Index count);

  const files::Catalog& input_;
  std::vector<std::uint8_t> codes_;
  std::vector<std::uint8_t> scales_;
  std::vector<float> factors_;
  std::vector<std::uint8_t> values_;
  std::vector<std::uint8_t> rotated_;
  std::vector<std::uint8_t> arranged_;
};

// The buffer's data, once it holds at least so many bytes. They are aligned for any real type.
std::uint8_t* room_in(std::vector<std::uint8_t>& buffer, Index bytes);

}  // namespace MXKernels::detail::mxk
