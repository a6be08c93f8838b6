// For differences that are smaller than a machine's drift.
#pragma once

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "common/workload.hpp"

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

// One shape's figures, each with the name of its column.
using Ratios = std::vector<std::pair<std::string, double>>;

// A benchmark's main: prints a table with a row of measure(shape, options) for each shape.
inline int print_ratios(int argc, char** argv, const Options& defaults,
                        Ratios (*measure)(const Shape&, const Options&)) {
  return run_main(argc, argv, defaults, [=](const Options& options) {
    const Kokkos::ScopeGuard kokkos;
    const auto print = [](const auto& cell) { std::cout << std::setw(16) << cell; };
    std::cout << std::fixed << std::setprecision(3);
    for (const Shape& shape : options.shapes) {
      const Ratios ratios = measure(shape, options);
      if (&shape == &options.shapes.front()) {
        print("shape");
        for (const auto& [name, ratio] : ratios) print(name);
        std::cout << '\n';
      }
      print(shape.name());
      for (const auto& [name, ratio] : ratios) print(ratio);
      std::cout << '\n' << std::flush;
    }
    return 0;
  });
}

}  // namespace MXKernels::perf
