// What the host benchmarks share.
#pragma once

#include <cstddef>
#include <iostream>

#include "common/summary.hpp"
#include "common/workload.hpp"

namespace MXKernels::perf {

// Enters a call that has finished when it returns.
template <class Call>
void add_call(Summary& summary, const Entry& entry, const Call& call) {
  summary.add(entry, [call](benchmark::State& state) {
    while (state.KeepRunning()) call();
  });
}

// Calls work(begin, end) for an equal share of 0..count on each thread.
template <class Work>
void on_every_thread(std::size_t count, const Work& work) {
  const int threads = Exec{}.concurrency();
  Kokkos::RangePolicy<Exec> policy(0, threads);
  policy.set_chunk_size(1);
  Kokkos::parallel_for(policy,
                       [&](int i) { work(count * i / threads, count * (i + 1) / threads); });
  Kokkos::fence();
}

// Brings in every cache line, with as little else to do as can be.
inline void read_lines(const void* data, std::size_t bytes, std::size_t bytes_ahead) {
  constexpr std::size_t line = 64;
  on_every_thread(bytes / line, [=](std::size_t begin, std::size_t end) {
    unsigned sum = 0;
    for (std::size_t i = begin; i < end; ++i) {
      const auto* byte = static_cast<const std::uint8_t*>(data) + i * line;
      if (bytes_ahead > 0) __builtin_prefetch(byte + bytes_ahead, 0, 2);
      sum += *byte;
    }
    benchmark::DoNotOptimize(sum);
  });
}

inline void add_read_of_b(Summary& summary, const std::string& shape, const Matrix<mxfp4>& b) {
  for (const std::size_t bytes_ahead : {0, 4096}) {
    add_call(summary,
             {.shape = shape,
              .kernel = "read of B",
              .is_baseline = true,
              .setting = bytes_ahead > 0 ? "prefetched" : "plain",
              .bytes = static_cast<double>(b.elements().size() + b.scales().size())},
             [=] {
               read_lines(b.elements().data(), b.elements().size(), bytes_ahead);
               read_lines(b.scales().data(), b.scales().size(), bytes_ahead);
             });
  }
}

// A benchmark's main: calls add_entries(summary, shape, options) for each shape, then runs them.
inline int run_on_host(int argc, char** argv, const Options& defaults,
                       void (*add_entries)(Summary&, const Shape&, const Options&)) {
  return run_main(argc, argv, defaults, [=](const Options& options) {
    const Kokkos::ScopeGuard kokkos;
    Summary summary;
    for (const Shape& shape : options.shapes) add_entries(summary, shape, options);
    std::cout << "Kokkos::" << Exec::name() << ", concurrency " << Exec{}.concurrency() << '\n';
    summary.run();
    return 0;
  });
}

}  // namespace MXKernels::perf
