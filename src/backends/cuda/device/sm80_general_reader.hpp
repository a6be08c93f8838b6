// Reads a B of any format, layout and alignment. The thread block copies a step's patches together.
//
// The patches lie in shared memory in B's own order: one row of patches after another. A thread
// copies up to max_slice_blocks blocks. Their codes go by cp.async, and their scales, which no
// layout keeps in whole words for every patch, wait in registers until the step before is done.
#pragma once

#include "MXKernels/format/packed_blocks.hpp"
#include "backends/cuda/sm80_tiling.hpp"
#include "sm80_expand.hpp"
#include "tile.hpp"

namespace MXKernels::detail::cuda::sm80 {

// The offset of a block's codes or of its scale. In every layout but x86's, that is a sum over a
// few fields of the row's and the block's bits.
struct Strides {
  // The strides of blocks 1, 4 and 8.
  struct Blocks {
    MXKERNELS_INLINE Index at(Word block) const {
      return Index{block / 8} * of[2] + (block / 4 % 2 * of[1] + block % 4 * of[0]);
    }
    Word of[3];
  };

  template <class Offset>
  Strides(bool is_transposed, const Offset& offset)
      : rows{offset(1, 0), offset(2, 0), offset(16, 0), offset(32, 0)},
        blocks{offset(0, 1), offset(0, 4), offset(0, 8)},
        along_k(is_transposed ? Blocks{rows[3], 4 * rows[3], 8 * rows[3]} : blocks) {}

  MXKERNELS_INLINE Index at(Word row, Word block) const {
    return Index{row / 32} * rows[3] + blocks.at(block) +
           (row / 16 % 2 * rows[2] + row / 2 % 8 * rows[1] + row % 2 * rows[0]);
  }

  Word rows[4];
  Blocks blocks;
  Blocks along_k;
};

struct Weights {
  // A block of a step, from the step's first.
  struct Place {
    int row;
    int block;
  };

  // From a thread's first block to another.
  struct Distance {
    Word codes;
    Word scale;
    Place place;
    int shared_bytes;
  };

  Weights(const GemmProblem& problem, const Tiling& tiling)
      : codes(problem.b.elements.data),
        scales(problem.b.scales.data),
        code_strides(problem.is_b_transposed,
                     [&](Index row, Index block) { return code_offset(problem.b, row, block, 0); }),
        scale_strides(problem.is_b_transposed,
                      [&](Index row, Index block) {
                        const auto& plane = problem.b.scales;
                        return static_cast<Word>(with_layout(plane.packing, [&](auto layout) {
                          return layout.scale_offset(plane.pitch, row, block);
                        }));
                      }),
        is_transposed(problem.is_b_transposed),
        group_rows(static_cast<int>(is_transposed ? problem.k() : problem.n())),
        blocks(static_cast<int>(blocks_in(problem.b.cols))),
        code_bytes(bytes_per_block(problem.b.format)),
        patch_bytes(sm80::patch_bytes(problem.b.format)),
        second_piece(code_offset(problem.b, 0, 0, block_bytes)),
        patch_rows_shift(log2_of(is_transposed ? tiling.step_blocks : tiling.warp_tiles)),
        patch_cols_shift(log2_of(is_transposed ? tiling.warp_tiles : tiling.step_blocks)),
        count(tiling.slice_blocks()),
        patch_stride_n(patch_bytes * (is_transposed ? 1 : tiling.step_blocks)),
        patch_stride_k(patch_bytes * (is_transposed ? tiling.warp_tiles : 1)),
        expand(problem) {
    const auto divides_all = [&](int bytes) {
      return is_aligned(codes, bytes) && problem.b.elements.pitch % bytes == 0 &&
             code_bytes % bytes == 0;
    };
    width = divides_all(16) ? 16 : divides_all(8) ? 8 : 1;
    for (int i = 0; i < count; ++i) {
      const Place place = place_of(i * tiling.threads());
      distances[i] = {.codes = static_cast<Word>(code_strides.at(place.row, place.block)),
                      .scale = static_cast<Word>(scale_strides.at(place.row, place.block)),
                      .place = place,
                      .shared_bytes = patch_offset(place)};
    }
  }

  // Up to four neighbouring blocks of a row go to neighbouring threads, which suits every layout.
  MXKERNELS_INLINE Place place_of(int index) const {
    const int run_shift = smaller(patch_cols_shift, 2);
    const int rows_shift = 5 + patch_rows_shift;
    return {
        .row = index >> run_shift & ((1 << rows_shift) - 1),
        .block = index >> (run_shift + rows_shift) << run_shift | (index & ((1 << run_shift) - 1))};
  }

  MXKERNELS_INLINE int patch_offset(const Place& place) const {
    return ((place.row >> 5 << patch_cols_shift) + place.block) * patch_bytes;
  }

  const std::uint8_t* codes;
  const std::uint8_t* scales;
  Strides code_strides;
  Strides scale_strides;
  bool is_transposed;
  int group_rows;
  int blocks;      // in a row
  int code_bytes;  // of a block
  int patch_bytes;
  Word second_piece;  // from a block's first 16 bytes to the rest
  int width;          // the bytes that one copy can take
  int patch_rows_shift;
  int patch_cols_shift;
  int count;           // of a thread's blocks
  int patch_stride_n;  // these two count bytes of shared memory
  int patch_stride_k;
  Expander expand;
  Distance distances[max_slice_blocks] = {};

