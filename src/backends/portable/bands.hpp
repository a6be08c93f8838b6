// Shares the rows of a product among slots, so that a slot finds its own in O(log groups).
#pragma once

#include "MXKernels/records/groups.hpp"

namespace MXKernels::detail::portable {

// Up to `height` rows of one group.
struct Band {
  Index group = 0;
  Interval rows;
};

// A group's first band belongs to a slot that is numbered after the group. A later band belongs to
// the slot of the multiple of `height` at or before its first row, which lies in the same group.
// Bisection finds that group if it lies between the first offset and the last, in order or not. Any
// other group keeps all its bands. `Offsets` is Groups, or a test's stand-in that counts the reads.
template <class Offsets = Groups>
class BandSlots {
 public:
  // It does not read the offsets, so the host can size a launch.
  MXKERNELS_INLINE BandSlots(const Offsets& groups, Index m, Index height)
      : groups_(groups),
        m_(m),
        height_(height),
        group_slots_(larger(smaller(groups.count, m), ceil_div(groups.count, max_groups_in_slot))) {
  }

  MXKERNELS_INLINE Index count() const {
    const bool has_later_bands = groups_.count == 0 || m_ > height_;
    return group_slots_ + (has_later_bands ? ceil_div(m_, height_) : 0);
  }

  // `visit` is called from one place, since it may hold a whole kernel.
#if defined(__NVCC__)
#pragma nv_exec_check_disable
#endif
  template <class Visitor>
  MXKERNELS_INLINE void for_each_band(Index slot, const Visitor& visit) const {
    const bool has_groups = slot < group_slots_;
    Index group = slot;
    do {
      const Band run = has_groups ? kept_by(group) : later_band((slot - group_slots_) * height_);
      for (Index row = run.rows.begin; row < run.rows.end; row += height_) {
        visit(Band{.group = run.group, .rows = {row, smaller(row + height_, run.rows.end)}});
      }
      group += group_slots_;
    } while (has_groups && group < groups_.count);
  }

 private:
  // With fewer rows than groups most are empty, and a slot costs a GPU more than a read does.
  static constexpr Index max_groups_in_slot = 8;

  MXKERNELS_INLINE Index offset(Index i) const { return groups_.clamped_offset(i, m_); }

  MXKERNELS_INLINE bool can_be_found(Interval rows) const {
    return offset(0) <= rows.begin && rows.end <= offset(groups_.count);
  }

  MXKERNELS_INLINE Band kept_by(Index group) const {
    Interval rows{offset(group), offset(group + 1)};
    if (rows.size() > height_ && can_be_found(rows)) rows.end = rows.begin + height_;
    return {.group = group, .rows = rows};
  }

  MXKERNELS_INLINE Band later_band(Index row) const {
    if (groups_.count == 0) return {.rows = {row, smaller(row + height_, m_)}};
    Index group = 0;
    for (Index high = groups_.count; high - group > 1;) {
      const Index middle = (group + high) / 2;
      (offset(middle) <= row ? group : high) = middle;
    }
    const Interval rows{offset(group), offset(group + 1)};
    if (row <= rows.begin || !can_be_found(rows)) return {};
    const Index first = rows.begin + round_up(row - rows.begin, height_);
    return {.group = group, .rows = {first, smaller(first + height_, rows.end)}};
  }

  Offsets groups_;
  Index m_;
  Index height_;
  Index group_slots_;
};

}  // namespace MXKernels::detail::portable
