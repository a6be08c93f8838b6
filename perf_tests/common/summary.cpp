#include "summary.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>
#include <thread>
#include <utility>

namespace MXKernels::perf {
namespace {

std::string benchmark_name(const Entry& entry) {
  return entry.shape + "/" + entry.kernel + (entry.setting.empty() ? "" : "/" + entry.setting);
}

// Collects the seconds per call of every repetition, and prints nothing.
class Collector : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration || run.iterations == 0) continue;
      seconds[run.run_name.function_name].push_back(run.real_accumulated_time /
                                                    static_cast<double>(run.iterations));
    }
  }

  std::map<std::string, std::vector<double>> seconds;
};

struct Result {
  Entry entry;
  double seconds;
};

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

std::vector<Result> fastest_settings(const std::vector<Entry>& entries, const Collector& measured) {
  std::vector<Result> results;
  for (const Entry& entry : entries) {
    const auto repetitions = measured.seconds.find(benchmark_name(entry));
    if (repetitions == measured.seconds.end()) continue;  // filtered out
    const double seconds = median(repetitions->second);
    const auto same = std::find_if(results.begin(), results.end(), [&](const Result& result) {
      return result.entry.shape == entry.shape && result.entry.kernel == entry.kernel;
    });
    if (same == results.end()) {
      results.push_back({entry, seconds});
    } else {
      same->seconds = std::min(same->seconds, seconds);
    }
  }
  return results;
}

std::string fixed(double value, int decimals, const char* unit) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value << unit;
  return text.str();
}

std::string time_of(const Result& result) { return fixed(result.seconds * 1e6, 2, " us"); }

std::string rate_of(const Result& result) {
  return result.entry.flop > 0 ? fixed(result.entry.flop / result.seconds / 1e9, 1, " GFLOP/s")
                               : fixed(result.entry.bytes / result.seconds / 1e9, 1, " GB/s");
}

using Row = std::vector<std::string>;

void print_table(const std::vector<Row>& rows) {
  constexpr bool is_text[] = {true, true, false, false, true, false, false};
  std::vector<int> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], static_cast<int>(row[i].size()));
    }
  }
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      std::cout << (i > 0 ? "  " : "") << (is_text[i] ? std::left : std::right)
                << std::setw(widths[i]) << row[i];
    }
    std::cout << '\n';
  }
}

using ByShape = std::multimap<std::string, double>;

// Only where each shape has one figure: a mean over several kernels says nothing.
void print_mean(const std::string& what, const ByShape& figures, const char* unit) {
  double logs = 0;
  for (const auto& [shape, figure] : figures) {
    if (figures.count(shape) > 1) return;
    logs += std::log(figure);
  }
  if (figures.size() < 2) return;
  std::cout << "geometric mean of " << what << ": "
            << fixed(std::exp(logs / static_cast<double>(figures.size())), 2, unit) << '\n';
}

}  // namespace

benchmark::internal::Benchmark* Summary::add(const Entry& entry,
                                             const std::function<void(benchmark::State&)>& body,
                                             Clock clock) {
  entries_.push_back(entry);
  const auto with_rates = [this, entry, body, clock](benchmark::State& state) {
    // A library's threads spin for a while after its last call, and would slow the next library.
    if (std::exchange(last_kernel_, entry.kernel) != entry.kernel && clock == Clock::wall) {
      std::this_thread::sleep_for(std::chrono::milliseconds(150));
    }
    body(state);
    const auto rate = [](double amount) {
      return benchmark::Counter(amount, benchmark::Counter::kIsIterationInvariantRate);
    };
    if (entry.flop > 0) state.counters["flop_per_second"] = rate(entry.flop);
    if (entry.bytes > 0) state.counters["bytes_per_second"] = rate(entry.bytes);
  };
  auto* registered = benchmark::RegisterBenchmark(benchmark_name(entry).c_str(), with_rates);
  registered->Unit(benchmark::kMicrosecond);
  return clock == Clock::wall ? registered->UseRealTime() : registered->UseManualTime();
}

void Summary::run() {
  Collector collector;
  benchmark::RunSpecifiedBenchmarks(&collector);
  const std::vector<Result> results = fastest_settings(entries_, collector);

  std::vector<Row> rows = {{"shape", "kernel", "time", "rate", "baseline", "its time", "ratio"}};
  ByShape times;
  std::map<std::string, ByShape> ratios;
  for (const Result& ours : results) {
    if (ours.entry.is_baseline) continue;
    times.emplace(ours.entry.shape, ours.seconds * 1e6);
    const std::size_t rows_before = rows.size();
    const auto add_row = [&](const Row& comparison) {
      rows.push_back({ours.entry.shape, ours.entry.kernel, time_of(ours), rate_of(ours)});
      rows.back().insert(rows.back().end(), comparison.begin(), comparison.end());
    };
    for (const Result& peer : results) {
      if (!peer.entry.is_baseline || peer.entry.shape != ours.entry.shape) continue;
      const double ratio = peer.seconds / ours.seconds;
      ratios[peer.entry.kernel].emplace(ours.entry.shape, ratio);
      add_row({peer.entry.kernel, time_of(peer), fixed(ratio, 2, "x")});
    }
    if (rows.size() == rows_before) add_row({"none", "-", "-"});
  }
  print_table(rows);
  print_mean("the times", times, " us");
  for (const auto& [peer, figures] : ratios) print_mean("the ratios to " + peer, figures, "x");
}

}  // namespace MXKernels::perf
