#include "core/footprint.hpp"

#include <gtest/gtest.h>

#include <array>
#include <bitset>
#include <random>

namespace MXKernels::detail {
namespace {

TEST(Footprint, AgreesWithMarkingEveryByte) {
  constexpr std::size_t size = 2048;
  std::array<char, size> memory{};
  std::mt19937 random(1);
  const auto below = [&](unsigned limit) { return static_cast<Index>(random() % limit); };

  int overlaps = 0;
  constexpr int trials = 20000;
  for (int trial = 0; trial < trials; ++trial) {
    std::array<DenseOutput, 2> matrices;
    std::array<std::bitset<size>, 2> marked;
    for (int i = 0; i < 2; ++i) {
      const Index start = below(60);
      const DenseOutput matrix{&memory[start], static_cast<ScalarType>(below(3)),
                               below(6),       below(6),
                               below(14),      below(14)};
      const Index bytes = size_of(matrix.type);
      for (Index at = 0; at < matrix.rows * matrix.cols * bytes; ++at) {
        const Index entry = at / bytes;
        marked[i].set(start + matrix.offset(entry / matrix.cols, entry % matrix.cols) * bytes +
                      at % bytes);
      }
      ASSERT_EQ(overlaps_itself(matrix),
                static_cast<Index>(marked[i].count()) < matrix.rows * matrix.cols * bytes);
      matrices[i] = matrix;
    }
    const bool expected = (marked[0] & marked[1]).any();
    ASSERT_EQ(overlap(footprint(matrices[0]), footprint(matrices[1])), expected) << trial;
    overlaps += expected ? 1 : 0;
  }
  EXPECT_GT(overlaps, trials / 10);
  EXPECT_LT(overlaps, trials * 9 / 10);
}

}  // namespace
}  // namespace MXKernels::detail
