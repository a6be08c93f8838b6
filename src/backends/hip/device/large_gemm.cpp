// The large kernel: the order in which workgroups take the tiles of C.
#include "backends/hip/entry_points.hpp"
#include "large_product.hpp"
#include "preload.hpp"

namespace MXKernels::detail::hip {
namespace {

struct Tile {
  u32 row;
  u32 col;
};

// Workgroups go round the chiplets in turn. Each chiplet gets a run of tiles, which goes down bands
// of four tile rows, so that the 32 that it runs at once share 4 panels of A and 8 of B in its L2:
//
//     0  4  8 ...
//     1  5  9
//     2  6 10
//     3  7 11        and then the next band
[[maybe_unused]] MXKERNELS_DEVICE Tile tile_of(u32 workgroup, u32 rows, u32 cols) {
  constexpr u32 chiplets = 8;
  constexpr u32 band_rows = 4;
  const u32 tiles = rows * cols;
  const u32 chiplet = workgroup % chiplets;
  const u32 number =
      chiplet * (tiles / chiplets) + smaller(chiplet, tiles % chiplets) + workgroup / chiplets;
  const u32 first_row = number / (band_rows * cols) * band_rows;
  const u32 height = smaller(band_rows, rows - first_row);
  const u32 in_band = number - first_row * cols;
  return {.row = readfirstlane(first_row + in_band % height),
          .col = readfirstlane(in_band / height)};
}

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): profilers and the simulator find kernels by name

template <int Number>
MXKERNELS_KERNEL(large_variants[Number].shape.threads())
void large_gemm(u32x2 w0, u32x2 w1, u32x2 w2, u32x2 w3, u32x2 w4, u32x2 w5, u32x2 w6,
                NotPreloaded<GemmArguments> /*rest*/) {
  [[maybe_unused]] const auto head = preloaded<GemmHead>({w0, w1, w2, w3, w4, w5, w6});
#if defined(__gfx950__)
  constexpr TileShape tile_shape = std::get<Number>(large_variants).shape;
  using Rows = RowTiles<tile_shape.rows, large_row_alignment>;
  const auto& arguments = kernel_arguments<GemmArguments>();
  const ProductShape shape = shape_of(head, arguments);
  // The grid allows for the most tiles that groups can have. Only the real ones are shared out.
  const u32 rows = Rows::count(shape);
  const u32 cols = (shape.n + tile_shape.cols - 1U) / tile_shape.cols;
  if (static_cast<u32>(workgroup_x()) >= rows * cols) s_endpgm();
  const Tile tile = tile_of(workgroup_x(), rows, cols);
  LargeProduct<large_variants[Number]>(head, arguments, Rows::at(shape, tile.row),
                                       tile.col * tile_shape.cols)
      .run();
#endif
}

// NOLINTEND(misc-use-internal-linkage)

const void* large_gemm_entry(int variant) {
  return []<int... Number>(int wanted, std::integer_sequence<int, Number...>) {
    const std::array entries{&large_gemm<Number>...};
    return reinterpret_cast<const void*>(entries.at(wanted));
  }(variant, std::make_integer_sequence<int, large_variants.size()>{});
}

}  // namespace MXKernels::detail::hip
