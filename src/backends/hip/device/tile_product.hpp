// One workgroup's tile of C, for all but the largest problems.
//
// K is cut into chunks. A workgroup's waves form a grid: wave (k, n) takes the k-th steps of each
// chunk and the n-th columns. With two by two:
//
//             chunk 0                 chunk 1
//  A  |   LDS 0   |   LDS 1   |   LDS 0   |   LDS 1   |  quantised once, by the waves that use it
//  B  | wave 0, 0 | wave 1, 0 | wave 0, 0 | wave 1, 0 |  left columns  } straight into registers,
//     | wave 0, 1 | wave 1, 1 | wave 0, 1 | wave 1, 1 |  right columns } each byte once
//
// The loads of `depth` chunks are in flight at once, B's first, since B comes from further away. A
// K that fits them costs one trip to memory. At the end the waves that share columns add their
// accumulators through LDS, in a fixed order.
//
// In a step, lane l holds a quarter of row l%16 of each fragment of A and of B: see mfma.hpp.
#pragma once

#include "any_format.hpp"
#include "backends/hip/tile_shapes.hpp"
#include "float_block.hpp"
#include "lds_tiles.hpp"
#include "mfma.hpp"
#include "panels.hpp"
#include "store.hpp"

namespace MXKernels::detail::hip {

template <TileVariant Variant, Cache BPolicy>
class TileProduct {
  static constexpr TileShape shape = Variant.shape;
  static constexpr int row_tiles = shape.row_tiles();
  static constexpr int col_tiles = shape.wave_col_tiles();
  static constexpr int steps = shape.steps;
  static constexpr int depth = shape.depth;
  static constexpr int chunk_blocks = shape.chunk_blocks();
  static constexpr int chunk_steps = chunk_blocks / step_blocks;
  static constexpr int a_fragments = row_tiles * steps;  // of one LDS tile
  static constexpr int a_share = a_fragments / shape.waves_n;
  static constexpr Format a_format = Variant.a_format;
  static constexpr Format b_format = Variant.b_format;
  static constexpr bool is_a_packed = Variant.a == OperandKind::prequantized;
  static constexpr bool expands_a = is_a_packed && Variant.mfma == Mfma::bf16;
  static constexpr bool has_scale_words = Variant.scale_loads == ScaleLoads::words;

  static_assert(a_fragments % shape.waves_n == 0, "waves stage equal shares of their LDS tile");
  static_assert(depth >= 2, "one LDS tile is written while another is read");
  static_assert(!has_scale_words ||
                (Variant.mfma == Mfma::scaled && col_tiles % 2 == 0 && steps % 2 == 0));

  using LdsTile =
      std::conditional_t<Variant.mfma == Mfma::scaled, PackedLdsTile<a_format, a_fragments>,
                         Bf16LdsTile<a_fragments>>;
  using PackedAPanel = std::conditional_t<expands_a, AnyPanel, PackedPanel<a_format>>;
  using APanel = std::conditional_t<is_a_packed, PackedAPanel, DensePanel<bfloat16>>;
  using AFragment =
      std::conditional_t<is_a_packed,
                         std::conditional_t<expands_a, AnyBlock, PackedFragment<a_format>>,
                         std::conditional_t<Variant.rotates, DenseBlock<bfloat16>, DenseFragment>>;
  using BScales =
      std::conditional_t<has_scale_words, u32[ceil_div(steps, 2)][ceil_div(col_tiles, 2)],
                         std::uint8_t[steps][col_tiles]>;

  // What one wave loads of one chunk.
  struct Chunk {
    CodeWords<b_format> b[steps][col_tiles];
    BScales b_scales;
    AFragment a[a_share];
  };

