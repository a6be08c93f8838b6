#include "packed_access.hpp"

#include <cstring>

namespace MXKernels::detail::x86 {
namespace {

template <class Byte>
RowCodes<Byte> words_in_panel(Byte* elements, Index row) {
  return codes_of(Plane<Byte>{.data = elements, .packing = Packing::x86}, row, 0);
}

void copy_words(RowCodes<const std::uint8_t> from, RowCodes<std::uint8_t> to, Index blocks) {
  for (Index block = 0; block < blocks; ++block) {
    for (int w = 0; w < block_words; ++w) {
      std::memcpy(to.first + block * to.block_step + w * to.part_step,
                  from.first + block * from.block_step + w * from.part_step, word_bytes);
    }
  }
}

// Calls visit(the place of a block in `blocks`, its scale).
template <class Byte, class Visit>
void for_each_scale(Plane<Byte> scales, Index row, Interval blocks, Visit visit) {
  with_layout(scales.packing, [=](auto layout) {
    Index block = blocks.begin;
    while (block < blocks.end) {
      Byte* first = scales.data + layout.scale_offset(scales.pitch, row, block);
      // Within a tile the offsets are constants.
      if (block % scale_tile_blocks == 0 && block + scale_tile_blocks <= blocks.end) {
        for (int i = 0; i < scale_tile_blocks; ++i) {
          visit(block - blocks.begin + i, first[layout.scale_offset(0, 0, i)]);
        }
        block += scale_tile_blocks;
      } else {
        visit(block++ - blocks.begin, *first);
      }
    }
  });
}

template <class Byte>
StridedBlocks<Byte> strided_blocks(const Plane<Byte>& elements, Index row, Index block) {
  const RowCodes<Byte> words = codes_of(elements, row, block);
  return {.data = words.first,
          .half_step = codes_of(elements, row + 16, block).first - words.first,
          .row_step = codes_of(elements, row + 1, block).first - words.first,
          .block_step = words.block_step};
}

const std::uint8_t* read_elements(const Plane<const std::uint8_t>& elements, const Patch& patch,
                                  std::uint8_t* buffer) {
  const auto [rows, blocks] = patch;
  if (elements.packing == Packing::x86) return codes_of(elements, rows.begin, blocks.begin).first;
  if (rows.size() == panel_width) {
    gather_elements(strided_blocks(elements, rows.begin, blocks.begin), blocks.size(), buffer);
    return buffer;
  }
  std::memset(buffer, 0, blocks.size() * panel_block_bytes);
  for (Index i = 0; i < rows.size(); ++i) {
    copy_words(codes_of(elements, rows.begin + i, blocks.begin), words_in_panel(buffer, i),
               blocks.size());
  }
  return buffer;
}

const std::uint8_t* read_scales(const Plane<const std::uint8_t>& scales, const Patch& patch,
                                std::uint8_t* buffer) {
  const auto [rows, blocks] = patch;
  if (scales.packing == Packing::x86) return &scale_at(scales, rows.begin, blocks.begin);
  if (scales.packing == Packing::aiter) {
    const Index skipped = blocks.begin % scale_tile_blocks;
    for (Index i = 0; i < skipped + blocks.size(); i += scale_tile_blocks) {
      gather_aiter_scales(&scale_at(scales, rows.begin, blocks.begin - skipped + i),
                          buffer + i * panel_width);
    }
    return buffer + skipped * panel_width;
  }
  for_each_piece(blocks, scale_tile_blocks, [&](Interval tile) {
    std::uint8_t* to = buffer + (tile.begin - blocks.begin) * panel_width;
    if (rows.size() == panel_width && tile.size() == scale_tile_blocks) {
      gather_row_major_scales(&scale_at(scales, rows.begin, tile.begin), scales.pitch, to);
      return;
    }
    for (Index i = 0; i < rows.size(); ++i) {
      for_each_scale(scales, rows.begin + i, tile,
                     [=](Index at, std::uint8_t scale) { to[at * panel_width + i] = scale; });
    }
  });
  return buffer;
}

void write_elements(const Plane<std::uint8_t>& elements, const Patch& patch,
                    const std::uint8_t* from) {
  const auto [rows, blocks] = patch;
  if (rows.size() < panel_width) {
    for (Index i = 0; i < rows.size(); ++i) {
      copy_words(words_in_panel(from, i), codes_of(elements, rows.begin + i, blocks.begin),
                 blocks.size());
    }
  } else if (elements.packing == Packing::x86) {
    std::memcpy(codes_of(elements, rows.begin, blocks.begin).first, from,
                blocks.size() * panel_block_bytes);
  } else {
    scatter_elements(from, blocks.size(), strided_blocks(elements, rows.begin, blocks.begin));
  }
}

void write_scales(const Plane<std::uint8_t>& scales, const Patch& patch, const std::uint8_t* from) {
  const auto [rows, blocks] = patch;
  if (rows.size() == panel_width && scales.packing == Packing::x86) {
    std::memcpy(&scale_at(scales, rows.begin, blocks.begin), from, blocks.size() * panel_width);
    return;
  }
  for (Index i = 0; i < rows.size(); ++i) {
    for_each_scale(scales, rows.begin + i, blocks,
                   [=](Index at, std::uint8_t& scale) { scale = from[at * panel_width + i]; });
  }
}

}  // namespace

void read_row_scales(const Plane<const std::uint8_t>& scales, Index row, Interval blocks,
                     std::uint8_t* to) {
  if (scales.packing == Packing::row_major) {
    std::memcpy(to, &scale_at(scales, row, blocks.begin), blocks.size());
    return;
  }
  for_each_scale(scales, row, blocks, [=](Index at, std::uint8_t scale) { to[at] = scale; });
}

void write_row_scales(const Plane<std::uint8_t>& scales, Index row, Interval blocks,
                      const std::uint8_t* from) {
  if (scales.packing == Packing::row_major) {
    std::memcpy(&scale_at(scales, row, blocks.begin), from, blocks.size());
    return;
  }
  for_each_scale(scales, row, blocks, [=](Index at, std::uint8_t& scale) { scale = from[at]; });
}

Panel PanelReader::read(const PackedInput& matrix, Index panel, Interval blocks) {
  const Patch patch{.rows = rows_of_panel(panel, matrix.rows), .blocks = blocks};
  const std::uint8_t* scales = read_scales(matrix.scales, patch, scales_);
  if (patch.rows.size() < panel_width) {
    // Padding is never stored, but its scales could make slow subnormals or raise exceptions.
    const auto rows = static_cast<std::uint8_t>(patch.rows.size());
    for (Index at = 0; at < blocks.size() * panel_width; at += panel_width) {
      std::uint8_t kept[panel_width];
      std::memcpy(kept, scales + at, panel_width);
      for (std::uint8_t i = 0; i < panel_width; ++i) kept[i] = i < rows ? kept[i] : 0;
      std::memcpy(scales_ + at, kept, panel_width);
    }
    scales = scales_;
  }
  return {.elements = read_elements(matrix.elements, patch, elements_), .scales = scales};
}

Prefetch prefetch_from(const PackedInput& matrix, Index panel, Index block) {
  constexpr Index half = panel_block_bytes / 2;
  const Index row = panel * panel_width;
  const Index pitch = matrix.elements.pitch;
  Prefetch next{.elements = codes_of(matrix.elements, row, block).first,
                .step = 2 * half,
                .gap = half,
                .scales = &scale_at(matrix.scales, row, block)};
  if (matrix.elements.packing == Packing::aiter) {  // a block of both tiles of 16 rows
    next.step = half;
    next.gap = 16 * pitch;
  } else if (matrix.elements.packing == Packing::row_major) {  // all the blocks of two rows
    static_assert(PanelReader::max_blocks * block_bytes == half);
    next.step = 2 * pitch;
    next.gap = pitch;
  }
  return next;
}

void write_panel(const PackedOutput& matrix, Index panel, Interval blocks, const Panel& from) {
  const Patch patch{.rows = rows_of_panel(panel, matrix.rows), .blocks = blocks};
  write_elements(matrix.elements, patch, from.elements);
  write_scales(matrix.scales, patch, from.scales);
}

}  // namespace MXKernels::detail::x86
