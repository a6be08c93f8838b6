// portable's sharing of a grouped product's rows.
#include "backends/portable/bands.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <vector>

namespace MXKernels::detail::portable {
namespace {

struct CountedOffsets {
  const std::vector<Index>* offsets;
  Index* reads;
  Index count = std::ssize(*offsets) - 1;

  Index clamped_offset(Index i, Index m) const {
    ++*reads;
    return std::clamp<Index>(offsets->at(i), 0, m);
  }
};

using Holders = std::vector<std::vector<Index>>;  // the groups of each row

struct Walk {
  Holders holders;
  Index reads = 0;
  Index slots = 0;
  Index max_bands_in_slot = 0;
};

Walk walk(const std::vector<Index>& offsets, Index m, Index height) {
  Walk seen{.holders = Holders(m)};
  const BandSlots slots(CountedOffsets{&offsets, &seen.reads}, m, height);
  seen.slots = slots.count();
  for (Index slot = 0; slot < slots.count(); ++slot) {
    Index bands = 0;
    slots.for_each_band(slot, [&](const Band& band) {
      EXPECT_LE(band.rows.size(), height);
      for (Index row = band.rows.begin; row < band.rows.end; ++row) {
        seen.holders.at(row).push_back(band.group);
      }
      seen.max_bands_in_slot = std::max(seen.max_bands_in_slot, ++bands);
    });
  }
  return seen;
}

Holders holders_by_definition(const std::vector<Index>& offsets, Index m) {
  Holders holders(m);
  for (Index group = 0; group + 1 < std::ssize(offsets); ++group) {
    for (Index row = offsets[group]; row < std::min(offsets[group + 1], m); ++row) {
      holders[row].push_back(group);
    }
  }
  return holders;
}

TEST(Bands, EachRowIsTakenOnceWhateverTheOrderOfGroupsThatDoNotOverlap) {
  constexpr Index m = 7;
  constexpr Index values = m + 1;
  for (Index digits = 0; digits < values * values * values * values * values; ++digits) {
    std::vector<Index> offsets;
    for (Index rest = digits; offsets.size() < 5; rest /= values) offsets.push_back(rest % values);
    const Holders expected = holders_by_definition(offsets, m);
    const bool overlap = std::ranges::any_of(expected, [](auto& row) { return row.size() > 1; });
    for (const Index height : {1, 2, 3}) {
      const Holders holders = walk(offsets, m, height).holders;
      for (Index row = 0; row < m; ++row) {
        ASSERT_TRUE(overlap ? holders[row].empty() || !expected[row].empty()
                            : holders[row] == expected[row])
            << testing::PrintToString(offsets) << " row " << row << " height " << height;
      }
    }
  }
}

TEST(Bands, ManyGroupsCostReadsInProportionToTheWork) {
  constexpr Index height = 4;
  for (const Index groups : {3000, 30000}) {
    // Tenths of a row to a group; and as many rows again that lie in none.
    for (const Index tenths : {1, 10, 95}) {
      std::vector<Index> offsets(groups + 1);
      for (Index i = 0; i <= groups; ++i) offsets[i] = i * tenths / 10;
      const Index m = 2 * offsets.back();
      const Walk seen = walk(offsets, m, height);
      EXPECT_EQ(seen.holders, holders_by_definition(offsets, m));
      const Index bisection = std::bit_width(static_cast<unsigned>(groups));
      EXPECT_LE(seen.reads, 4 * groups + (bisection + 4) * ceil_div(m, height));
      EXPECT_LE(seen.slots, groups + ceil_div(m, height));
      EXPECT_LE(seen.max_bands_in_slot, tenths < 10 ? 8 : 1);
    }
  }
}

}  // namespace
}  // namespace MXKernels::detail::portable
