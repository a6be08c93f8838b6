#include "compare.hpp"

#include <cmath>

namespace MXKernels::test {
namespace {

double round_to(ScalarType type, double value) {
  if (type == ScalarType::bf16) return to_bfloat16(value);
  return type == ScalarType::f32 ? static_cast<float>(value) : value;
}

double unit_roundoff(ScalarType type) {
  if (type == ScalarType::bf16) return 0x1p-8;
  return type == ScalarType::f32 ? 0x1p-24 : 0x1p-53;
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
    const Block& got = actual(row, block);
    const Block& wanted = expected(row, block);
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
    const double wanted = round_to(type, expected(row, col));
    const bool same = std::isnan(wanted)
                          ? std::isnan(got)
                          : got == wanted && std::signbit(got) == std::signbit(wanted);
    if (!same) report(got, ", not ", wanted);
  });
}

testing::AssertionResult keeps_contract(const Table& actual, ScalarType type,
                                        const Product& product, const Epilogue& epilogue,
                                        const Table& before) {
  if (actual.rows != product.values.rows || actual.cols != product.values.cols) {
    return testing::AssertionFailure() << "the shapes differ";
  }
  return check_entries(actual.rows, actual.cols, [&](Index row, Index col, const auto& report) {
    const double got = actual(row, col);
    const double scaled = epilogue.alpha * product.values(row, col);
    const double kept = epilogue.beta == 0 ? 0 : epilogue.beta * before(row, col);
    const double wanted = scaled + kept;

    double bound = std::abs(epilogue.alpha) * product.tolerance(row, col);
    if (epilogue.alpha != 1 || epilogue.beta != 0) {
      bound += 0x1p-23 * (std::abs(scaled) + std::abs(kept) + bound);
    }
    if (std::isnan(wanted)) {
      if (!std::isnan(got)) report(got, ", not NaN");
    } else if (bound == 0 || std::isinf(wanted)) {
      if (got != round_to(type, wanted)) report(got, ", not exactly ", round_to(type, wanted));
    } else {
      bound += unit_roundoff(type) * (std::abs(wanted) + bound);
      if (!(std::abs(got - wanted) <= bound)) report(got, ", not ", wanted, " +- ", bound);
    }
  });
}

}  // namespace MXKernels::test
