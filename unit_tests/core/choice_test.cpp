#include "core/choice.hpp"

#include <gtest/gtest.h>

#include <string>

namespace MXKernels::detail {
namespace {

template <int Cost, std::size_t Bytes>
std::optional<Estimate> costs(const GemmProblem& /*problem*/, const Device& /*device*/) {
  return Estimate{.cost = Cost, .workspace_bytes = Bytes};
}

std::optional<Estimate> refuses(const GemmProblem& /*problem*/, const Device& /*device*/) {
  return std::nullopt;
}

constexpr Kernel<GemmProblem> table[] = {{"slow", costs<9, 1>, nullptr},
                                         {"unable", refuses, nullptr},
                                         {"first", costs<5, 1>, nullptr},
                                         {"hungry", costs<1, 100>, nullptr},
                                         {"equal", costs<5, 1>, nullptr}};

std::string ranking(std::size_t workspace_bytes) {
  std::string names;
  for (const auto& candidate : rank_kernels<GemmProblem>(table, {}, {}, workspace_bytes)) {
    names += std::string(candidate.kernel->name) + " ";
  }
  return names;
}

TEST(Choice, RanksByCostThenByPlaceAmongThoseThatFit) {
  EXPECT_EQ(ranking(100), "hungry first equal slow ");
  EXPECT_EQ(ranking(99), "first equal slow ");
  EXPECT_EQ(ranking(0), "");
  EXPECT_STREQ(cheapest_kernel<GemmProblem>(table, {}, {}, 100)->name, "hungry");
  EXPECT_STREQ(cheapest_kernel<GemmProblem>(table, {}, {}, 99)->name, "first");
  EXPECT_EQ(cheapest_kernel<GemmProblem>(table, {}, {}, 0), nullptr);
}

}  // namespace
}  // namespace MXKernels::detail
