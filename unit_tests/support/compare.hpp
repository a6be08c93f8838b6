// Comparisons that name the first entry that differs.
#pragma once

#include <gtest/gtest.h>

#include "MXKernels/records/problem.hpp"
#include "model.hpp"

namespace MXKernels::test {

testing::AssertionResult same_blocks(const BlockTable& actual, const BlockTable& expected);

// `expected` is rounded once to `type`. The signs of zeros count, and any NaN equals another.
testing::AssertionResult same_values(const Table& actual, const Table& expected, ScalarType type);

// Whether `actual`, a C of `type`, keeps the contract. `before` is read unless beta is 0. The
// bias is in host memory.
testing::AssertionResult keeps_contract(const Table& actual, ScalarType type,
                                        const Product& product, const Epilogue& epilogue = {},
                                        const Table& before = {});

}  // namespace MXKernels::test
