// The tile kernels, and the kernel that adds their partial sums when K is split across workgroups.
#include "backends/hip/entry_points.hpp"
#include "tile_product.hpp"

namespace MXKernels::detail::hip {

// NOLINTBEGIN(misc-use-internal-linkage): profilers and the simulator find kernels by name

// The grid is column tiles by row tiles by split-K slices. Workgroups go round the chiplets in
// turn, so with a multiple of eight column tiles all readers of a part of B share one L2 cache.
template <int Number>
MXKERNELS_KERNEL(tile_variants[Number].shape.threads())
void tile_gemm(const GemmArguments arguments) {
  constexpr TileVariant variant = tile_variants[Number];
  if constexpr (target_is_supported && is_built(variant, target_has_fp4)) {
    using Product = TileProduct<variant>;
    // All the arguments take one trip, ahead of the branch for groups.
    Store::prefetch(arguments.output);
    const auto a = loaded_by_here(Product::a_of(arguments));
    const PackedMatrix b = loaded_by_here(arguments.b);
    const ProductShape& shape = arguments.shape;
    const int n = loaded_by_here(shape.n);
    const int first_block = workgroup_z() * arguments.slice_blocks;
    const int end_block = smaller(first_block + arguments.slice_blocks, arguments.blocks);
    const TileWork work{.rows = RowTiles<variant.shape.rows, variant.tiling().row_alignment>::at(
                            shape, workgroup_y()),
                        .first_col = static_cast<u32>(workgroup_x() * variant.shape.cols),
                        .first_block = first_block,
                        .end_block = end_block};
    Product(a, b, n, work).run(workgroup_z() * shape.m);
  }
}

// A wave adds one 16x16 tile, first slice first, with its lanes as an MFMA leaves them. The
// boundary between the two launches is what carries the partial sums across the L2 caches.
MXKERNELS_KERNEL(wave_size) void sum_partials(const SumArguments arguments) {
  if constexpr (target_is_supported) {
    Store::prefetch(arguments.output);
    const ProductShape& shape = arguments.shape;
    const Buffer partials(loaded_by_here(arguments.partials));
    const TileRows rows = RowTiles<fragment_rows, 1>::at(shape, workgroup_y());
    const int first_col = workgroup_x() * fragment_rows;
    const int row = lane() % 16;
    const int col = first_col + lane() / 16 * 4;
    const u32 offset = Buffer::if_below(
        row, rows.count,
        Buffer::if_below(col, shape.n, (rows.first + row) * arguments.pitch + col * 4));

    u32x4 slices[max_slices];
    unrolled<max_slices>([&](auto slice) {
      slices[slice] = partials.load_b128(Buffer::if_below(slice, arguments.slices, offset),
                                         slice * (shape.m * arguments.pitch));
    });
    Store store(rows, first_col, shape.n - first_col);
    sched_barrier();
    store.load_bias();
    Accumulators<1, 1> total{{{bit_cast<f32x4>(slices[0])}}};
    for (int slice = 1; slice < max_slices; ++slice) {
      total.at[0][0] += bit_cast<f32x4>(slices[slice]);
    }
    store.put(total);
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
