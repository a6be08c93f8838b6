// Reads a stored matrix's blocks, however they are stored, as those of a row-major Matrix.
#pragma once

#include <cstdint>

#include "pairs.hpp"

namespace MXKernels::detail::files {

// A tile of cuBLAS's layout of scales.
inline constexpr Index swizzle_rows = 128;
inline constexpr Index swizzle_blocks = 4;

// Part of a matrix. Rows count through all its groups.
struct BlockRange {
  Index first_row;
  Index rows;
  Index first_block;
  Index blocks;
};

// The outputs have no padding between their rows.
void read_blocks(const Catalog& catalog, const Pair& pair, const BlockRange& range,
                 std::uint8_t* elements, std::uint8_t* scales);

}  // namespace MXKernels::detail::files