 public:
  MXKERNELS_DEVICE TileProduct(const GemmHead& head, const GemmArguments& arguments,
                               const TileWork& work)
      : arguments_(arguments),
        work_(work),
        wave_k_(shape.waves_k == 1 ? 0 : wave() / shape.waves_n),
        wave_n_(wave() % shape.waves_n),
        first_col_(work.first_col + wave_n_ * col_tiles * fragment_rows),
        cols_(head.n - static_cast<int>(first_col_)),
        a_(a_panel(head, arguments, work)),
        b_(b_of(head), work.rows.first_of_b + first_col_, cols_, work.end_block, mfma_place()) {}

  // With split K, `rows_before` are those of the earlier slices' partial sums.
  MXKERNELS_DEVICE void run(u32 rows_before) {
    MXKERNELS_SHARED LdsTile lds_tiles[depth][shape.waves_k];
    u32 step = static_cast<u32>(work_.first_block) / step_blocks + wave_k_ * steps;
    int blocks_left = work_.end_block - work_.first_block;
    Chunk ring[depth];
    const auto consume = [&](int slot) __attribute__((always_inline)) {
      LdsTile& lds_tile = lds_tiles[slot][wave_k_];
      stage_a(ring[slot], lds_tile);
      shape.waves_n > 1 ? sync_workgroup() : sync_wave();
      accumulate(ring[slot], lds_tile, step + slot * chunk_steps);
    };

    unrolled<depth>([&](auto slot) { load(ring[slot], step + slot * chunk_steps); });
    // The arguments that were not preloaded travel with the first chunks.
    quantizer_ = arguments_.quantizer;
    if constexpr (expands_a) a_codes_ = loaded_by_here(arguments_.code_format);
    Store::prefetch(arguments_.output);
    if (Variant.a == OperandKind::quantized) loaded_by_here(quantizer_.scale_bump);
    // With a second way out of this loop, the compiler would wait for every load in each turn.
    for (; blocks_left > depth * chunk_blocks; blocks_left -= depth * chunk_blocks) {
      unrolled<depth>([&](auto slot) {
        consume(slot);
        // Or the new chunk would need registers of its own, and then a wait to be copied back.
        unrolled<row_tiles * col_tiles>(
            [&](auto i) { computed_by_here(accumulators_.at[i / col_tiles][i % col_tiles]); });
        load(ring[slot], step + (depth + slot) * chunk_steps);
      });
      step += depth * chunk_steps;
    }

    // What the store needs travels with the last chunks.
    Store store(work_.rows.moved_down(rows_before), first_col_, cols_);
    sched_barrier();
    if (loads_bias()) store.load_bias();
    unrolled<depth>([&](auto slot) {
      if (slot == 0 || blocks_left > slot * chunk_blocks) consume(slot);
    });
    s_waitcnt_vmcnt0();
    if constexpr (shape.waves_k == 1) {
      store.put(accumulators_);
    } else {
      reduce_and_put(store);
    }
  }

 private:
  MXKERNELS_DEVICE static APanel a_panel(const GemmHead& head, const GemmArguments& arguments,
                                         const TileWork& work) {
    const TileRows& rows = work.rows;
    if constexpr (expands_a) {
      return {arguments.packed_a(head), arguments.code_format.bits, rows.first, rows.count,
              work.end_block,           row_major_place()};
    } else if constexpr (is_a_packed) {
      return {arguments.packed_a(head), rows.first, rows.count, work.end_block, row_major_place()};
    } else {
      const int cols =
          Variant.offers_split_k ? smaller(head.k, work.end_block * block_size) : head.k;
      return {{.data = head.a, .pitch = head.a_pitch, .cols = cols}, rows.first, rows.count};
    }
  }

  // What the planner's choice implies of B's layout is made known to the compiler.
  MXKERNELS_DEVICE static PackedMatrix b_of(GemmHead head) {
    if (BPolicy == Cache::non_temporal) head.flags |= GemmHead::aiter_b_elements;
    if (has_scale_words) head.flags |= GemmHead::aiter_b_scales;
    return head.b();
  }

