// For differences that are smaller than a machine's drift.
#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace MXKernels::perf {

// Times each call next to one of the baseline, and returns the median of those ratios.
template <class Call, class Baseline>
double median_time_ratio(const Call& call, const Baseline& baseline) {
  constexpr double seconds_per_figure = 0.4;
  const auto seconds_of = [](const auto& function) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    function();
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  std::vector<double> ratios;
  for (double spent = 0; spent < seconds_per_figure;) {
    const double baseline_seconds = seconds_of(baseline);
    const double seconds = seconds_of(call);
    ratios.push_back(seconds / baseline_seconds);
    spent += baseline_seconds + seconds;
  }
  std::ranges::sort(ratios);
  return ratios[ratios.size() / 2];
}

}  // namespace MXKernels::perf
