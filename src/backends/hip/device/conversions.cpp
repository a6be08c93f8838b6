// Kernels that read or write a quantised matrix, row-major or in aiter's layouts. A workgroup takes
// 32 rows by 8 blocks, and each of its waves one fragment, a block a lane:
//
//                step 0   step 1
//     rows  0-15 | wave 0 | wave 1 |
//     rows 16-31 | wave 2 | wave 3 |
#include <array>

#include "backends/hip/entry_points.hpp"
#include "float_block.hpp"
#include "lds_tiles.hpp"
#include "placement.hpp"

namespace MXKernels::detail::hip {
namespace {

// One wave's fragment.
class Conversion {
 public:
  MXKERNELS_DEVICE explicit Conversion(const ConvertArguments& arguments)
      : arguments_(arguments),
        first_row_(workgroup_x() * convert_rows + wave() / 2 * fragment_rows),
        step_(2 * workgroup_y() + wave() % 2),
        rows_(arguments.rows - static_cast<int>(first_row_)) {}

  // Neighbouring lanes read neighbouring bytes, and LDS gathers a block's four pieces into one
  // lane.
  template <class Element>
  MXKERNELS_DEVICE void quantize_rows_to_mxfp4() const {
    using LdsTile = PackedLdsTile<Format::mxfp4, 1>;
    MXKERNELS_SHARED LdsTile lds_tiles[convert_threads / wave_size];
    LdsTile& lds_tile = lds_tiles[wave()];
    const DenseFragment from = dense_panel<Element>().load(0, step_);
    unrolled<4>([&](auto i) {
      const u32 scale = piece_scale(from.pieces[i], arguments_.scale_bump, mxfp4_emax);
      lds_tile.put_piece(0, i, encode_exactly(from.pieces[i], scale), scale);
    });
    sync_wave();
    const Place place = contiguous_place(arguments_.to);
    write<Format::mxfp4>(place,
                         {.codes = lds_tile.codes(0, place),
                          .scale = static_cast<std::uint8_t>(lds_tile.scale_word(0, place))});
  }

  MXKERNELS_DEVICE void quantize_rows() const {
    FloatBlock block;
    if (arguments_.strided.type == ScalarType::f32) {
      block = bit_cast<FloatBlock>(dense_panel<float>().load_block(0, step_));
    } else {
      block = widened(dense_panel<std::uint16_t>().load_block(0, step_));
    }
    rotate<1>(block, arguments_.hadamard);
    quantize(row_major_place(), block);
  }

  // Neighbouring lanes take neighbouring rows, which suits LayoutLeft.
  MXKERNELS_DEVICE void quantize_strided() const {
    FloatBlock block;
    if (arguments_.strided.type == ScalarType::f32) {
      u32 values[block_size];
      load_strided(values);
      block = bit_cast<FloatBlock>(values);
    } else {
      std::uint16_t values[block_size];
      load_strided(values);
      block = widened(bit_cast<DenseBlock<std::uint16_t>>(values));
    }
    rotate<fragment_rows>(block, arguments_.hadamard);
    quantize(mfma_place(), block);
  }

  MXKERNELS_DEVICE void quantize_doubles_to_mxfp4() const {
    std::uint64_t values[block_size];
    load_strided(values);
    const Block block = encode_block<double>(values, arguments_.rule);
    write<Format::mxfp4>(mfma_place(),
                         {.codes = bit_cast<u32x4>(block.codes), .scale = block.scale});
  }

  MXKERNELS_DEVICE void dequantize_to_bf16_rows() const {
    FloatBlock block;
    with_format(arguments_.format, [&]<Format F>(FormatConstant<F>) MXKERNELS_INLINE_LAMBDA {
      const PackedFragment<F> from = panel<F>(arguments_.packed, row_major_place()).load(0, step_);
      CodeStream<element_format(F).bits> stream;
      unrolled<element_format(F).bits>([&](auto i) { stream.words[i] = from.codes[i()]; });
      unrolled<block_size>([&](auto j) {
        block.pairs[j / 2][j % 2] = decode_element<float, F>(stream.code(j), from.scale);
      });
    });
    DenseBlock<bfloat16> rounded;
    unrolled<block_pairs>([&](auto i) {
      rounded.pieces[i / 4][i % 4] = bit_cast<u32>(__builtin_convertvector(block.pairs[i], bf16x2));
    });
    dense_panel<bfloat16>().store_block(0, step_, rounded);
  }

  MXKERNELS_DEVICE void repack() const {
    const Place place = contiguous_place(arguments_.to);
    if (!arguments_.has_elements) {
      panel<Format::mxfp4>(arguments_.to, place)
          .store_scale(0, step_,
                       panel<Format::mxfp4>(arguments_.packed, place).load_scale(0, step_));
      return;
    }
    with_format(arguments_.format, [&]<Format F>(FormatConstant<F>) MXKERNELS_INLINE_LAMBDA {
      write<F>(place, panel<F>(arguments_.packed, place).load(0, step_));
    });
  }

