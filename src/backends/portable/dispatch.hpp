// The pass that sorts a layer's choices by expert, and gathers their tokens' rows.
//
// A device does it in one launch, with no barrier across the grid: a choice's row is the number of
// choices that sort before it, and an expert's offset is that number for its least key. So there is
// an entry for each choice, then one for each offset, and a work item counts for a few entries.
#pragma once

#include <algorithm>
#include <numeric>

#include "MXKernels/records/experts.hpp"
#include "backends/host_threads.hpp"

namespace MXKernels::detail::portable {

class Dispatch {
 public:
  static constexpr int entries_per_item = 8;
  using Counts = int[entries_per_item];

  MXKERNELS_INLINE explicit Dispatch(const DispatchProblem& problem)
      : problem_(problem),
        per_token_(static_cast<int>(problem.choices.cols)),
        choices_(static_cast<int>(problem.choices.rows) * per_token_) {}

  MXKERNELS_INLINE Index items() const {
    return ceil_div(choices_ + problem_.experts + 1, entries_per_item);
  }

  // Among one lane's share of the tokens.
  MXKERNELS_INLINE void count_earlier(Index item, int lane, int lanes, Counts& counts) const {
    Index keys[entries_per_item];
    for (int i = 0; i < entries_per_item; ++i) {
      keys[i] = key_of(item * entries_per_item + i);
      counts[i] = 0;
    }
    for (int token = lane; token < problem_.choices.rows; token += lanes) {
      for (int choice = 0; choice < per_token_; ++choice) {
        const Index other = key_of(token, choice);
        for (int i = 0; i < entries_per_item; ++i) counts[i] += other < keys[i] ? 1 : 0;
      }
    }
  }

  // One lane's share of what an entry writes.
  MXKERNELS_INLINE void place(Index entry, int earlier, int lane, int lanes) const {
    if (entry >= choices_) {
      const Index expert = entry - choices_;
      if (lane == 0 && expert <= problem_.experts) problem_.offsets[expert] = earlier;
      return;
    }
    const bool is_kept = key_of(entry) != dropped;
    if (lane == 0) problem_.rows[entry] = is_kept ? earlier : -1;
    if (is_kept) copy_row(static_cast<int>(entry) / per_token_, earlier, lane, lanes);
  }

  // A host has a barrier, so it sorts by counting, in linear time.
  void run_on_host(const Context& context) const {
    std::int32_t* const offsets = problem_.offsets;
    std::int32_t* const end = offsets + problem_.experts + 1;
    std::fill(offsets, end, 0);
    for (int entry = 0; entry < choices_; ++entry) {
      if (const Index key = key_of(entry); key != dropped) ++offsets[key >> 32];
    }
    std::partial_sum(offsets, end, offsets);
    for (int entry = choices_ - 1; entry >= 0; --entry) {
      const Index key = key_of(entry);
      problem_.rows[entry] = key == dropped ? -1 : --offsets[key >> 32];
    }
    for_each_task(context, choices_, [&](Index entry) {
      if (const int row = problem_.rows[entry]; row >= 0) copy_row(entry / per_token_, row, 0, 1);
    });
  }

 private:
  static constexpr Index dropped = INT64_MAX;

#ifdef __HIP_DEVICE_COMPILE__
  using Piece = std::uint32_t __attribute__((vector_size(16)));  // structs would stay in scratch
#else
  struct __attribute__((may_alias, aligned(16))) Piece {
    std::uint32_t words[4];
  };
#endif

  MXKERNELS_INLINE Index key_of(int token, int choice) const {
    const Index expert = problem_.choices.at(token, choice);
    if (expert < 0 || expert >= problem_.experts) return dropped;
    return expert << 32 | (token * per_token_ + choice);
  }

  MXKERNELS_INLINE Index key_of(Index entry) const {
    if (entry >= choices_) return (entry - choices_) << 32;
    return key_of(static_cast<int>(entry) / per_token_, static_cast<int>(entry) % per_token_);
  }

  MXKERNELS_INLINE void copy_row(Index token, Index row, int lane, int lanes) const {
    const DenseInput& x = problem_.from;
    with_scalar_type(x.type, [&]<class T>(Tag<T>) MXKERNELS_INLINE_LAMBDA {
      constexpr Index per_piece = sizeof(Piece) / sizeof(T);
      const T* const from = static_cast<const T*>(x.data) + x.offset(token, 0);
      T* const to = static_cast<T*>(problem_.to.data) + problem_.to.offset(row, 0);
      const bool is_aligned = reinterpret_cast<std::uintptr_t>(from) % sizeof(Piece) == 0;
      const Index pieces = x.col_stride == 1 && is_aligned ? x.cols / per_piece : 0;
      copy(reinterpret_cast<const Piece*>(from), 1, reinterpret_cast<Piece*>(to), lane, pieces,
           lanes);
      copy(from, x.col_stride, to, pieces * per_piece + lane, x.cols, lanes);
    });
  }

  // Several loads come before their stores, so that a GPU waits for them together.
  template <class T>
  MXKERNELS_INLINE static void copy(const T* from, Index stride, T* to, Index at, Index end,
                                    Index step) {
    constexpr int depth = 4;
    for (; at < end; at += depth * step) {
      T held[depth];
      for (int i = 0; i < depth; ++i) held[i] = from[smaller(at + i * step, end - 1) * stride];
      for (int i = 0; i < depth; ++i) {
        if (at + i * step < end) to[at + i * step] = held[i];
      }
    }
  }

  const DispatchProblem& problem_;
  int per_token_;
  int choices_;
};

inline Index count(const DispatchProblem& problem) { return Dispatch(problem).items(); }

// For a device whose threads do not cooperate.
MXKERNELS_INLINE void run(const DispatchProblem& problem, Index item) {
  const Dispatch dispatch(problem);
  Dispatch::Counts counts;
  dispatch.count_earlier(item, 0, 1, counts);
  for (int i = 0; i < Dispatch::entries_per_item; ++i) {
    dispatch.place(item * Dispatch::entries_per_item + i, counts[i], 0, 1);
  }
}

}  // namespace MXKernels::detail::portable
