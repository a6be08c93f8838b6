// A's tiles as bfloat16 in shared memory, and their product with a patch of B.
//
// A stage is [pair of parts][row][piece of 8 elements], where a block has `parts` parts. With
// Load::columns it is [block][stored element][strip of 8 rows]. Either way the pieces are swizzled,
// and a cache line stays whole, as cp.async is several times slower where it has to scatter one.
// Blocks beyond K are zeros. Rows outside the tile may hold anything, which reaches no row that is
// stored.
#pragma once

#include "dense_reader.hpp"
#include "quantizers.hpp"
#include "sm80_fragments.hpp"
#include "sm80_split.hpp"
#include "tile.hpp"

namespace MXKernels::detail::cuda::sm80 {

struct Bf16A {
  DenseInput matrix;  // from the batch's first row; if staged, with a column for every part
  Load load;
  int parts;
  bool is_converted;  // read and split, or else quantised in shared memory
  GeneralQuantizer quantizer;
};

template <int BlockM>
class Bf16Tiles {
 public:
  using Operand = Bf16A;
  using Real = float;
  static constexpr int block_m = BlockM;
  static constexpr int strips = BlockM / mma_rows;

  __device__ Bf16Tiles(const Bf16A& a, const Tiling& tiling, const Tile& tile, SharedAddress shared)
      : a_(a), tiling_(tiling), tile_(tile), shared_(shared) {
    const unsigned thread = threadIdx.x;
    const unsigned lane = thread % 32;
    const bool has_columns = a.load == Load::columns;
    const int row = has_columns ? thread % strips * mma_rows : thread / 8 % mma_rows;
    const int col = has_columns ? stored_row(thread / strips % 8) : thread % 8 * 8;
    const auto row_stride = static_cast<Word>(a.matrix.row_stride);
    const auto col_stride = static_cast<Word>(a.matrix.col_stride);
    own_.from = static_cast<const bfloat16*>(a.matrix.data) +
                Index{row_stride} * static_cast<Word>(tile.first_row + row) + col_stride * col;
    own_.stride = 2 * (has_columns ? col_stride : row_stride);
    own_.to = has_columns ? column_offset(thread / strips % 8, thread % strips)
                          : piece_offset(row, thread % 8);
    own_.part = has_columns ? thread / BlockM : thread / 64 * 2;
    own_.rows = tile.rows - row;
    own_.cols = row < tile.rows ? static_cast<int>(a.matrix.cols) - col : 0;
    own_fragment_ = has_columns ? column_offset(lane, 0) : piece_offset(lane / 4, lane % 4);
    materialize(own_.from);
    materialize(own_.to);
    materialize(own_.part);
    materialize(own_.rows);
    materialize(own_.cols);
    materialize(own_fragment_);
  }

  // Starts the copies of the step that begins at this block. `stage` counts bytes.
  __device__ void request(int first_block, int stage) const {
    if (a_.load == Load::rows) return request_rows(first_block, stage);
    if (a_.load == Load::columns) request_columns(first_block, stage);
  }

  // All threads call this, while the copies of B may still be pending as the newest group.
  __device__ void convert(int first_block, int blocks, int stage) const {
    if (__builtin_expect(!a_.is_converted, 1)) return;
    if (a_.load == Load::registers) {
      if (first_block > 0) __syncthreads();
      for_each_block(tiling_.step_blocks,
                     [&](int row, int block) { read_and_split(row, first_block, block); });
    } else {
      cp_async_wait_group<1>();
      __syncthreads();
      for_each_block(blocks, [&](int row, int block) { quantize(row, block, stage); });
    }
  }

  // Calls `function` with a product(weights, j) for the j-th block after `first`, which is even.
  // For an A of one part, the product has no branch.
  template <class Function>
  __device__ void with_product(float (&accumulators)[strips][2][4], int first, int stage,
                               const Function& function) const {
    const SharedAddress from = shared_ + stage + first * part_bytes;
    if (a_.parts > 1) {
      function([&](const Fragments& weights, int j) {
        accumulate_parts(accumulators, weights, first + j, stage);
      });
    } else if (a_.load == Load::columns) {
      function([&](const Fragments& weights, int j) {
        accumulate_columns(accumulators, weights, from + j * part_bytes);
      });
    } else {
      function([&](const Fragments& weights, int j) {
        accumulate_rows(accumulators, weights, from + in_part(j, own_fragment_));
      });
    }
  }

  __device__ void multiply(float (&accumulators)[strips][2][4], const Fragments& weights, int block,
                           int stage) const {
    if (a_.load != Load::columns) return accumulate_parts(accumulators, weights, block, stage);
    accumulate_columns(accumulators, weights, shared_ + stage + block * part_bytes);
  }

 private:
  static constexpr int row_bytes = 4 * block_size;  // of a pair of parts
  static constexpr int part_bytes = bf16_block_bytes(BlockM);

  // In the first pair of parts.
  __device__ static Word piece_offset(unsigned row, unsigned piece) {
    return row * row_bytes + (piece ^ (row % 2 * 4 + row / 2 % 4)) * 16;
  }

  // The place of a piece of the first part, in another.
  __device__ static Word in_part(unsigned part, Word offset) {
    return (part & ~1U) * part_bytes + (offset ^ part % 2 * (row_bytes / 2));
  }

  __device__ static Word column_offset(unsigned stored_element, unsigned strip) {
    return (stored_element * strips + (strip ^ stored_element % 8 * smaller(strips, 8) / 8)) * 16;
  }

