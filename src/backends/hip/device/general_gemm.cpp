// The general kernels, and the kernel that adds their partial sums if those are doubles.
#include "backends/hip/entry_points.hpp"
#include "general_product.hpp"
#include "preload.hpp"

namespace MXKernels::detail::hip {

// NOLINTBEGIN(misc-use-internal-linkage): profilers and the simulator find kernels by name

// The grid is that of tile_gemm. A workgroup has one wave on each SIMD.
template <int Number>
__attribute__((amdgpu_waves_per_eu(general_variants[Number].occupancy))) MXKERNELS_KERNEL(
    general_threads) void general_gemm(u32x2 w0, u32x2 w1, u32x2 w2, u32x2 w3, u32x2 w4, u32x2 w5,
                                       u32x2 w6, NotPreloaded<GemmArguments> /*rest*/) {
  if constexpr (target_is_supported) {
    constexpr GeneralVariant variant = std::get<Number>(general_variants);
    const auto head = preloaded<GemmHead>({w0, w1, w2, w3, w4, w5, w6});
    const auto& arguments = kernel_arguments<GemmArguments>();
    const int first_block = workgroup_z() * head.slice_blocks;
    const TileWork work{
        .rows = RowTiles<variant.rows, 1>::at(shape_of(head, arguments), workgroup_y()),
        .first_col = static_cast<u32>(workgroup_x() * general_cols),
        .first_block = first_block,
        .end_block = smaller(first_block + head.slice_blocks, head.blocks())};
    GeneralProduct<variant>(head, arguments, work).run(workgroup_z() * head.m);
  }
}

// Like sum_partials, with the lanes as the double MFMA leaves them.
MXKERNELS_KERNEL(wave_size)
void sum_double_partials(u32x2 w0, u32x2 w1, u32x2 w2, u32x2 w3, u32x2 w4, u32x2 w5, u32x2 w6,
                         NotPreloaded<SumArguments> /*rest*/) {
  const auto head = preloaded<SumHead>({w0, w1, w2, w3, w4, w5, w6});
  if constexpr (target_is_supported) {
    const TileRows rows = RowTiles<fragment_rows, 1>::at(
        {head.m, head.n, head.has_groups != 0, kernel_arguments<SumArguments>().groups},
        workgroup_y());
    const int first_col = workgroup_x() * fragment_rows;
    const int row = lane() % 16;
    const Buffer partials(head.partials);
    const int count = used_from_here(head.slices);
    u32x2 slices[4][max_slices];
    unrolled<4 * max_slices>([&](auto load) {
      constexpr int slice = load / 4;
      const int col = first_col + double_col(load % 4);
      const u32 offset = Buffer::if_below(
          row, rows.count,
          Buffer::if_below(col, head.n, (rows.first + row) * head.pitch + col * 8));
      slices[load % 4][slice] =
          partials.load_b64(Buffer::if_below(slice, count, offset), slice * (head.m * head.pitch));
    });
    sched_barrier();
    f64x4 total[1] = {};
    unrolled<4 * max_slices>(
        [&](auto i) { total[0][i % 4] += bit_cast<double>(slices[i % 4][i / 4]); });
    store_doubles(rows, first_col, head.n - first_col, total);
  }
}

// NOLINTEND(misc-use-internal-linkage)

const void* general_gemm_entry(int variant) {
  return []<int... Number>(int wanted, std::integer_sequence<int, Number...>) {
    const std::array entries{&general_gemm<Number>...};
    return reinterpret_cast<const void*>(entries.at(wanted));
  }(variant, std::make_integer_sequence<int, general_variants.size()>{});
}

const void* sum_double_partials_entry() {
  return reinterpret_cast<const void*>(&sum_double_partials);
}

}  // namespace MXKernels::detail::hip
