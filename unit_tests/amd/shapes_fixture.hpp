// Runs a product on those of a target's AMD kernels that a test names.
#pragma once

#include <set>

#include "contract/fixture.hpp"

namespace MXKernels::test {

class AmdShapes : public Contract {
 protected:
  // Adds the names of the kernels that ran to `ran_`.
  void expect_right(const GemmCase& test, const GemmForm& form, std::string_view name_part,
                    const Product& expected) {
    const GemmOperands operands(test, form);
    for (const KernelInfo& kernel : target().kernels(operands.problem(operands.fresh_c()))) {
      if (!is_tuned(kernel) || kernel.name.find(name_part) == std::string::npos) continue;
      SCOPED_TRACE(testing::Message() << kernel.name << ' ' << test);
      const HostDense c = operands.fresh_c();
      target().run(operands.problem(c), kernel);
      EXPECT_TRUE(c.buffer().only_the_operand_was_written());
      EXPECT_TRUE(keeps_contract(c.table(), form.c.type, expected, test));
      ran_.insert(kernel.name);
    }
  }

  void expect_right(const GemmCase& test, const GemmForm& form, std::string_view name_part) {
    expect_right(test, form, name_part, model_product(test, form.kind));
  }

  void expect_right(Index m, Index n, Index k, const GemmForm& form, std::string_view name_part) {
    expect_right(normal_case(m, n, k), form, name_part);
  }

  void TearDown() override {
    if (ran_.empty() && !IsSkipped()) GTEST_SKIP() << "this device has no such kernel";
  }

  std::set<std::string> ran_;
};

inline constexpr PackedForm aiter = packed_as(Packing::aiter);
inline constexpr GemmForm packed_a{.kind = OperandKind::prequantized,
                                   .a_packed = {.scales = Packing::aiter}};

inline GemmCase experts(const std::vector<Index>& offsets, Index m, Index n, Index k) {
  GemmCase test = normal_case(m, (std::ssize(offsets) - 1) * n, k);
  test.bias = normal_table(1, test.b.rows, 3);
  test.offsets = offsets;
  return test;
}

}  // namespace MXKernels::test
