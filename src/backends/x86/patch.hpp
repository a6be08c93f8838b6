// Intervals of rows and blocks, and how tasks share them.
#pragma once

#include <algorithm>

#include "MXKernels/format/extents.hpp"

namespace MXKernels::detail::x86 {

constexpr Interval operator+(Interval interval, Index shift) {
  return {.begin = interval.begin + shift, .end = interval.end + shift};
}

constexpr Interval operator-(Interval interval, Index shift) { return interval + -shift; }

constexpr Interval overlap(Interval a, Interval b) {
  const Index begin = std::max(a.begin, b.begin);
  return {.begin = begin, .end = std::max(begin, std::min(a.end, b.end))};
}

// A rectangle of a matrix. Columns are counted in blocks, in a dense matrix too.
struct Patch {
  Interval rows;
  Interval blocks;
};

// One of `parts` consecutive intervals that cover 0..count and differ in size by at most one.
constexpr Interval share_of(Index count, Index parts, Index part) {
  const auto start = [&](Index i) { return i * (count / parts) + std::min(i, count % parts); };
  return {.begin = start(part), .end = start(part + 1)};
}

// The size of the fewest equal pieces of about `max_size` or less, a multiple of `step` if several.
constexpr Index even_piece(Index total, Index max_size, Index step) {
  return std::min(total, round_up(ceil_div(total, ceil_div(total, max_size)), step));
}

// Calls visit(piece) for consecutive pieces of the interval, all but the last `size` long.
template <class Visit>
void for_each_piece(Interval interval, Index size, const Visit& visit) {
  for (Index begin = interval.begin; begin < interval.end; begin += size) {
    visit(Interval{.begin = begin, .end = std::min(begin + size, interval.end)});
  }
}

// The cells of a grid are numbered line by line. Calls visit(line, its part of `cells`).
template <class Visit>
void for_each_line(Interval cells, Index line_length, const Visit& visit) {
  if (cells.size() == 0) return;
  for (Index line = cells.begin / line_length; line * line_length < cells.end; ++line) {
    visit(line, Interval{.begin = std::max<Index>(cells.begin - line * line_length, 0),
                         .end = std::min(cells.end - line * line_length, line_length)});
  }
}

}  // namespace MXKernels::detail::x86
