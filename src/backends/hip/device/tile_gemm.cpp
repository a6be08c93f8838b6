// The tile kernels, and the kernel that adds their partial sums when K is split across workgroups.
#include "backends/hip/entry_points.hpp"
#include "tile_product.hpp"

namespace MXKernels::detail::hip {

// NOLINTBEGIN(misc-use-internal-linkage): profilers and the simulator find kernels by name

// The grid is column tiles by row tiles by parts of K. Workgroups go round the chiplets in turn, so
// with a multiple of eight column tiles all readers of a part of B share one L2 cache.
template <int Number>
MXKERNELS_KERNEL(tile_variants[Number].shape.threads())
void tile_gemm(const GemmArguments arguments) {
  constexpr TileVariant variant = tile_variants[Number];
  if constexpr (target_is_supported && is_built(variant, target_has_fp4)) {
    const int first_block = workgroup_z() * arguments.split_blocks;
    const TileWork work{
        .first_row = static_cast<u32>(workgroup_y() * variant.shape.rows),
        .first_col = static_cast<u32>(workgroup_x() * variant.shape.cols),
        .first_block = first_block,
        .end_block = smaller(first_block + arguments.split_blocks, arguments.blocks)};
    Output output = arguments.output;
    output.data += workgroup_z() * arguments.split_bytes;

    TileProduct<variant> product(arguments, work);
    product.multiply();
    product.store(output);
  }
}

// A wave adds one 16x16 tile, first part first. The boundary between the two launches is what
// carries the partial sums across the L2 caches.
MXKERNELS_KERNEL(wave_size) void sum_partials(const SumArguments arguments) {
  if constexpr (target_is_supported) {
    const int first_row = workgroup_y() * fragment_rows;
    const int first_col = workgroup_x() * fragment_rows;
    const int row = first_row + lane() % 16;
    const int col = first_col + lane() / 16 * 4;
    const Output& c = arguments.output;
    const u32 offset = Buffer::if_below(
        row, c.rows, Buffer::if_below(col, c.cols, row * arguments.pitch + col * 4));

    u32x4 parts[most_splits];
    unrolled<most_splits>([&](auto split) {
      parts[split] = Buffer(arguments.partials)
                         .load_16(Buffer::if_below(split, arguments.splits, offset),
                                  split * arguments.split_bytes);
    });
    keep_order();
    f32x4 total[] = {bit_cast<f32x4>(parts[0])};
    for (int split = 1; split < most_splits; ++split) total[0] += bit_cast<f32x4>(parts[split]);
    Store(arguments.output, first_row, first_col).put(0, total);
  }
}

// NOLINTEND(misc-use-internal-linkage)

const void* tile_gemm_entry(int variant) {
  return []<int... Number>(int wanted, std::integer_sequence<int, Number...>) {
    const std::array entries{&tile_gemm<Number>...};
    return reinterpret_cast<const void*>(entries.at(wanted));
  }(variant, std::make_integer_sequence<int, tile_variants.size()>{});
}

const void* sum_partials_entry() { return reinterpret_cast<const void*>(&sum_partials); }

}  // namespace MXKernels::detail::hip
