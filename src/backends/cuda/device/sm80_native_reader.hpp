// Reads a B from `pack` in as few instructions as it can, since they add to the time of mma.sync.
//
// A warp multiplies two or four patches of a step, which are neighbours along K. It copies their
// scales itself, a word for each pair of rows, as B stores it: two rows by two blocks.
//
// The codes keep B's order in shared memory, as cp.async is several times slower where it has to
// scatter a cache line. They lie in panels of 32 rows by 4 blocks, or by as many as a thread block
// has of a transposed B, [panel along N][panel along K]. Each warp copies 32 blocks at a time.
#pragma once

#include "e2m1.hpp"
#include "rounding.hpp"
#include "sm80_fragments.hpp"
#include "tile.hpp"

namespace MXKernels::detail::cuda::sm80 {

class NativeReader {
 public:
  struct Operand {
    Operand(const GemmProblem& problem, const Tiling& tiling)
        : codes(problem.b.elements.data),
          scales(problem.b.scales.data),
          code_tile_bytes(static_cast<Word>(HopperLayout::tile_rows * problem.b.elements.pitch)),
          scale_tile_bytes(static_cast<Word>(HopperLayout::tile_rows * problem.b.scales.pitch)),
          group_rows(static_cast<int>(problem.is_b_transposed ? problem.k() : problem.n())),
          blocks(static_cast<int>(blocks_in(problem.b.cols))),
          gain(both(power_of_two(126 - first_part_shift(problem.a)))),
          count(tiling.slice_blocks()),
          width_shift(problem.is_b_transposed ? smaller(log2_of(tiling.warp_tiles), 2) : 2),
          scales_offset(tiling.warp_tiles * tiling.step_blocks * patch_code_bytes),
          is_transposed(problem.is_b_transposed) {
      const auto code_offset = [&](int row, int block) {
        return HopperLayout::element_offset(problem.b.elements.pitch, row, block, 0);
      };
      const auto scale_offset = [&](int row, int block) {
        return HopperLayout::scale_offset(problem.b.scales.pitch, row, block);
      };
      const int rows_per_block = is_transposed ? block_size : 0;
      const int blocks_per_block = is_transposed ? 0 : 1;
      code_block_bytes = code_offset(4 * rows_per_block, 4 * blocks_per_block) / 4;
      scale_block_bytes = scale_offset(4 * rows_per_block, 4 * blocks_per_block) / 4;
      second_scales = scale_offset(2 * rows_per_block, 2 * blocks_per_block);
      const Word panel_bytes = patch_code_bytes << width_shift;
      next_patch = is_transposed ? panel_bytes : block_bytes;
      for (int i = 0; i < 2; ++i) {
        next_codes[i] = code_offset(is_transposed ? block_size << i : 1 << 4 * i, 0);
        next_place[i] = is_transposed ? panel_bytes << i : place_of(32 << i, width_shift);
      }
    }

    const std::uint8_t* codes;
    const std::uint8_t* scales;
    Word code_tile_bytes;  // these two are from a row to the 16th after it
    Word scale_tile_bytes;
    int group_rows;
    int blocks;  // in a row
    Word gain;
    int count;        // of a warp's patches in a step
    int width_shift;  // the logarithm of a panel's blocks
    Word scales_offset;
    Word code_block_bytes;  // these two are for each block along K, from one step to another
    Word scale_block_bytes;
    Word second_scales;  // from those of a warp's first pair of patches
    // From a lane's first copy to its second and to its third. A place changes by exclusive or.
    Word next_codes[2];
    Word next_place[2];
    Word next_patch;
    bool is_transposed;
  };

