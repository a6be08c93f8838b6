// The command line that the benchmarks share.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "MXKernels/format/formats.hpp"
#include "MXKernels/format/options.hpp"

namespace MXKernels::perf {

struct Shape {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;

  std::string name() const;  // like 4x2880x512
  double flop() const;
  bool operator==(const Shape&) const = default;
};

inline constexpr Shape headline_shapes[] = {{4, 2880, 512},  {16, 2112, 7168}, {32, 4096, 512},
                                            {32, 2880, 512}, {64, 7168, 2048}, {256, 3072, 1536}};

enum class KindOfA : std::uint8_t { quantized, prequantized, weight_only };

// The values of A. B is always Gaussian.
enum class Data : std::uint8_t { model, gaussian };

inline constexpr Layout aiter_layout{ElementLayout::aiter, ScaleLayout::aiter};
inline constexpr Layout native_layout{ElementLayout::native, ScaleLayout::native};

struct Options {
  std::vector<Shape> shapes = {std::begin(headline_shapes), std::end(headline_shapes)};
  KindOfA a = KindOfA::quantized;
  Layout layout = aiter_layout;
  std::string kernel = {};  // empty, "all", or part of a name
  Data data = Data::model;
  detail::Format a_format = detail::Format::mxfp4;  // unless A is weight-only
  detail::Format b_format = detail::Format::mxfp4;
  int hadamard = 0;  // of both operands
};

// Starts Google Benchmark, lets the command line change `defaults`, and returns body(options).
// Prints the message of an exception, and returns 1.
int run_main(int argc, char** argv, const Options& defaults,
             const std::function<int(const Options&)>& body);

// What CTest reports as a skip.
inline constexpr int skipped_status = 77;

}  // namespace MXKernels::perf
