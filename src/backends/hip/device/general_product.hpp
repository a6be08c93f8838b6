// One workgroup's tile of C, for a weight-only A of any type and strides, and a B of any format
// that may be transposed. It mirrors the tile kernel, since here it is B that has to change shape:
//
//                      +---------------------+
//                      | B, LDS: 128 columns |    expanded once, a block by each thread
//     +------------+   +---------------------+
//     | A,         |   | wave 0              |
//     | registers: |   | wave 1              |    or side by side, for a tile of 16 rows
//     | 64 of K    |   | wave 2              |
//     |            |   | wave 3              |
//     +------------+   +---------------------+
//
// The next chunk's loads are in flight while one is multiplied, and the compute unit's other
// workgroups hide the rest of their trip.
//
//     bfloat16          one bfloat16 MFMA
//     float16, float    two or three, on the parts from split.hpp; or, in a chunk where those would
//                       not be exact, the float MFMA
//     double            the double MFMA
#pragma once

#include "double_store.hpp"
#include "general_operands.hpp"
#include "split.hpp"
#include "store.hpp"

namespace MXKernels::detail::hip {

template <GeneralVariant Variant>
class GeneralProduct {
  static constexpr ScalarType type = Variant.a_type;
  static constexpr int size = size_of(type);
  static constexpr bool is_double = type == ScalarType::f64;
  static constexpr int row_tiles = Variant.wave_row_tiles();
  static constexpr int col_tiles = Variant.wave_col_tiles();

  // The store step takes a strip of tiles side by side.
  static constexpr int strip_tiles = is_double ? col_tiles : smaller(col_tiles, 4);
  static constexpr int row_strips = col_tiles / strip_tiles;

  using Octets = Octet<size>[chunk_slices][row_tiles];
  using Quad = std::conditional_t<is_double, f64x4, f32x4>;

 public:
  MXKERNELS_DEVICE GeneralProduct(const GemmHead& head, const GemmArguments& arguments,
                                  const TileWork& work)
      : head_(head),
        format_(arguments.code_format),
        work_(work),
        rows_(rows_of_wave(head, work.rows)),
        wave_col_(wave() % Variant.waves_n() * col_tiles * fragment_rows),
        end_k_(smaller(head.k, work.end_block * block_size)),
        a_step_(arguments.a_step),
        b_(head.b()) {}

  // With split K, `rows_before` are those of the earlier slices' partial sums.
  MXKERNELS_DEVICE void run(u32 rows_before) {
    MXKERNELS_SHARED ChunkOfB b;
    // A branch round the loads would make the compiler wait for them, so each way has its loop.
    // With an else, here or round MFMAs, it would keep a second set of accumulators.
    const u32 is_strided = head_.flags & GemmHead::strided_a;
    if (is_strided != 0) accumulate<true>(b);
    if (readfirstlane(is_strided) == 0) accumulate<false>(b);
    if (rows_.count <= 0) s_endpgm();
    store(rows_.moved_down(rows_before));
  }

 private:
  MXKERNELS_DEVICE static TileRows rows_of_wave(const GemmHead& head, TileRows rows) {
    const u32 above = wave() / Variant.waves_n() * row_tiles * fragment_rows;
    rows.first += above;
    rows.count -= static_cast<int>(above);
    rows.first_of_b = rows.group * head.n;
    return rows;
  }

  template <class Body>
  MXKERNELS_DEVICE static void for_each_fragment(const Body& body) {
    unrolled<chunk_slices * row_tiles>([&](auto i) { body(i / row_tiles, i % row_tiles); });
  }

  MXKERNELS_DEVICE bool is_transposed() const { return head_.has(GemmHead::transposed_b); }

  template <bool IsStrided>
  MXKERNELS_DEVICE void accumulate(ChunkOfB& b) {
    using Panel = OctetPanel<size, row_tiles, IsStrided>;
    const Panel panel(head_, a_step_, rows_, end_k_);
    const u32x4* const weights = b.octet_of(wave_col_ + mfma_place().row);
    AnyBlock next_b;
    typename Panel::Loaded next_a[chunk_slices][row_tiles];
    const auto load = [&](int k) MXKERNELS_INLINE_LAMBDA {
      next_b = load_b(k);
      panel.load(next_a, k);
    };

    int k = work_.first_block * block_size;
    load(k);
    do {
      const DenseBlock<bfloat16> block = AnyExpander(next_b, format_)();
      Octets a;
      for_each_fragment(
          [&](int slice, int row) { a[slice][row] = Panel::octet(next_a[slice][row]); });
      k += chunk_k;
      sched_barrier();
      load(k);
      sync_workgroup();
      is_transposed() ? b.put_transposed(block) : b.put(block);
      sync_workgroup();
      if (rows_.count > 0) multiply(a, weights);
    } while (k < end_k_);
    s_waitcnt_vmcnt0();
  }

  MXKERNELS_DEVICE AnyBlock load_b(int k) const {
    // A group may start on any row of B, and a panel only on a tile of scales.
    const bool turns = is_transposed();
    const u32 group_row = work_.rows.group * (turns ? head_.k : head_.n);
    const int skipped = static_cast<int>(group_row % scale_tile_rows);
    const int first_col = static_cast<int>(work_.first_col);
    const int first_row = turns ? k : first_col;
    Place place = ChunkOfB::place(turns);
    place.row += skipped;
    const AnyPanel panel(b_, format_.bits, group_row - skipped + first_row,
                         (turns ? end_k_ : head_.n) - first_row + skipped,
                         ((turns ? head_.n : end_k_) + 31U) / block_size, place);
    return panel.load_from(0, static_cast<u32>(turns ? first_col : k) / block_size);
  }

