// Kernels that write a quantised matrix, row-major or in aiter's layouts. A workgroup takes 32 rows
// by 8 blocks, and each of its waves one fragment, a block a lane:
//
//                step 0   step 1
//     rows  0-15 | wave 0 | wave 1 |
//     rows 16-31 | wave 2 | wave 3 |
#include "MXKernels/format/codec.hpp"
#include "backends/hip/entry_points.hpp"
#include "lds_tiles.hpp"
#include "placement.hpp"

namespace MXKernels::detail::hip {
namespace {

[[maybe_unused]] MXKERNELS_DEVICE u32 first_row() {
  return workgroup_x() * convert_rows + wave() / 2 * fragment_rows;
}
[[maybe_unused]] MXKERNELS_DEVICE u32 step() { return 2 * workgroup_y() + wave() % 2; }

// The order of lanes in which the target's elements are contiguous.
[[maybe_unused]] MXKERNELS_DEVICE Place place_in(const PackedMatrix& to) {
  return to.element_strides.block == block_bytes ? row_major_place() : mfma_place();
}

[[maybe_unused]] MXKERNELS_DEVICE int rows_left(const ConvertArguments& arguments) {
  return arguments.rows - static_cast<int>(first_row());
}

[[maybe_unused]] MXKERNELS_DEVICE PackedPanel panel(const PackedMatrix& matrix,
                                                    const ConvertArguments& arguments,
                                                    Place place) {
  return {matrix, first_row(), rows_left(arguments), arguments.blocks, place};
}

[[maybe_unused]] MXKERNELS_DEVICE void write(const ConvertArguments& arguments, Place place,
                                             const PackedFragment& fragment) {
  const PackedPanel to = panel(arguments.to, arguments, place);
  to.store_codes(0, step(), fragment.codes);
  to.store_scale(0, step(), fragment.scale);
}

// `values` are the bits of a block of bfloat16, float or double.
template <class Bits>
MXKERNELS_DEVICE PackedFragment quantize_alone(const Bits (&values)[block_size], ScaleRule rule) {
  if constexpr (sizeof(Bits) == 8) {
    const Block block = encode_block<double>(values, rule);
    return {.codes = bit_cast<u32x4>(block.codes), .scale = block.scale};
  } else {
    u32x4 pieces[4];
    unrolled<block_size / 2>([&](auto i) {
      const u32 first = values[2 * i];
      const u32 second = values[2 * i + 1];
      pieces[i / 4][i % 4] =
          sizeof(Bits) == 2 ? first | second << 16 : narrow_for_encoding(first, second);
    });
    u32 amax = 0;
    for (const u32x4 piece : pieces) amax = larger(amax, max_magnitude(piece));
    const u32 scale = scale_of(amax, scale_bump(rule, 0x80U));
    u32x4 codes;
    unrolled<4>([&](auto i) { codes[i()] = encode_exactly(pieces[i], scale); });
    return {.codes = codes, .scale = static_cast<std::uint8_t>(scale)};
  }
}

template <int Bytes>
using Unsigned = std::conditional_t<Bytes == 2, std::uint16_t,
                                    std::conditional_t<Bytes == 4, u32, std::uint64_t>>;

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): profilers and the simulator find kernels by name

// Contiguous rows, by 16-byte loads. LDS gathers each block's four pieces into one lane.
template <int ElementBytes>
MXKERNELS_KERNEL(convert_threads)
void quantize_rows(const ConvertArguments arguments) {
  if constexpr (target_is_supported) {
    MXKERNELS_SHARED PackedLdsTile<1> lds_tiles[convert_threads / wave_size];
    PackedLdsTile<1>& lds_tile = lds_tiles[wave()];
    const DensePanel<Unsigned<ElementBytes>> from(arguments.contiguous, first_row(),
                                                  rows_left(arguments));
    put_quantized<Encoding::exact>(lds_tile, 0, from.load(0, step()), arguments.scale_bump);
    sync_wave();
    const Place place = place_in(arguments.to);
    write(arguments, place,
          {.codes = lds_tile.codes(0, place),
           .scale = static_cast<std::uint8_t>(lds_tile.scale_word(0, place))});
  }
}

// Any strides. Neighbouring lanes take neighbouring rows, which suits LayoutLeft.
template <int ElementBytes>
MXKERNELS_KERNEL(convert_threads)
void quantize_strided(const ConvertArguments arguments) {
  if constexpr (target_is_supported) {
    using Bits = Unsigned<ElementBytes>;
    const DenseInput& from = arguments.strided;
    const Place place = mfma_place();
    const u32 row = first_row() + place.row;
    const int first_col = (static_cast<int>(step()) * step_blocks + place.block) * block_size;
    const int length = static_cast<int>(from.cols) - first_col;
    if (row >= from.rows || length <= 0) return;

    // A short block reads its last element again, so that no load hides behind a branch.
    const Bits* next = static_cast<const Bits*>(from.data) + from.offset(row, first_col);
    Bits values[block_size];
    unrolled<block_size>([&](auto j) {
      values[j] = *next;
      next += j + 1 < length ? from.col_stride : 0;
    });
    sched_barrier();
    unrolled<block_size>([&](auto j) { values[j] = j < length ? values[j] : 0; });
    write(arguments, place, quantize_alone(values, arguments.rule));
  }
}

MXKERNELS_KERNEL(convert_threads) void repack(const ConvertArguments arguments) {
  if constexpr (target_is_supported) {
    const Place place = place_in(arguments.to);
    const PackedPanel from = panel(arguments.packed, arguments, place);
    if (arguments.has_elements) {
      write(arguments, place, from.load(0, step()));
    } else {
      panel(arguments.to, arguments, place).store_scale(0, step(), from.load_scale(0, step()));
    }
  }
}

// NOLINTEND(misc-use-internal-linkage)

const void* quantize_rows_entry(int element_bytes) {
  return reinterpret_cast<const void*>(element_bytes == 2 ? &quantize_rows<2> : &quantize_rows<4>);
}

const void* quantize_strided_entry(int element_bytes) {
  if (element_bytes == 8) return reinterpret_cast<const void*>(&quantize_strided<8>);
  return reinterpret_cast<const void*>(element_bytes == 2 ? &quantize_strided<2>
                                                          : &quantize_strided<4>);
}

const void* repack_entry() { return reinterpret_cast<const void*>(&repack); }

}  // namespace MXKernels::detail::hip
