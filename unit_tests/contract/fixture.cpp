#include "fixture.hpp"

#include <map>

namespace MXKernels::test {
namespace {

std::ostream& operator<<(std::ostream& out, const GemmForm& form) {
  if (form.kind == OperandKind::prequantized) {
    out << "A: " << form.a_packed;
  } else {
    out << (form.kind == OperandKind::quantized ? "A: quantized " : "A: ") << form.a;
  }
  return out << "; B: " << form.b << "; C: " << form.c;
}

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

void Contract::run(const AnyProblem& problem, const ListedKernel& kernel) {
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
      {.b = native, .c = floats},
      {.a = padded, .b = {.padding = 16}, .c = padded},
      {.a = left, .b = native, .c = left},
      {.a = odd, .b = odd_aiter, .c = odd},
      {.a = strided, .b = {.elements = Packing::aiter}, .c = strided},
      {.kind = prequantized, .a_packed = aiter, .b = aiter},
      {.kind = prequantized, .a_packed = row_major, .b = row_major, .c = floats},
      {.kind = prequantized, .a_packed = native, .b = native, .c = {.order = Order::left}},
      {.kind = prequantized, .a_packed = odd_rows, .b = {.scales = Packing::aiter}, .c = odd},
      {.kind = weight_only, .b = native},
      {.kind = weight_only, .a = padded, .b = row_major, .c = floats},
      {.kind = weight_only, .a = floats, .b = aiter, .c = left},
      {.kind = weight_only, .a = strided, .b = odd_rows, .c = {.type = f64}},
  };
}

std::vector<GemmForm> Contract::gemm_forms(OperandKind kind) const {
  std::vector<GemmForm> forms = gemm_forms();
  std::erase_if(forms, [&](const GemmForm& form) { return form.kind != kind; });
  return forms;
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
  const bool is_packed = form.kind == OperandKind::prequantized;
  const HostDense a(is_packed ? Table() : test.a, form.a);
  const HostPacked a_packed(quantize_table(is_packed ? test.a : Table(), test.rule), form.a_packed);
  const HostPacked b(test.b, form.b);
  const auto fresh_c = [&] {
    return test.c.values.empty() ? HostDense(test.a.rows, test.b.rows, form.c)
                                 : HostDense(test.c, form.c);
  };
  const auto problem_for = [&](const HostDense& c) {
    return GemmProblem{.a_kind = form.kind,
                       .rule = test.rule,
                       .a_dense = a.input(),
                       .a_packed = a_packed.input(),
                       .b = b.input(),
                       .c = c.output(),
                       .epilogue = test.epilogue};
  };
  for (const ListedKernel& kernel : target_->kernels(problem_for(fresh_c()))) {
    if (which == Kernels::tuned && !is_tuned(kernel)) continue;
    SCOPED_TRACE(describe(kernel.name, test.a.rows, 'x', test.b.rows, 'x', test.a.cols, form));
    const HostDense c = fresh_c();
    run(problem_for(c), kernel);
    EXPECT_TRUE(c.buffer().only_the_operand_was_written());
    inspect(kernel, c.table());
  }
}

void Contract::expect_gemm(const GemmCase& test, const std::vector<GemmForm>& forms,
                           const Product& expected) {
  for (const GemmForm& form : forms) {
    run_gemm_kernels(test, form, [&](const ListedKernel& /*kernel*/, const Table& c) {
      EXPECT_TRUE(keeps_contract(c, form.c.type, expected, test.epilogue, test.c));
    });
  }
}

void Contract::expect_gemm(const GemmCase& test, const std::vector<GemmForm>& forms) {
  std::map<OperandKind, std::vector<GemmForm>> by_kind;
  for (const GemmForm& form : forms) by_kind[form.kind].push_back(form);
  for (const auto& [kind, alike] : by_kind) expect_gemm(test, alike, model_product(test, kind));
}

void Contract::expect_quantize(const Table& values, const DenseForm& from, const PackedForm& to,
                               ScaleRule rule, const BlockTable& expected) {
  const HostDense input(values, from);
  const auto fresh = [&] { return HostPacked(values.rows, values.cols, to); };
  const auto problem_for = [&](const HostPacked& output) {
    return QuantizeProblem{.from = input.input(), .to = output.output(), .rule = rule};
  };
  for (const ListedKernel& kernel : target_->kernels(problem_for(fresh()))) {
    SCOPED_TRACE(describe(kernel.name, "rule", static_cast<int>(rule), "from", from, "to", to));
    const HostPacked output = fresh();
    run(problem_for(output), kernel);
    EXPECT_TRUE(output.only_the_operand_was_written());
    EXPECT_TRUE(same_blocks(output.table(), expected));
  }
}

void Contract::expect_dequantize(const BlockTable& blocks, const PackedForm& from,
                                 const DenseForm& to, const Table& expected) {
  const HostPacked input(blocks, from);
  const auto fresh = [&] { return HostDense(blocks.rows, blocks.cols, to); };
  const auto problem_for = [&](const HostDense& output) {
    return DequantizeProblem{.from = input.input(), .to = output.output()};
  };
  for (const ListedKernel& kernel : target_->kernels(problem_for(fresh()))) {
    SCOPED_TRACE(describe(kernel.name, "from", from, "to", to));
    const HostDense output = fresh();
    run(problem_for(output), kernel);
    EXPECT_TRUE(output.buffer().only_the_operand_was_written());
    EXPECT_TRUE(same_values(output.table(), expected, to.type));
  }
}

void Contract::expect_repack(const BlockTable& blocks, const PackedForm& from,
                             const PackedForm& to) {
  const HostPacked input(blocks, from);
  const auto fresh = [&] { return HostPacked(blocks.rows, blocks.cols, to); };
  const auto problem_for = [&](const HostPacked& output) {
    return RepackProblem{.from = input.input(), .to = output.output()};
  };
  for (const ListedKernel& kernel : target_->kernels(problem_for(fresh()))) {
    SCOPED_TRACE(describe(kernel.name, "from", from, "to", to));
    const HostPacked output = fresh();
    run(problem_for(output), kernel);
    EXPECT_TRUE(output.only_the_operand_was_written());
    EXPECT_TRUE(same_blocks(output.table(), blocks));
  }
}

Product model_product(const GemmCase& test, OperandKind kind) {
  return multiply(kind == OperandKind::weight_only
                      ? test.a
                      : dequantize_table(quantize_table(test.a, test.rule)),
                  dequantize_table(test.b));
}

Product exactly(const Table& values) {
  return {.values = values, .tolerance = Table(values.rows, values.cols)};
}

}  // namespace MXKernels::test