 private:
  static Word code_offset(const PackedInput& b, Index row, Index block, int byte) {
    return static_cast<Word>(with_format(b.format, [&]<Format F>(FormatConstant<F>) {
      return with_element_layout<F>(b.elements.packing, [&]<class Layout>(Layout) {
        return byte_offset<F, Layout>(b.elements.pitch, row, block, byte);
      });
    }));
  }
};

// The members are those of NativeReader.
class GeneralReader {
 public:
  using Operand = Weights;

  __device__ GeneralReader(const Weights& b, const Tiling& tiling, const Tile& tile,
                           const WarpWork& work, SharedAddress patches)
      : b_(b),
        tiling_(tiling),
        work_(work),
        own_patches_(patches + work.warp_tile * b.patch_stride_n) {
    const Weights::Place place = b.place_of(threadIdx.x);
    const int row = place.row + (b.is_transposed ? 0 : tile.n_tile << (5 + b.patch_rows_shift));
    const int block = place.block + (b.is_transposed ? tile.n_tile << b.patch_cols_shift : 0);
    const int row_of_b = tile.group * b.group_rows + row;
    codes_ = b.codes + b.code_strides.at(row_of_b, block);
    scales_ = b.scales + b.scale_strides.at(row_of_b, block);
    rows_left_ = b.group_rows - row;
    blocks_left_ = b.blocks - block;

    const SharedAddress patch = patches + b.patch_offset(place);
    const unsigned slot = stored_row(place.row % 32U);
    codes_place_ = patch + slot * b.code_bytes;
    scale_place_ = patch + 32 * b.code_bytes + slot % 8 * 4 + slot / 8;
    materialize(codes_);
    materialize(scales_);
    materialize(rows_left_);
    materialize(blocks_left_);
    materialize(codes_place_);
    materialize(scale_place_);
  }

  __device__ void request(int first_block, int stage) {
    const std::uint8_t* codes = codes_ + b_.code_strides.along_k.at(first_block);
    const std::uint8_t* scales = scales_ + b_.scale_strides.along_k.at(first_block);
    const int rows = rows_left_ - (b_.is_transposed ? first_block * block_size : 0);
    const int blocks = blocks_left_ - (b_.is_transposed ? 0 : first_block);
    const auto is_inside = [&](const Weights::Place& place) {
      return place.row < rows && place.block < blocks;
    };
#pragma unroll
    for (int i = 0; i < max_slice_blocks; ++i) {
      if (i >= b_.count) break;
      const Weights::Distance& distance = b_.distances[i];
      const bool wanted = is_inside(distance.place);
      const SharedAddress to = codes_place_ + stage + distance.shared_bytes;
      if (b_.width == 16) cp_async_16(to, codes + distance.codes, wanted);
      held_[i] = ld_global_u8(scales + distance.scale, wanted);
    }
    if (b_.width == 16 && b_.code_bytes == 16) return;
#pragma unroll 1
    for (int i = 0; i < b_.count; ++i) {
      const Weights::Distance& distance = b_.distances[i];
      copy_rest(codes_place_ + stage + distance.shared_bytes, codes + distance.codes,
                is_inside(distance.place));
    }
  }

  // Completes the stage that was requested last, but for the wait for its copies.
  __device__ void complete(int stage) const {
#pragma unroll
    for (int i = 0; i < max_slice_blocks; ++i) {
      if (i < b_.count) st_shared_u8(scale_place_ + stage + b_.distances[i].shared_bytes, held_[i]);
    }
  }

  template <class Accumulators, class Tiles>
  __device__ void multiply(Accumulators& accumulators, const Tiles& tiles, int blocks, int a_stage,
                           int stage) const {
#pragma unroll 1
    for (int block = work_.slice; block < blocks; block += tiling_.slices) {
      Fragments weights = b_.expand(own_patches_ + stage + block * b_.patch_stride_k, work_.lane);
      tiles.multiply(accumulators, weights, block, a_stage);
    }
  }

 private:
  // All of a block but a first aligned piece of 16 bytes.
  __device__ void copy_rest(SharedAddress to, const std::uint8_t* from, bool wanted) const {
    const std::uint8_t* second = from + b_.second_piece;
    if (b_.width == 16) return cp_async_16(to + 16, second, wanted);
    if (b_.width == 8) {
      cp_async_8(to, from, wanted);
      cp_async_8(to + 8, from + 8, wanted);
      if (b_.code_bytes > 16) cp_async_8(to + 16, second, wanted);
      if (b_.code_bytes > 24) cp_async_8(to + 24, second + 8, wanted);
      return;
    }
#pragma unroll 1
    for (int j = 0; j < b_.code_bytes; j += 4) {
      const std::uint8_t* bytes = j < 16 ? from + j : second + (j - 16);
      st_shared_b32(to + j,
                    wanted ? bytes[0] | bytes[1] << 8 | bytes[2] << 16 | bytes[3] << 24 : 0);
    }
  }

  const Weights& b_;
  const Tiling& tiling_;
  const WarpWork& work_;
  SharedAddress own_patches_;
  const std::uint8_t* codes_;
  const std::uint8_t* scales_;
  Word rows_left_;  // these two are signed, and count from the thread's first block
  Word blocks_left_;
  SharedAddress codes_place_;
  SharedAddress scale_place_;
  Word held_[max_slice_blocks] = {};
};

}  // namespace MXKernels::detail::cuda::sm80