  MXKERNELS_DEVICE Quad& accumulator(int row, int col) {
    return accumulators_.at[row * row_strips + col / strip_tiles][col % strip_tiles];
  }

  MXKERNELS_DEVICE void multiply(const Octets& a, const u32x4* b) {
    if constexpr (type == ScalarType::bf16) {
      multiply_parts<1>(
          b, [&](int slice, int row, u32x4(&parts)[1]) { parts[0] = a[slice][row].pieces[0]; });
    } else if constexpr (is_double) {
      multiply_whole<double>(b, [&](int slice, int row) {
        return bit_cast<VectorOf<double, octet_size>>(a[slice][row]);
      });
    } else {
      constexpr bool is_float = type == ScalarType::f32;
      f32x8 values[chunk_slices][row_tiles];
      SplitCheck check;
      for_each_fragment([&](int slice, int row) {
        using Elements = VectorOf<std::conditional_t<is_float, float, _Float16>, octet_size>;
        values[slice][row] = __builtin_convertvector(bit_cast<Elements>(a[slice][row]), f32x8);
        check.add<is_float>(values[slice][row]);
      });
      // An Inf in B would make NaN of a part that is zero.
      const u32 splits = format_.format != Format::mxfp8_e5m2 && check.holds() ? 1 : 0;
      if (readfirstlane(splits) == 0) [[unlikely]] {
        multiply_whole<float>(b, [&](int slice, int row) { return values[slice][row]; });
      }
      if (splits != 0) {
        multiply_parts<is_float ? 3 : 2>(
            b, [&](int slice, int row, auto& parts) { split(values[slice][row], parts); });
      }
    }
  }

  // Calls body(slice, col, octet), with the reads from LDS some way ahead.
  template <class Body>
  MXKERNELS_DEVICE static void for_each_octet_of_b(const u32x4* b, const Body& body) {
    constexpr int count = chunk_slices * col_tiles;
    constexpr int read_ahead = 3;
    u32x4 octets[count];
    unrolled<count, -read_ahead>([&](auto i) {
      constexpr int read = i + read_ahead;
      if constexpr (read < count)
        octets[read] = ChunkOfB::read(b, read % col_tiles, read / col_tiles);
      sched_barrier();
      if constexpr (i >= 0) body(i / col_tiles, i % col_tiles, octets[i]);
      sched_barrier();
    });
  }

  template <int Parts, class Split>
  MXKERNELS_DEVICE void multiply_parts(const u32x4* b, const Split& split_a) {
    u32x4 parts[row_tiles][Parts];
    for_each_octet_of_b(b, [&](int slice, int col, u32x4 weights) {
      if (col == 0) unrolled<row_tiles>([&](auto row) { split_a(slice, row, parts[row]); });
#pragma unroll
      for (int i = 0; i < Parts * row_tiles; ++i) {
        Quad& sum = accumulator(i % row_tiles, col);
        sum = mfma_bf16(weights, parts[i % row_tiles][i / row_tiles], sum);
      }
    });
  }

  template <class Real, class Values>
  MXKERNELS_DEVICE void multiply_whole(const u32x4* b, const Values& a) {
    for_each_octet_of_b(b, [&](int slice, int col, u32x4 weights) {
#pragma unroll
      for (int i = 0; i < octet_size * row_tiles; ++i) {
        const int j = i / row_tiles;
        Quad& sum = accumulator(i % row_tiles, col);
        sum = mfma_real(Real{bf16_pair(weights[j / 2])[j % 2]}, a(slice, i % row_tiles)[j], sum);
      }
    });
  }

  MXKERNELS_DEVICE void store(const TileRows& rows) const {
    const u32 first_col = work_.first_col + wave_col_;
    const int cols = head_.n - static_cast<int>(first_col);
    if constexpr (is_double) {
      static_assert(row_tiles == 1);
      store_doubles(rows, first_col, cols, accumulators_.at[0]);
    } else {
      // A Store loads the bias of one strip.
      static_assert(row_strips <= 2);
      constexpr int strip_cols = strip_tiles * fragment_rows;
      Store stores[] = {{rows, first_col, cols}, {rows, first_col + strip_cols, cols - strip_cols}};
      Accumulators<row_strips, strip_tiles> biases;
      unrolled<row_strips>([&](auto i) { stores[i].load_bias(); });
      unrolled<row_strips>([&](auto i) {
        stores[i].gather_bias(biases.at[i]);
        stores[i].widen_f16_bias(biases.at[i]);
      });
#pragma nounroll
      for (u32 i = 0; i < row_tiles * row_strips; ++i) {
        f32x4 values[strip_tiles];
        f32x4 bias[strip_tiles];
        accumulators_.pick(i, values);
        biases.pick(i % row_strips, bias);
        stores[0].put_row({.row = i / row_strips, .col = i % row_strips * strip_tiles}, values,
                          bias);
      }
    }
  }

  GemmHead head_;
  CodeFormat format_;
  TileWork work_;
  TileRows rows_;
  u32 wave_col_;  // from the tile's first
  int end_k_;
  u32 a_step_;
  PackedMatrix b_;
  Accumulators<row_tiles * row_strips, strip_tiles, Quad> accumulators_;
};

}  // namespace MXKernels::detail::hip
