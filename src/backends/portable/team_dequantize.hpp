// Dequantises on a GPU. A tile's codes pass through the team's scratch, so that neighbouring
// threads read along the rows of the matrix, and write along the shorter stride of the View.
#pragma once

#include "MXKernels/records/problem.hpp"
#include "team_blocks.hpp"

namespace MXKernels::detail::portable {

// `Real` holds every value of the View's type.
template <class Real>
class TeamDequantize {
  static constexpr int rows = block_size;
  static constexpr int cols = team_size;
  static constexpr int blocks = cols / block_size;  // in a row
  static constexpr int block_words = block_size / 4;

 public:
  static constexpr int min_resident_teams = 4;

  struct Scratch {
    CodeTable<Real> table;
    Real factors[rows][blocks + 1];  // both are padded to be read along either axis
    std::uint32_t codes[rows][blocks * block_words + 1];
  };

  explicit TeamDequantize(const DequantizeProblem& problem)
      : from_(problem.from),
        format_(problem.from.format),
        to_(problem.to),
        across_(ceil_div(to_.cols, cols)),
        tiles_(ceil_div(to_.rows, rows) * across_) {}

  MXKERNELS_INLINE int teams() const { return static_cast<int>(smaller(tiles_, max_teams)); }

  template <class Team>
  MXKERNELS_INLINE void run(const Team& team, int team_index, Scratch& scratch) const {
    team.together([&](int thread) MXKERNELS_INLINE_LAMBDA { scratch.table.fill(thread, format_); });
    for (Index tile = team_index; tile < tiles_; tile += teams()) {
      const Index first_row = tile / across_ * rows;
      const Index first_col = tile % across_ * cols;
      team.together([&](int thread)
                        MXKERNELS_INLINE_LAMBDA { read(thread, first_row, first_col, scratch); });
      team.together([&](int thread) MXKERNELS_INLINE_LAMBDA {
        with_scalar_type(to_.type, [&]<class T>(Tag<T>) MXKERNELS_INLINE_LAMBDA {
          if constexpr (std::is_same_v<RealFor<T>, Real>) {
            write<T>(thread, first_row, first_col, scratch);
          }
        });
      });
    }
  }

 private:
  // A block to a thread.
  MXKERNELS_INLINE void read(unsigned thread, Index first_row, Index first_col,
                             Scratch& scratch) const {
    const unsigned i = thread / blocks;
    const unsigned j = thread % blocks;
    const Index block = first_col / block_size + j;
    if (first_row + i >= to_.rows || block * block_size >= to_.cols) return;
    const BlockOffsets at = from_.offsets(first_row + i, block);
    const UnpackedBlock unpacked = from_.has_four_bits()
                                       ? with_code_width<8>(from_.unpack(from_.fetch<4>(at)))
                                       : from_.unpack(from_.fetch<8>(at));
    scratch.factors[i][j] = CodeTable<Real>::factor(unpacked.scale);
    for (int word = 0; word < block_words; ++word) {
      scratch.codes[i][j * block_words + word] = unpacked.codes.words[word];
    }
  }

  // A thread takes a block of a row, or else a column.
  template <class T>
  MXKERNELS_INLINE void write(unsigned thread, Index first_row, Index first_col,
                              const Scratch& scratch) const {
    const bool is_down_rows = to_.row_stride < to_.col_stride;
    unsigned i = is_down_rows ? thread % rows : 0;
    unsigned j = is_down_rows ? thread / rows * block_size : thread;
    const Index rows_left = to_.rows - first_row - i;
    const Index cols_left = to_.cols - first_col - j;
    if (rows_left <= 0 || cols_left <= 0) return;

    const int count = static_cast<int>(smaller<Index>(is_down_rows ? cols_left : rows_left, rows));
    const Index step = is_down_rows ? to_.col_stride : to_.row_stride;
    T* const first = static_cast<T*>(to_.data) + to_.offset(first_row + i, first_col + j);
    MXKERNELS_UNROLL(4)
    for (int done = 0; done < count; ++done) {
      const std::uint32_t code = scratch.codes[i][j / 4] >> j % 4 * 8 & 0xFFU;
      const Real value = scratch.table.values[code] * scratch.factors[i][j / block_size];
      first[done * step] = round_to<T>(value);
      i += is_down_rows ? 0 : 1;
      j += is_down_rows ? 1 : 0;
    }
  }

  BlockSource from_;
  Format format_;
  DenseOutput to_;
  Index across_;
  Index tiles_;
};

}  // namespace MXKernels::detail::portable