 private:
  // The order of lanes in which a matrix's elements are contiguous.
  MXKERNELS_DEVICE static Place contiguous_place(const PackedMatrix& matrix) {
    return matrix.element_strides.piece == piece_bytes ? row_major_place() : mfma_place();
  }

  template <class Element>
  MXKERNELS_DEVICE DensePanel<Element> dense_panel() const {
    return {arguments_.contiguous, first_row_, rows_};
  }

  template <Format F>
  MXKERNELS_DEVICE PackedPanel<F> panel(const PackedMatrix& matrix, Place place) const {
    return {matrix, first_row_, rows_, arguments_.blocks, place};
  }

  template <Format F>
  MXKERNELS_DEVICE void write(Place place, const PackedFragment<F>& fragment) const {
    const PackedPanel<F> to = panel<F>(arguments_.to, place);
    to.store_codes(0, step_, fragment.codes);
    to.store_scale(0, step_, fragment.scale);
  }

  MXKERNELS_DEVICE FloatBlock widened(const DenseBlock<std::uint16_t>& from) const {
    if (arguments_.strided.type == ScalarType::bf16) return from_bf16(from.pieces);
    FloatBlock block;
#pragma unroll
    for (int i = 0; i < block_pairs; ++i) {
      using f16x2 = _Float16 __attribute__((ext_vector_type(2)));
      block.pairs[i] =
          __builtin_convertvector(bit_cast<f16x2>(u32{from.pieces[i / 4][i % 4]}), f32x2);
    }
    return block;
  }

  MXKERNELS_DEVICE void quantize(Place place, const FloatBlock& block) const {
    const u32 amax = max_magnitude(block);
    with_format(arguments_.format, [&]<Format F>(FormatConstant<F>) MXKERNELS_INLINE_LAMBDA {
      const std::uint8_t scale = scale_for<float>(amax, arguments_.rule, F);
      write<F>(place, {.codes = encode_exactly<F>(block, scale), .scale = scale});
    });
  }

  // The bits of the lane's block at mfma_place(), with zeros past the row's end. A lane reads the
  // last row or element again rather than pass it, so that no load hides behind a branch.
  template <class Bits>
  MXKERNELS_DEVICE void load_strided(Bits (&values)[block_size]) const {
    const DenseInput& from = arguments_.strided;
    const auto cols = static_cast<int>(from.cols);
    const u32 row = smaller<u32>(first_row_ + mfma_place().row, arguments_.rows - 1);
    const int first_col = (static_cast<int>(step_) * step_blocks + mfma_place().block) * block_size;
    const int length = cols - first_col;
    const Bits* next =
        static_cast<const Bits*>(from.data) + from.offset(row, smaller(first_col, cols - 1));
    unrolled<block_size>([&](auto j) {
      values[j] = *next;
      next += j + 1 < length ? from.col_stride : 0;
    });
    sched_barrier();
    unrolled<block_size>([&](auto j) { values[j] = j < length ? values[j] : 0; });
  }

  const ConvertArguments& arguments_;
  u32 first_row_;
  u32 step_;
  int rows_;  // from the first to the matrix's end
};

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): profilers and the simulator find kernels by name

// `Number` is a ConvertKernel.
template <int Number>
MXKERNELS_KERNEL(convert_threads)
void convert(const ConvertArguments arguments) {
  if constexpr (target_is_supported) {
    const Conversion conversion(arguments);
    switch (static_cast<ConvertKernel>(Number)) {
      case ConvertKernel::bf16_rows_to_mxfp4:
        return conversion.quantize_rows_to_mxfp4<bfloat16>();
      case ConvertKernel::f32_rows_to_mxfp4:
        return conversion.quantize_rows_to_mxfp4<float>();
      case ConvertKernel::doubles_to_mxfp4:
        return conversion.quantize_doubles_to_mxfp4();
      case ConvertKernel::quantize_rows:
        return conversion.quantize_rows();
      case ConvertKernel::quantize_strided:
        return conversion.quantize_strided();
      case ConvertKernel::dequantize_to_bf16_rows:
        return conversion.dequantize_to_bf16_rows();
      case ConvertKernel::repack:
        return conversion.repack();
    }
  }
}

// NOLINTEND(misc-use-internal-linkage)

const void* convert_entry(int kernel) {
  return []<int... Number>(int wanted, std::integer_sequence<int, Number...>) {
    const std::array entries{&convert<Number>...};
    return reinterpret_cast<const void*>(entries.at(wanted));
  }(kernel, std::make_integer_sequence<int, convert_kernels>{});
}

}  // namespace MXKernels::detail::hip
