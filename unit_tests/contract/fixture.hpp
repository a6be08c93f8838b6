// Runs one case over every form of operand and every kernel that a target lists.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <limits>
#include <memory>
#include <vector>

#include "support/compare.hpp"
#include "support/gemm_case.hpp"
#include "support/operands.hpp"
#include "support/target.hpp"

namespace MXKernels::test {

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

inline constexpr ScaleRule all_rules[] = {ScaleRule::even, ScaleRule::floor, ScaleRule::ratio_ceil,
                                          ScaleRule::ceil};
// Those that hold every bfloat16.
inline constexpr ScalarType wide_types[] = {ScalarType::bf16, ScalarType::f32, ScalarType::f64};
inline constexpr ScalarType all_types[] = {ScalarType::bf16, ScalarType::f32, ScalarType::f64,
                                           ScalarType::f16};
inline constexpr Format all_formats[] = {Format::mxfp4, Format::mxfp6,      Format::mxfp6_e3m2,
                                         Format::mxfp8, Format::mxfp8_e5m2, Format::mxint8};
inline constexpr Activation all_activations[] = {
    Activation::relu,    Activation::gelu,   Activation::silu,          Activation::tanh,
    Activation::sigmoid, Activation::swiglu, Activation::swiglu_gpt_oss};

enum class Kernels : std::uint8_t { all, tuned };

inline bool is_tuned(const KernelInfo& kernel) {
  return kernel.name != "portable" && kernel.name != "reference" && kernel.name != "blas";
}

class Contract : public testing::TestWithParam<TargetFactory> {
 protected:
  void SetUp() override;
  void TearDown() override;

  Target& target() { return *target_; }

  // Each kind of A, type, layout and misalignment, in at least one combination.
  std::vector<GemmForm> gemm_forms() const;
  std::vector<GemmForm> gemm_forms(OperandKind kind) const;
  // As a caller who wants speed would bring them.
  std::vector<GemmForm> one_form_of_each_kind() const;
  std::vector<PackedForm> packed_forms() const;
  static std::vector<DenseForm> dense_forms(ScalarType type);

  // Calls `inspect` with the C of each listed kernel, the chosen one first.
  using Inspection = std::function<void(const KernelInfo&, const Table& c)>;
  void run_gemm_kernels(const GemmCase& test, const GemmForm& form, const Inspection& inspect,
                        Kernels which = Kernels::all);

  // Against the model.
  void expect_gemm(const GemmCase& test, const std::vector<GemmForm>& forms);
  void expect_gemm(const GemmCase& test) { expect_gemm(test, gemm_forms()); }
  // Against a product that is known otherwise.
  void expect_gemm(const GemmCase& test, const std::vector<GemmForm>& forms,
                   const Product& expected);

  // Skips the test on a device that has no tuned kernels.
  void expect_tuned_choice(const GemmCase& test, const std::vector<GemmForm>& forms);

  void expect_quantize(const Table& values, const DenseForm& from, const PackedForm& to,
                       ScaleRule rule, const BlockTable& expected, int hadamard = 0);
  void expect_rotation(const Table& values, const DenseForm& from, const DenseForm& to,
                       int hadamard, const Table& expected);
  void expect_dequantize(const BlockTable& blocks, const PackedForm& from, const DenseForm& to,
                         const Table& expected);
  void expect_repack(const BlockTable& blocks, const PackedForm& from, const PackedForm& to);

 private:
  void run(const AnyProblem& problem, const KernelInfo& kernel);

  std::unique_ptr<Target> target_;
  bool ran_a_kernel_ = false;
};

}  // namespace MXKernels::test
