#include "fixture.hpp"

#include <map>

namespace MXKernels::test {
namespace {

template <class... Parts>
std::string describe(const Parts&... parts) {
  std::ostringstream text;
  ((text << parts << ' '), ...);
  return text.str();
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(On, Contract, testing::ValuesIn(targets()),
                         testing::PrintToStringParamName());

void Contract::SetUp() {
  target_ = GetParam().make();
  if (!target_) GTEST_SKIP() << GetParam().name << " is not available on this machine";
}

void Contract::TearDown() {
  if (ran_a_kernel_ || IsSkipped() || HasFailure()) return;
  GTEST_SKIP() << GetParam().name << " leaves all these problems to the portable kernel";
}

void Contract::run(const AnyProblem& problem, const KernelInfo& kernel) {
  ran_a_kernel_ = true;
  target_->run(problem, kernel);
}

std::vector<GemmForm> Contract::gemm_forms() const {
  using enum OperandKind;
  using enum ScalarType;
  const PackedForm row_major = packed_as(Packing::row_major);
  const PackedForm aiter = packed_as(Packing::aiter);
  const PackedForm native = packed_as(target_->native());
  const PackedForm odd_rows{.padding = 3, .misalignment = 1};
  const PackedForm odd_aiter{Packing::aiter, Packing::aiter, 0, 1};
  const DenseForm floats{.type = f32};
  const DenseForm left{.type = f32, .order = Order::left};
  const DenseForm padded{.padding = 24};
  const DenseForm odd{.padding = 3, .misalignment = 1};
  const DenseForm strided{.type = f64, .order = Order::strided, .padding = 1, .misalignment = 1};
  return {
      main_job,
      {.b = native, .c = floats, .bias = floats, .offsets = {.is_wide = true}},
      {.a = padded, .b = {.padding = 16}, .c = padded, .bias = {.order = Order::strided}},
      {.a = left, .b = native, .c = left, .bias = {.type = f32, .misalignment = 1}},
      {.a = odd, .b = odd_aiter, .c = odd, .bias = odd, .offsets = {.stride = 3}},
      {.a = strided, .b = {.elements = Packing::aiter}, .c = strided, .bias = strided},
      {.kind = prequantized, .a_packed = aiter, .b = aiter, .bias = floats},
      {.kind = prequantized, .a_packed = row_major, .b = row_major, .c = floats},
      {.kind = prequantized, .a_packed = native, .b = native, .c = {.order = Order::left}},
      {.kind = prequantized, .a_packed = odd_rows, .b = {.scales = Packing::aiter}, .c = odd},
      {.kind = weight_only, .b = native},
      {.kind = weight_only,
       .a = padded,
       .b = row_major,
       .c = floats,
       .bias = {.type = f64},
       .offsets = {.is_wide = true, .stride = 2}},
      {.kind = weight_only, .a = floats, .b = aiter, .c = left},
      {.kind = weight_only, .a = strided, .b = odd_rows, .c = {.type = f64}},
  };
}

std::vector<GemmForm> Contract::gemm_forms(OperandKind kind) const {
  std::vector<GemmForm> forms = gemm_forms();
  std::erase_if(forms, [&](const GemmForm& form) { return form.kind != kind; });
  return forms;
}

std::vector<GemmForm> Contract::one_form_of_each_kind() const {
  const PackedForm native = packed_as(target_->native());
  return {{.b = native},
          {.kind = OperandKind::prequantized, .a_packed = packed_as(Packing::aiter)},
          {.kind = OperandKind::weight_only, .b = native}};
}

std::vector<PackedForm> Contract::packed_forms() const {
  return {packed_as(Packing::row_major),
          packed_as(Packing::aiter),
          packed_as(target_->native()),
          {.padding = 3, .misalignment = 1},
          {.elements = Packing::aiter, .misalignment = 1},
          {.elements = target_->native(), .scales = Packing::aiter}};
}

std::vector<DenseForm> Contract::dense_forms(ScalarType type) {
  return {{.type = type},
          {.type = type, .padding = 3, .misalignment = 1},
          {.type = type, .order = Order::left, .padding = 1},
          {.type = type, .order = Order::strided}};
}

void Contract::run_gemm_kernels(const GemmCase& test, const GemmForm& form,
                                const Inspection& inspect, Kernels which) {
  const GemmOperands operands(test, form);
  for (const KernelInfo& kernel : target_->kernels(operands.problem(operands.fresh_c()))) {
    if (which == Kernels::tuned && !is_tuned(kernel)) continue;
    SCOPED_TRACE(describe(kernel.name, test, form));
    const HostDense c = operands.fresh_c();
    run(operands.problem(c), kernel);
    EXPECT_TRUE(c.buffer().only_the_operand_was_written());
    inspect(kernel, c.table());
  }
}

void Contract::expect_tuned_choice(const GemmCase& test, const std::vector<GemmForm>& forms) {
  if (!target_->is_tuned()) GTEST_SKIP() << "there are no tuned kernels for this device";
  ran_a_kernel_ = true;
  for (const GemmForm& form : forms) {
    const GemmOperands operands(test, form);
    const auto listed = target_->kernels(operands.problem(operands.fresh_c()));
    EXPECT_TRUE(!listed.empty() && is_tuned(listed.front())) << describe(test, form);
  }
}

void Contract::expect_gemm(const GemmCase& test, const std::vector<GemmForm>& forms,
                           const Product& expected) {
  for (const GemmForm& form : forms) {
    run_gemm_kernels(test, form, [&](const KernelInfo& /*kernel*/, const Table& c) {
      EXPECT_TRUE(keeps_contract(c, form.c.type, expected, test));
    });
  }
}

void Contract::expect_gemm(const GemmCase& test, const std::vector<GemmForm>& forms) {
  std::map<OperandKind, std::vector<GemmForm>> by_kind;
  for (const GemmForm& form : forms) by_kind[form.kind].push_back(form);
  for (const auto& [kind, alike] : by_kind) expect_gemm(test, alike, model_product(test, kind));
}

void Contract::expect_quantize(const Table& values, const DenseForm& from, const PackedForm& to,
                               ScaleRule rule, const BlockTable& expected, int hadamard) {
  const HostDense input(values, from);
  const auto fresh = [&] { return HostPacked(values.rows, values.cols, to, expected.format); };
  const auto problem_for = [&](const HostPacked& output) {
    return QuantizeProblem{
        .from = input.input(), .to = output.output(), .rule = rule, .hadamard = hadamard};
  };
  for (const KernelInfo& kernel : target_->kernels(problem_for(fresh()))) {
    SCOPED_TRACE(describe(kernel.name, element_format(expected.format).name, "rotated by", hadamard,
                          "rule", static_cast<int>(rule), "from", from, "to", to));
    const HostPacked output = fresh();
    run(problem_for(output), kernel);
    EXPECT_TRUE(output.only_the_operand_was_written());
    EXPECT_TRUE(same_blocks(output.table(), expected));
  }
}

void Contract::expect_rotation(const Table& values, const DenseForm& from, const DenseForm& to,
                               int hadamard, const Table& expected) {
  const HostDense input(values, from);
  const auto fresh = [&] { return HostDense(values.rows, values.cols, to); };
  const auto problem_for = [&](const HostDense& output) {
    return CopyProblem{.from = input.input(), .to = output.output(), .hadamard = hadamard};
  };
  for (const KernelInfo& kernel : target_->kernels(problem_for(fresh()))) {
    SCOPED_TRACE(describe(kernel.name, "rotated by", hadamard, "from", from, "to", to));
    const HostDense output = fresh();
    run(problem_for(output), kernel);
    EXPECT_TRUE(output.buffer().only_the_operand_was_written());
    EXPECT_TRUE(same_values(output.table(), expected, to.type));
  }
}

void Contract::expect_dequantize(const BlockTable& blocks, const PackedForm& from,
                                 const DenseForm& to, const Table& expected) {
  const HostPacked input(blocks, from);
  const auto fresh = [&] { return HostDense(blocks.rows, blocks.cols, to); };
  const auto problem_for = [&](const HostDense& output) {
    return DequantizeProblem{.from = input.input(), .to = output.output()};
  };
  for (const KernelInfo& kernel : target_->kernels(problem_for(fresh()))) {
    SCOPED_TRACE(describe(kernel.name, element_format(blocks.format).name, "from", from, "to", to));
    const HostDense output = fresh();
    run(problem_for(output), kernel);
    EXPECT_TRUE(output.buffer().only_the_operand_was_written());
    EXPECT_TRUE(same_values(output.table(), expected, to.type));
  }
}

void Contract::expect_repack(const BlockTable& blocks, const PackedForm& from,
                             const PackedForm& to) {
  const HostPacked input(blocks, from);
  const auto fresh = [&] { return HostPacked(blocks.rows, blocks.cols, to, blocks.format); };
  const auto problem_for = [&](const HostPacked& output) {
    return RepackProblem{.from = input.input(), .to = output.output()};
  };
  for (const KernelInfo& kernel : target_->kernels(problem_for(fresh()))) {
    SCOPED_TRACE(describe(kernel.name, element_format(blocks.format).name, "from", from, "to", to));
    const HostPacked output = fresh();
    run(problem_for(output), kernel);
    EXPECT_TRUE(output.only_the_operand_was_written());
    EXPECT_TRUE(same_blocks(output.table(), blocks));
  }
}

}  // namespace MXKernels::test