  // The last wave along K has the least to store.
  MXKERNELS_DEVICE bool loads_bias() const { return wave_k_ == shape.waves_k - 1; }

  // Fragment f of an LDS tile is row tile f % row_tiles of step f / row_tiles.
  MXKERNELS_DEVICE u32 staged_fragment(int i) const { return wave_n_ * a_share + i; }

  MXKERNELS_DEVICE void load(Chunk& chunk, u32 first_step) const {
    unrolled<steps * col_tiles>([&](auto i) {
      constexpr int step = i / col_tiles;
      constexpr int col = i % col_tiles;
      chunk.b[step][col] = b_.template load_operand<BPolicy>(col, first_step + step);
      if constexpr (!has_scale_words) {
        chunk.b_scales[step][col] = b_.load_scale(col, first_step + step);
      } else if constexpr (step % 2 == 0 && col % 2 == 0) {
        chunk.b_scales[step / 2][col / 2] = b_.load_scale_word(col / 2, (first_step + step) / 2);
      }
    });
    sched_barrier();
    unrolled<a_share>([&](auto i) {
      const u32 fragment = staged_fragment(i);
      if constexpr (Variant.rotates) {
        chunk.a[i] = a_.load_block(fragment % row_tiles, first_step + fragment / row_tiles);
      } else {
        chunk.a[i] = a_.load(fragment % row_tiles, first_step + fragment / row_tiles);
      }
    });
    sched_barrier();
  }

  MXKERNELS_DEVICE void stage_a(const Chunk& chunk, LdsTile& lds_tile) const {
    if constexpr (Variant.rotates) {
      unrolled<a_share>([&](auto i) { lds_tile.put(staged_fragment(i), quantized(chunk.a[i])); });
    } else if constexpr (Variant.a == OperandKind::quantized) {
      // Up to four rows need a quarter of the work. What LDS then holds for the other rows reaches
      // only accumulators that are never stored.
      quantize_pieces<0, 1>(chunk, lds_tile);
      if (row_tiles > 1 || a_.rows() > 4) quantize_pieces<1, 4>(chunk, lds_tile);
    } else if constexpr (expands_a) {
      unrolled<a_share>(
          [&](auto i) { lds_tile.put(staged_fragment(i), AnyExpander(chunk.a[i], a_codes_)()); });
    } else {
      unrolled<a_share>([&](auto i) { lds_tile.put(staged_fragment(i), chunk.a[i]); });
    }
  }

  // Pieces First to End - 1, which are four rows each.
  template <int First, int End>
  MXKERNELS_DEVICE void quantize_pieces(const Chunk& chunk, LdsTile& lds_tile) const {
    unrolled<a_share>([&](auto i) {
#pragma unroll
      for (int j = First; j < End; ++j) {
        const u32x4 piece = chunk.a[i].pieces[j];
        if constexpr (Variant.mfma == Mfma::scaled) {
          const u32 scale = piece_scale(piece, quantizer_.scale_bump, mxfp4_emax);
          lds_tile.put_piece(staged_fragment(i), j, encode(piece, scale), scale);
        } else {
          lds_tile.put_piece(staged_fragment(i), j, quantized_values(piece, quantizer_));
        }
      }
    });
  }

  MXKERNELS_DEVICE PackedFragment<a_format> quantized(const DenseBlock<bfloat16>& from) const {
    FloatBlock block = from_bf16(from.pieces);
    rotate<1>(block, quantizer_.hadamard);
    const u32 scale =
        scale_of<23>(max_magnitude(block), quantizer_.scale_bump, element_format(a_format).emax);
    return {.codes = cvt_scalef32<a_format>(block, scale),
            .scale = static_cast<std::uint8_t>(scale)};
  }

  MXKERNELS_DEVICE u32 b_scale_word(const Chunk& chunk, u32 first_step, int step, int col) const {
    if constexpr (has_scale_words) {
      return b_.without_padding(chunk.b_scales[step / 2][col / 2], (first_step + step) / 2);
    } else {
      return chunk.b_scales[step][col];
    }
  }