  __device__ NativeReader(const Operand& b, const Tiling& tiling, const Tile& tile,
                          const WarpWork& work, SharedAddress patches)
      : b_(b), patches_(patches), first_block_(work.slice * b.count) {
    const unsigned lane = work.lane;
    const bool is_transposed = b.is_transposed;
    const unsigned width_mask = (1U << b.width_shift) - 1;
    const unsigned along_n = tile.n_tile * tiling.warp_tiles + work.warp_tile;
    // The warp's first patch, in the group's matrix at the first step, and in its panel.
    const unsigned first_row = block_size * (is_transposed ? first_block_ : along_n);
    const unsigned block = is_transposed ? along_n : first_block_;
    const unsigned in_panel = block & width_mask;
    const Word panel =
        patch_code_bytes *
        (is_transposed
             ? (work.warp_tile - in_panel) * tiling.step_blocks + (first_block_ << b.width_shift)
             : work.warp_tile * tiling.step_blocks + first_block_ - in_panel);

    const unsigned piece = 32 * in_panel + lane;
    const unsigned code_row = first_row + row_of_piece(piece >> b.width_shift);
    const unsigned code_block = block - in_panel + (piece & width_mask);
    const unsigned scale_row =
        first_row + lane / 2 * 2 + (is_transposed ? lane % 2 * block_size : 0);
    const unsigned scale_block = block + (is_transposed ? 0 : lane % 2);

    const unsigned group_row = tile.group * b.group_rows;
    const auto in_tile = [&](unsigned row) { return (group_row + row) % HopperLayout::tile_rows; };
    const auto tiles_before = [&](unsigned row) {
      return Index{(group_row + row) / HopperLayout::tile_rows};
    };
    codes_ = b.codes + tiles_before(code_row) * b.code_tile_bytes +
             HopperLayout::element_offset(0, in_tile(code_row), code_block, 0);
    scales_ = b.scales + tiles_before(scale_row) * b.scale_tile_bytes +
              HopperLayout::scale_offset(0, in_tile(scale_row), scale_block & ~1U);

    const auto end_for = [&](unsigned row, unsigned own_block) -> Word {
      const int rows = b.group_rows - row;
      const int blocks = b.blocks - own_block;
      const int ahead = is_transposed ? (rows + block_size - 1) >> 5 : blocks;
      return (is_transposed ? blocks : rows) > 0 ? ahead : 0;
    };
    ends_[0] = end_for(code_row, code_block);
    ends_[1] =
        end_for(code_row + (is_transposed ? 2 * block_size : HopperLayout::tile_rows), code_block);
    ends_[2] = end_for(scale_row, scale_block);

    const SharedAddress own_scales =
        patches + b.scales_offset + work.warp * b.count * patch_scale_bytes;
    codes_to_ = panel + place_of(piece, b.width_shift);
    codes_from_ =
        panel + place_of(piece_of_row(stored_row(lane)) << b.width_shift | in_panel, b.width_shift);
    scales_to_ = own_scales + lane % 2 * patch_scale_bytes + lane / 2 * 4;
    scales_from_ = own_scales + lane / 8 * 16;
    // The lane's byte of either patch's word, each with its sign above it.
    selectors_ = (is_transposed ? 0xC480 + block % 2 * 0x2222 : 0xE680) + lane / 4 % 2 * 0x1111;
    materialize(codes_);
    materialize(scales_);
    for (Word& end : ends_) materialize(end);
    materialize(codes_to_);
    materialize(scales_to_);
    materialize(codes_from_);
    materialize(scales_from_);
    materialize(selectors_);
  }

  // Starts to load the step that begins at this block of K. What lies beyond K becomes zeros.
  // `stage` counts bytes.
  __device__ void request(int first_block, int stage) const {
    const std::uint8_t* codes = mad_wide(b_.code_block_bytes, first_block, codes_);
    const std::uint8_t* scales = mad_wide(b_.scale_block_bytes, first_block, scales_);
    const auto is_inside = [&](int copy, int ahead) {
      return first_block + ahead < static_cast<int>(ends_[copy]);
    };
    const auto request_pair = [&](int pair, Word place) {
      cp_async_16(patches_ + stage + place, codes, is_inside(pair, 0));
      cp_async_16(patches_ + stage + (place ^ b_.next_place[0]), codes + b_.next_codes[0],
                  is_inside(pair, b_.is_transposed));
      cp_async_4(scales_to_ + stage + 2 * pair * patch_scale_bytes, scales, is_inside(2, 2 * pair));
    };
    static_assert(max_slice_blocks == 4);
    request_pair(0, codes_to_);
    if (b_.count == 2) return;
    codes += b_.next_codes[1];
    scales += b_.second_scales;
    request_pair(1, codes_to_ ^ b_.next_place[1]);
  }

  __device__ void complete(int /*stage*/) const {}