  __device__ void accumulate_parts(float (&accumulators)[strips][2][4], Fragments weights,
                                   int block, int stage) const {
#pragma unroll 1
    for (int part = block * a_.parts, end = part + a_.parts;;) {
      accumulate_rows(accumulators, weights, shared_ + stage + in_part(part, own_fragment_));
      if (++part == end) return;
      weights.for_each(
          [](Word& pair, int /*i*/, int /*p*/) { pair = mul_bf16x2(pair, both(part_gain)); });
    }
  }

  __device__ static void accumulate_rows(float (&accumulators)[strips][2][4],
                                         const Fragments& weights, SharedAddress own) {
    accumulate(accumulators, weights,
               [&](int strip) { return ld_shared_v4(own + strip * mma_rows * row_bytes); });
  }

  __device__ void accumulate_columns(float (&accumulators)[strips][2][4], const Fragments& weights,
                                     SharedAddress block) const {
    accumulate(accumulators, weights, [&](int strip) {
      return ldmatrix_x4_trans(block + (own_fragment_ ^ strip % 8 * 16) + strip / 8 * 128);
    });
  }

  // Strips go in runs, so that other instructions lie between two on the same accumulators.
  template <class Read>
  __device__ static void accumulate(float (&accumulators)[strips][2][4], const Fragments& weights,
                                    const Read& read_strip) {
    constexpr int run = smaller(strips, strips == 8 ? 2 : 4);
#pragma unroll
    for (int first = 0; first < strips; first += run) {
      uint4 pieces[run];
#pragma unroll
      for (int s = 0; s < run; ++s) pieces[s] = read_strip(first + s);
#pragma unroll
      for (int p = 0; p < 4; p += 2) {
#pragma unroll
        for (int j = 0; j < 2; ++j) {
          const auto& upper = weights.pairs[2 * j];
          const auto& lower = weights.pairs[2 * j + 1];
#pragma unroll
          for (int s = 0; s < run; ++s) {
            const auto& [x, y, z, w] = pieces[s];
            mma_m16n8k16(accumulators[first + s][j],
                         {upper[p], lower[p], upper[p + 1], lower[p + 1]},
                         p == 0 ? uint2{x, y} : uint2{z, w});
          }
        }
      }
    }
  }

  // 64 threads copy a pair of parts of a strip, and then go down the strips.
  __device__ void request_rows(int first_block, int stage) const {
    const int first = first_block * a_.parts;
#pragma unroll 1
    for (int part = own_.part; part < tiling_.step_blocks * a_.parts; part += tiling_.warps()) {
      const int col = (first + part) * block_size;
      const bfloat16* from = own_.from + static_cast<Word>(col);
      const int rows = col < static_cast<int>(own_.cols) ? own_.rows : 0;
      const SharedAddress to = shared_ + own_.to + stage + part * part_bytes;
      const auto copy_strips = [&](int end) {
#pragma unroll
        for (int row = 0; row < BlockM; row += mma_rows) {
          cp_async_16(to + row * row_bytes, from, row < end);
          from = mad_wide(own_.stride, mma_rows, from);
        }
      };
      // Most tiles are whole, and their copies need no conditions.
      strips > 4 && rows > BlockM - mma_rows ? copy_strips(BlockM) : copy_strips(rows);
    }
  }

  // BlockM threads copy 8 columns, and then go on through their block.
  __device__ void request_columns(int first_block, int stage) const {
#pragma unroll 1
    for (int block = own_.part; block < tiling_.step_blocks; block += tiling_.threads() / BlockM) {
      const int col = (first_block + block) * block_size;
      const SharedAddress to = shared_ + stage + block * part_bytes;
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        cp_async_16(to + own_.to + j * part_bytes / 4,
                    mad_wide(own_.stride, col + 2 * j, own_.from),
                    col + 2 * j < static_cast<int>(own_.cols));
      }
    }
  }

  template <class Function>
  __device__ void for_each_block(int blocks, const Function& function) const {
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < blocks * BlockM; i += tiling_.threads()) {
      const int row = i % BlockM;
      if (row < tile_.rows) function(row, i / BlockM);
    }
  }

  __device__ void quantize(int row, int block, int stage) const {
    const auto place = [&](int w) {
      return shared_ + stage + in_part(block, piece_offset(row, w));
    };
    uint4 pieces[4];
#pragma unroll
    for (int w = 0; w < 4; ++w) pieces[w] = ld_shared_v4(place(w));
    a_.quantizer.apply_to_pairs(pieces);
#pragma unroll
    for (int w = 0; w < 4; ++w) st_shared_v4(place(w), pieces[w]);
  }

  __device__ void read_and_split(int row, int first_block, int block) const {
    float values[block_size];
    __builtin_assume(a_.matrix.type != ScalarType::f64);
    read_block(a_.matrix, tile_.first_row + row, (first_block + block) * block_size, values);
    split(values, a_.parts, [&](int part, const uint4(&pieces)[4]) {
#pragma unroll
      for (int w = 0; w < 4; ++w)
        st_shared_v4(shared_ + in_part(block * a_.parts + part, piece_offset(row, w)), pieces[w]);
    });
  }

  // The thread's first copy, at the start of K.
  struct Copy {
    const bfloat16* from;
    Word stride;  // in bytes, across the vectors
    Word to;      // in a part
    Word part;
    Word rows;  // these two are signed, and count from there to the end
    Word cols;
  };

  const Bf16A& a_;
  const Tiling& tiling_;
  const Tile& tile_;
  SharedAddress shared_;
  Copy own_;
  Word own_fragment_;  // in the first part
};

}  // namespace MXKernels::detail::cuda::sm80