  MXKERNELS_DEVICE void accumulate(const Chunk& chunk,
                                   PackedLdsTile<a_format, a_fragments>& lds_tile, u32 first_step) {
    unrolled<a_fragments>([&](auto fragment) {
      constexpr int row = fragment % row_tiles;
      constexpr int step = fragment / row_tiles;
      constexpr int a_byte = fragment % 4;
      const CodeWords<a_format> a = lds_tile.codes(fragment, mfma_place());
      const u32 a_scales = lds_tile.scale_word(fragment, mfma_place());
      unrolled<col_tiles>([&](auto col) {
        constexpr int b_byte = has_scale_words ? PackedPanel<b_format>::scale_byte(col, step) : 0;
        const u32 b_scales = b_scale_word(chunk, first_step, step, col);
        accumulators_.at[row][col] = mfma_scale<b_format, a_format, b_byte, a_byte>(
            chunk.b[step][col], b_scales, a, a_scales, accumulators_.at[row][col]);
      });
    });
  }

  // A lane still holds one block of B, so each instruction takes a quarter of four blocks.
  MXKERNELS_DEVICE void accumulate(const Chunk& chunk, const Bf16LdsTile<a_fragments>& lds_tile,
                                   u32 /*first_step*/) {
    unrolled<steps * 4>([&](auto i) {
      constexpr int step = i / 4;
      constexpr int quarter = i % 4;
      u32x4 b[col_tiles];
      for (int col = 0; col < col_tiles; ++col) {
        b[col] = Expander(chunk.b_scales[step][col])(chunk.b[step][col][quarter]);
      }
      unrolled<row_tiles>([&](auto row) {
        const u32x4 a = lds_tile.piece(step * row_tiles + row, quarter);
        for (int col = 0; col < col_tiles; ++col) {
          accumulators_.at[row][col] = mfma_bf16(b[col], a, accumulators_.at[row][col]);
        }
      });
    });
  }

  // Each wave stores its own part of one column of tiles, as far as they go round.
  MXKERNELS_DEVICE void reduce_and_put(const Store& store) const {
    static_assert(shape.waves_k % col_tiles == 0);
    constexpr int share = larger(row_tiles * col_tiles / shape.waves_k, 1);
    MXKERNELS_SHARED f32x4 partials[shape.waves_n][col_tiles][row_tiles][shape.waves_k][wave_size];
    MXKERNELS_SHARED SharedBias bias[shape.waves_n];
    unrolled<row_tiles * col_tiles>([&](auto tile) {
      constexpr int row = tile / col_tiles;
      constexpr int col = tile % col_tiles;
      partials[wave_n_][col][row][wave_k_][lane()] = accumulators_.at[row][col];
    });
    if (loads_bias()) store.share_bias(bias[wave_n_]);
    sync_workgroup();

    const u32 col = wave_k_ % col_tiles;
    const u32 first_row = wave_k_ / col_tiles * share;
    if (row_tiles * col_tiles < shape.waves_k && first_row >= row_tiles) s_endpgm();
    Accumulators<share, 1> totals;
    unrolled<share>([&](auto row) {
      const auto& addends = partials[wave_n_][col][first_row + row];
      totals.at[row][0] = addends[0][lane()];
      for (int k = 1; k < shape.waves_k; ++k) totals.at[row][0] += addends[k][lane()];
    });
    store.put(totals, {.row = first_row, .col = col}, bias[wave_n_]);
  }

  const GemmArguments& arguments_;
  TileWork work_;
  u32 wave_k_;
  u32 wave_n_;
  u32 first_col_;
  int cols_;
  Quantizer quantizer_;
  CodeFormat a_codes_;
  APanel a_;
  PackedPanel<b_format> b_;
  Accumulators<row_tiles, col_tiles> accumulators_;
};

}  // namespace MXKernels::detail::hip
