// Benchmarks as rows of one table: each of our kernels beside each peer on the same shape.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>
#include <vector>

namespace MXKernels::perf {

struct Entry {
  std::string shape;  // entries are compared where this is the same
  std::string kernel;
  bool is_baseline = false;
  // A peer may be entered with several settings; the table shows its fastest.
  std::string setting = {};
  // The rate is in GFLOP/s, or in GB/s if there is no flop.
  double flop = 0;
  double bytes = 0;
};

class Summary {
 public:
  Summary() = default;
  Summary(const Summary&) = delete;
  Summary& operator=(const Summary&) = delete;
  // The benchmarks may hold Views, which must end before Kokkos does.
  ~Summary() { benchmark::ClearRegisteredBenchmarks(); }

  // An iteration is one call, timed by the wall clock or by State::SetIterationTime.
  enum class Clock : std::uint8_t { wall, manual };
  benchmark::internal::Benchmark* add(const Entry& entry,
                                      const std::function<void(benchmark::State&)>& body,
                                      Clock clock = Clock::wall);

  // Runs them all, and prints the median of each one's repetitions.
  void run();

 private:
  std::vector<Entry> entries_;
  std::string last_kernel_;
};

}  // namespace MXKernels::perf