  // Adds the products of the warp's patches, unless all lie beyond a stage's first `blocks`.
  template <class Accumulators, class Tiles>
  __device__ void multiply(Accumulators& accumulators, const Tiles& tiles, int blocks, int a_stage,
                           int stage) const {
    if (first_block_ >= blocks) return;
    Word scales[2][4];
    read_scales(0, stage, scales[0]);
    read_scales(b_.count - 2, stage, scales[1]);
    Word any = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) any |= scales[0][i] | scales[1][i];
    if (__builtin_expect(!__any_sync(~0U, any & sign_bits), 1)) {
      return tiles.with_product(accumulators, first_block_, a_stage, [&](const auto& product) {
        b_.is_transposed ? multiply_straight<true>(scales, stage, product)
                         : multiply_straight<false>(scales, stage, product);
      });
    }
#pragma unroll 1
    for (int patch = 0; patch < b_.count; ++patch) {
      read_scales(patch & ~1, stage, scales[0]);
      Fragments weights = decode(patch, stage);
      weights.for_each([&](Word& pair, int i, int /*p*/) {
        const Word scale = prmt(scales[0][i], 0, 0x4440 + patch % 2 * 2);
        pair = mul_bf16x2(mul_bf16x2(pair, b_.gain), scale_factor(scale));
      });
      if (b_.is_transposed) weights.transpose();
      tiles.multiply(accumulators, weights, first_block_ + patch, a_stage);
    }
  }

 private:
  // For each of the lane's rows, the scale bytes of an even patch and of the next.
  __device__ void read_scales(int patch, int stage, Word (&scales)[4]) const {
    const SharedAddress from = scales_from_ + stage + patch * patch_scale_bytes;
    const uint4 first = ld_shared_v4(from);
    const uint4 second = ld_shared_v4(from + patch_scale_bytes);
    scales[0] = prmt(first.x, second.x, selectors_);
    scales[1] = prmt(first.y, second.y, selectors_);
    scales[2] = prmt(first.z, second.z, selectors_);
    scales[3] = prmt(first.w, second.w, selectors_);
  }

  __device__ Fragments decode(int patch, int stage) const {
    Fragments weights;
    weights.decode_native(ldmatrix_x4(patches_ + stage + (codes_from_ ^ patch * b_.next_patch)));
    return weights;
  }

  // While no scale is above 1, as in any trained model, it and the gain make one factor. Without
  // branches between them, one patch is expanded in the shadow of the mma.sync of the one before.
  template <bool IsTransposed, class Product>
  __device__ void multiply_straight(const Word (&scales)[2][4], int stage,
                                    const Product& product) const {
    const auto expand = [&](int patch) {
      Fragments weights = decode(patch, stage);
      weights.for_each([&](Word& pair, int i, int /*p*/) {
        const Word factors = scales[patch / 2][i] * 0x80 + (b_.gain - both(1));
        pair = mul_bf16x2(pair, in_both_halves(factors, patch % 2));
      });
      if (IsTransposed) weights.transpose();
      return weights;
    };
    const Fragments first = expand(0);
    Fragments last = expand(1);
    product(first, 0);
    if (b_.count == 2) return product(last, 1);
    const Fragments third = expand(2);
    product(last, 1);
    last = expand(3);
    product(third, 2);
    product(last, 3);
  }

  static constexpr int patch_code_bytes = warp_tile_n * block_bytes;
  static constexpr int patch_scale_bytes = native_patch_bytes - patch_code_bytes;

  // A panel's rows, in B's order: the even ones of a tile, and then its odd ones.
  __device__ static unsigned row_of_piece(unsigned index) {
    return (index & 16) | index % 8 * 2 | index / 8 % 2;
  }
  __device__ static unsigned piece_of_row(unsigned row) {
    return (row & 16) | row % 2 * 8 | row / 2 % 8;
  }

  // The offset of one of a panel's blocks. The swizzle keeps ldmatrix from bank conflicts.
  MXKERNELS_INLINE static Word place_of(unsigned piece, int width_shift) {
    return (piece ^ (piece >> larger(width_shift + 2, 3))) * block_bytes;
  }

  const Operand& b_;
  SharedAddress patches_;
  int first_block_;  // of the warp's, in a step
  const std::uint8_t* codes_;
  const std::uint8_t* scales_;
  Word ends_[3];   // signed: the blocks of K ahead of the first codes, the third, and the scales
  Word codes_to_;  // these two count from a stage's patches
  Word codes_from_;
  SharedAddress scales_to_;
  SharedAddress scales_from_;
  Word selectors_;
};

}  // namespace MXKernels::detail::cuda::sm80
