// A product as values, the forms in which a caller may bring it, and its right result.
#pragma once

#include <algorithm>
#include <ostream>
#include <vector>

#include "compare.hpp"
#include "operands.hpp"

namespace MXKernels::test {

struct GemmForm {
  OperandKind kind = OperandKind::quantized;
  DenseForm a = {};
  PackedForm a_packed = {};
  PackedForm b = packed_as(Packing::aiter);
  DenseForm c = {};
  DenseForm bias = {};
  OffsetsForm offsets = {};
};

inline constexpr GemmForm main_job{};

struct GemmCase {
  Table a;  // the values that the caller has, before any quantisation
  BlockTable b;
  ScaleRule rule = ScaleRule::even;
  Epilogue epilogue = {};           // without its bias
  Table c = {};                     // C before the call; NaN if empty
  Table bias = {};                  // one row, or none
  std::vector<Index> offsets = {};  // none for a plain product
  Format a_format = Format::mxfp4;
  int hadamard = 0;  // of an A that is not weight-only
  bool is_b_transposed = false;
  Accumulation accumulation = Accumulation::fp32;

  BlockTable quantized_a() const { return quantize_table(rotated(a, hadamard), rule, a_format); }

  Index groups() const { return std::max<Index>(std::ssize(offsets) - 1, 1); }
  Index n() const { return is_b_transposed ? b.cols : b.rows / groups(); }
  // Where the offsets do not overlap.
  Interval rows_of(Index group) const;
};

GemmCase normal_case(Index m, Index n, Index k);

std::ostream& operator<<(std::ostream& out, const GemmForm& form);
std::ostream& operator<<(std::ostream& out, const GemmCase& test);

// The case with the values that the types of the form hold.
GemmCase rounded(const GemmForm& form, GemmCase test);

// One case in one form, in host memory.
class GemmOperands {
 public:
  GemmOperands(const GemmCase& test, const GemmForm& form);

  HostDense fresh_c() const;
  GemmProblem problem(const HostDense& c) const;

 private:
  const GemmCase& test_;
  GemmForm form_;
  HostDense a_;
  HostPacked a_packed_;
  HostPacked b_;
  HostDense bias_;
  HostOffsets offsets_;
};

// The model's product for this kind of A.
Product model_product(const GemmCase& test, OperandKind kind);

// A product that must come out bit for bit.
Product exactly(const Table& values);

// Each group's rows keep the contract, and the other rows are as they were.
testing::AssertionResult keeps_contract(const Table& actual, ScalarType type,
                                        const Product& product, const GemmCase& test);

}  // namespace MXKernels::test
