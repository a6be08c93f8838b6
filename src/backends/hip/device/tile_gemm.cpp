// The tile kernels, and the kernel that adds their partial sums when K is split across workgroups.
#include "backends/hip/entry_points.hpp"
#include "preload.hpp"
#include "tile_product.hpp"

namespace MXKernels::detail::hip {

// NOLINTBEGIN(misc-use-internal-linkage): profilers and the simulator find kernels by name

// The grid is column tiles by row tiles by split-K slices. Workgroups go round the chiplets in
// turn, so with a multiple of eight column tiles all readers of a part of B share one L2 cache.
// `Number` is from tile_kernel_number().
template <int Number>
MXKERNELS_KERNEL(tile_variants[Number / 2].shape.threads())
void tile_gemm(u32x2 w0, u32x2 w1, u32x2 w2, u32x2 w3, u32x2 w4, u32x2 w5, u32x2 w6,
               NotPreloaded<GemmArguments> /*rest*/) {
  constexpr TileVariant variant = std::get<Number / 2>(tile_variants);
  constexpr bool is_non_temporal = Number % 2 == 1;
  if constexpr (target_is_supported && is_built(variant, target_has_fp4) &&
                (!is_non_temporal || variant.offers_non_temporal())) {
    const auto head = preloaded<GemmHead>({w0, w1, w2, w3, w4, w5, w6});
    const auto& arguments = kernel_arguments<GemmArguments>();
    const int slice = variant.offers_split_k ? workgroup_z() : 0;
    const int first_block = slice * head.slice_blocks;
    const TileWork work{.rows = RowTiles<variant.shape.rows, variant.tiling().row_alignment>::at(
                            shape_of(head, arguments), workgroup_y()),
                        .first_col = static_cast<u32>(workgroup_x() * variant.shape.cols),
                        .first_block = first_block,
                        .end_block = variant.offers_split_k
                                         ? smaller(first_block + head.slice_blocks, head.blocks())
                                         : head.slice_blocks};
    TileProduct<variant, is_non_temporal ? Cache::non_temporal : Cache::normal>(head, arguments,
                                                                                work)
        .run(slice * head.m);
  }
}

// A wave adds one 16x16 tile, first slice first, with its lanes as an MFMA leaves them. The
// boundary between the two launches is what carries the partial sums across the L2 caches.
MXKERNELS_KERNEL(wave_size)
void sum_partials(u32x2 w0, u32x2 w1, u32x2 w2, u32x2 w3, u32x2 w4, u32x2 w5, u32x2 w6,
                  NotPreloaded<SumArguments> /*rest*/) {
  const auto head = preloaded<SumHead>({w0, w1, w2, w3, w4, w5, w6});
  if constexpr (target_is_supported) {
    const ProductShape shape{.m = head.m,
                             .n = head.n,
                             .has_groups = head.has_groups != 0,
                             .groups = kernel_arguments<SumArguments>().groups};
    const Buffer partials(head.partials);
    const TileRows rows = RowTiles<fragment_rows, 1>::at(shape, workgroup_y());
    const int first_col = workgroup_x() * fragment_rows;
    const int row = lane() % 16;
    const int col = first_col + lane() / 16 * 4;
    const u32 offset = Buffer::if_below(
        row, rows.count, Buffer::if_below(col, shape.n, (rows.first + row) * head.pitch + col * 4));

    // In a vector register, the count masks each load with one instruction fewer. It is at least 2.
    const int count = used_from_here(head.slices);
    u32x4 slices[max_slices];
    unrolled<max_slices>([&](auto slice) {
      slices[slice] =
          partials.load_b128(slice < 2 ? offset : Buffer::if_below(slice, count, offset),
                             slice * (shape.m * head.pitch));
    });
    sched_barrier();
    Store store(rows, first_col, shape.n - first_col);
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
  }(variant, std::make_integer_sequence<int, 2 * tile_variants.size()>{});
}

const void* sum_partials_entry() { return reinterpret_cast<const void*>(&sum_partials); }

}  // namespace MXKernels::detail::hip
