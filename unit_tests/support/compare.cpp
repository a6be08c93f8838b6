#include "compare.hpp"

#include <algorithm>
#include <cmath>

#include "backends/reference/activation.hpp"

namespace MXKernels::test {
namespace {

double unit_roundoff(ScalarType type) {
  switch (type) {
    case ScalarType::bf16:
      return 0x1p-8;
    case ScalarType::f32:
      return 0x1p-24;
    case ScalarType::f64:
      return 0x1p-53;
    case ScalarType::f16:
      return 0x1p-11;
  }
  return 0;
}

// A right value, and how far below and above it the contract lets a kernel be.
struct Allowed {
  double value;
  double least;
  double most;
};

Allowed around(double value, double bound) {
  if (!std::isfinite(value)) return {value, value, value};
  return {value, value - bound, value + bound};
}

Allowed widened(const Allowed& allowed, double relative, double absolute = 0) {
  if (!std::isfinite(allowed.value)) return allowed;
  return {allowed.value, allowed.least - relative * std::abs(allowed.least) - absolute,
          allowed.most + relative * std::abs(allowed.most) + absolute};
}

Allowed linear_part(const Product& product, const Epilogue& epilogue, const Table& before,
                    Index row, Index col) {
  const double scaled = epilogue.alpha * product.values(row, col);
  const double kept = epilogue.beta == 0 ? 0 : epilogue.beta * before(row, col);
  const double bias = epilogue.has_bias() ? load_value<double>(epilogue.bias, 0, col) : 0;
  double bound = std::abs(epilogue.alpha) * product.tolerance(row, col);
  const double terms = std::abs(scaled) + std::abs(kept) + std::abs(bias) + bound;
  if (epilogue.alpha != 1 || epilogue.beta != 0) bound += 0x1p-23 * terms;
  if (epilogue.has_bias()) bound += 0x1p-23 * terms;
  return around(scaled + kept + bias, bound);
}

Allowed activated(const Epilogue& epilogue, Allowed x, Allowed up) {
  const Activation activation = epilogue.activation;
  const bool is_exact = activation == Activation::none || activation == Activation::relu;
  if (!is_exact) {
    x = widened(x, 0x1p-21);
    up = widened(up, 0x1p-21);
  }
  Allowed result = around(reference::activate(epilogue, x.value, up.value), 0);
  if (!std::isfinite(result.value)) return result;
  // Each is monotonic on either side of its minimum: GELU's, SiLU's or that of gpt-oss's gate.
  for (const double at : {x.least, x.most, -0.751791525, -1.278464543, -0.751154255}) {
    for (const double up_at : {up.least, up.most}) {
      const double value = reference::activate(epilogue, std::clamp(at, x.least, x.most), up_at);
      result.least = std::min(result.least, value);
      result.most = std::max(result.most, value);
    }
  }
  if (is_exact) return result;
  return widened(result, 0x1p-19, 0x1p-118 * (epilogue.is_gated() ? 1 + std::abs(up.value) : 1));
}

// `check` calls its last argument, with the text of the failure, for an entry that is wrong.
template <class Check>
testing::AssertionResult check_entries(Index rows, Index cols, const Check& check) {
  Index wrong = 0;
  testing::Message first;
  for (Index row = 0; row < rows; ++row) {
    for (Index col = 0; col < cols; ++col) {
      const auto report = [&](const auto&... parts) {
        if (wrong++ == 0) ((first << "at (" << row << ", " << col << "): ") << ... << parts);
      };
      check(row, col, report);
    }
  }
  if (wrong == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << wrong << " of " << rows << " x " << cols << " are wrong, first " << first;
}

}  // namespace

testing::AssertionResult same_blocks(const BlockTable& actual, const BlockTable& expected) {
  if (actual.rows != expected.rows || actual.cols != expected.cols) {
    return testing::AssertionFailure() << "the shapes differ";
  }
  const auto check = [&](Index row, Index block, const auto& report) {
    const UnpackedBlock& got = actual(row, block);
    const UnpackedBlock& wanted = expected(row, block);
    if (got.scale != wanted.scale) {
      return report("scale ", int{got.scale}, ", not ", int{wanted.scale});
    }
    for (int j = 0; j < block_size; ++j) {
      if (got.codes.code(j) != wanted.codes.code(j)) {
        return report("code ", j, " is ", got.codes.code(j), ", not ", wanted.codes.code(j),
                      ", at scale ", int{got.scale});
      }
    }
  };
  return check_entries(expected.rows, blocks_in(expected.cols), check);
}

testing::AssertionResult same_values(const Table& actual, const Table& expected, ScalarType type) {
  if (actual.rows != expected.rows || actual.cols != expected.cols) {
    return testing::AssertionFailure() << "the shapes differ";
  }
  return check_entries(expected.rows, expected.cols, [&](Index row, Index col, const auto& report) {
    const double got = actual(row, col);
    const double wanted = rounded(type, expected(row, col));
    const bool same = std::isnan(wanted)
                          ? std::isnan(got)
                          : got == wanted && std::signbit(got) == std::signbit(wanted);
    if (!same) report(got, ", not ", wanted);
  });
}

testing::AssertionResult keeps_contract(const Table& actual, ScalarType type,
                                        const Product& product, const Epilogue& epilogue,
                                        const Table& before) {
  const Index step = epilogue.is_gated() ? 2 : 1;
  if (actual.rows != product.values.rows || actual.cols * step != product.values.cols) {
    return testing::AssertionFailure() << "the shapes differ";
  }
  return check_entries(actual.rows, actual.cols, [&](Index row, Index col, const auto& report) {
    const double got = actual(row, col);
    Allowed allowed = linear_part(product, epilogue, before, row, col * step);
    if (epilogue.activation != Activation::none) {
      allowed = activated(epilogue, allowed,
                          linear_part(product, epilogue, before, row, col * step + step - 1));
    }
    const double wanted = allowed.value;
    if (std::isnan(wanted)) {
      if (!std::isnan(got)) report(got, ", not NaN");
    } else if (allowed.least == allowed.most) {
      if (got != rounded(type, wanted)) report(got, ", not exactly ", rounded(type, wanted));
    } else {
      auto [value, least, most] = widened(allowed, unit_roundoff(type));
      if (type == ScalarType::f16) {  // where results overflow, and become subnormal
        least = rounded(type, allowed.least);
        most = rounded(type, allowed.most);
      }
      if (!(got >= least && got <= most))
        report(got, ", not ", value, " in [", least, ", ", most, "]");
    }
  });
}

}  // namespace MXKernels::test
