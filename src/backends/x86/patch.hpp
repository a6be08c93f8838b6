// Ranges of rows and blocks, and how tasks share them.
#pragma once

#include <algorithm>

#include "format/arithmetic.hpp"

namespace MXKernels::detail::x86 {

struct Range {
  Index begin = 0;
  Index end = 0;

  constexpr Index size() const { return end - begin; }
};

// A rectangle of a matrix. Columns are counted in blocks, in a dense matrix too.
struct Patch {
  Range rows;
  Range blocks;
};

// One of `parts` consecutive ranges that cover 0..count and differ in size by at most one.
constexpr Range share_of(Index count, Index parts, Index part) {
  const auto start = [&](Index i) { return i * (count / parts) + std::min(i, count % parts); };
  return {.begin = start(part), .end = start(part + 1)};
}

// Calls visit(piece) for consecutive pieces of the range, all but the last `longest` long.
template <class Visit>
void for_each_piece(Range range, Index longest, const Visit& visit) {
  for (Index begin = range.begin; begin < range.end; begin += longest) {
    visit(Range{.begin = begin, .end = std::min(begin + longest, range.end)});
  }
}

// The cells of a grid are numbered line by line. Calls visit(line, its part of `cells`).
template <class Visit>
void for_each_line(Range cells, Index line_length, const Visit& visit) {
  if (cells.size() == 0) return;
  for (Index line = cells.begin / line_length; line * line_length < cells.end; ++line) {
    visit(line, Range{.begin = std::max<Index>(cells.begin - line * line_length, 0),
                      .end = std::min(cells.end - line * line_length, line_length)});
  }
}

}  // namespace MXKernels::detail::x86
