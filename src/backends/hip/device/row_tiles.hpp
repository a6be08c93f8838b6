// Which rows a workgroup takes. Row tiles are numbered group after group, and an empty group has
// none. Each wave finds its own from the offsets, so no launch or workspace is spent on a list:
//
//     lane          |      0      |      1      |  ...      four groups a lane, and
//     group         | 0  1  2  3  | 4  5  6  7  |           256 for each trip to memory
//     its tiles     | 2  0  1  0  | 0  3  0  1  |
//     running sum   |      3      |      7      |           tile 4 is the second of group 5
#pragma once

#include "wave.hpp"

namespace MXKernels::detail::hip {

// The product is m by n. `groups` is read only if there are any.
struct ProductShape {
  int m;
  int n;
  bool has_groups;
  const Groups& groups;
};

MXKERNELS_DEVICE ProductShape shape_of(const GemmHead& head, const GemmArguments& arguments) {
  return {.m = head.m,
          .n = head.n,
          .has_groups = head.has(GemmHead::has_groups),
          .groups = arguments.groups};
}

struct TileRows {
  u32 first;       // of A and C
  int count;       // from there to the end of the group, which may lie past the tile
  u32 skipped;     // at the tile's start: they belong to other groups, so are not stored
  u32 first_of_b;  // and of the bias; the compiler is shown that it starts a tile of scales
  u32 group;

  MXKERNELS_DEVICE TileRows moved_down(u32 rows) const {
    return {first + rows, count, skipped, first_of_b, group};
  }
};

// What a kernel's schedule gives a workgroup to do.
struct TileWork {
  TileRows rows;
  u32 first_col;
  int first_block;  // a multiple of the kernel's chunk
  int end_block;
};

// A tile's first row is a multiple of `Alignment`.
template <int Height, int Alignment>
class RowTiles {
  static constexpr int lane_groups = 4;
  static constexpr int batch_groups = lane_groups * wave_size;

 public:
  MXKERNELS_DEVICE static u32 count(const ProductShape& shape) {
    if (!shape.has_groups) return (shape.m + Height - 1U) / Height;
    u32 tiles = 0;
    for (int first = 0; first < group_count(shape); first += batch_groups) {
      tiles += RowTiles(shape, first).tiles();
    }
    return tiles;
  }

  // Ends the wave if the groups have no such tile.
  MXKERNELS_DEVICE static TileRows at(const ProductShape& shape, u32 number) {
    const u32 first = number * Height;
    TileRows rows{.first = first,
                  .count = shape.m - static_cast<int>(first),
                  .skipped = 0,
                  .first_of_b = 0,
                  .group = 0};
    if (shape.has_groups) [[unlikely]] {
      rows = search(shape, number);
    }
    return rows;
  }

 private:
  MXKERNELS_DEVICE static int group_count(const ProductShape& shape) {
    return static_cast<int>(shape.groups.count);
  }

  MXKERNELS_DEVICE static TileRows search(const ProductShape& shape, u32 number) {
    for (int first = 0;; first += batch_groups) {
      const RowTiles batch(shape, first);
      if (number < batch.tiles()) return batch.find(number, shape.n);
      if (first + batch_groups >= group_count(shape)) s_endpgm();
      number -= batch.tiles();
    }
  }

  MXKERNELS_DEVICE RowTiles(const ProductShape& shape, int first_group)
      : first_group_(first_group + lane_groups * lane()) {
    shape.groups.is_wide ? load_offsets<true>(shape) : load_offsets<false>(shape);
    for (int i = 0; i < lane_groups; ++i) in_lane_ += tiles_of(i);
    through_lane_ = running_sum(in_lane_);
  }

  // With the width a constant, no branch parts the loads. Groups past the last come out empty.
  template <bool IsWide>
  MXKERNELS_DEVICE void load_offsets(const ProductShape& shape) {
    Groups groups = shape.groups;
    groups.is_wide = IsWide;
    // ROCm 6.4 cannot tell that a pointer made of a kernel's words is to global memory.
    using GlobalPointer = const __attribute__((address_space(1))) void*;
    groups.offsets = (const void*)bit_cast<GlobalPointer>(groups.offsets);
    unrolled<lane_groups + 1>([&](auto i) {
      const u32 number = smaller(first_group_ + i(), group_count(shape));
      offsets_[i] = static_cast<u32>(groups.clamped_offset(number, shape.m));
    });
  }

  MXKERNELS_DEVICE u32 tiles_of(int i) const {
    const u32 rows = offsets_[i + 1] - offsets_[i] / Alignment * Alignment;
    return offsets_[i] < offsets_[i + 1] ? (rows + Height - 1) / Height : 0;
  }

  MXKERNELS_DEVICE u32 tiles() const { return readlane(through_lane_, wave_size - 1); }

  // Every lane walks its groups as if the tile were its own, and the one that is right answers.
  MXKERNELS_DEVICE TileRows find(u32 number, u32 n) const {
    u32 tile = number - (through_lane_ - in_lane_);
    u32 group = first_group_;
    u32 begin = offsets_[0];
    u32 end = offsets_[1];
    bool is_later = true;
    unrolled<lane_groups, 1>([&](auto i) {
      const u32 passed = tiles_of(i - 1);
      is_later &= tile >= passed;
      tile -= is_later ? passed : 0;
      group += is_later ? 1 : 0;
      begin = is_later ? end : begin;
      const u32 next_end = offsets_[i + 1];
      end = is_later ? next_end : end;
    });
    const int owner = first_lane_where(number < through_lane_);
    tile = readlane(tile, owner);
    begin = readlane(begin, owner);
    group = readlane(group, owner);
    const u32 first = begin / Alignment * Alignment + tile * Height;
    return {.first = first,
            .count = static_cast<int>(readlane(end, owner) - first),
            .skipped = tile == 0 ? begin % Alignment : 0,
            .first_of_b = group * n / scale_tile_rows * scale_tile_rows,
            .group = group};
  }

  int first_group_;
  u32 offsets_[lane_groups + 1];
  u32 in_lane_ = 0;       // tiles
  u32 through_lane_ = 0;  // with those of the lanes before
};

}  // namespace MXKernels::detail::hip
