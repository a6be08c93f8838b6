#include "counted_call.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <set>
#include <stdexcept>

#include "backends/hip/tables.hpp"
#include "core/route.hpp"
#include "support/gemm_case.hpp"

namespace MXKernels::simulator {
namespace {

using namespace test;

PackedInput unallocated(Format format, Index rows, Index cols, Packing elements, Packing scales) {
  if (!can_hold_elements(elements, format)) elements = Packing::row_major;
  return {.elements = {.pitch = element_extents(elements, rows, cols, format).bytes_per_row,
                       .packing = elements},
          .scales = {.pitch = scale_extents(scales, rows, cols).bytes_per_row, .packing = scales},
          .rows = rows,
          .cols = cols,
          .format = format};
}

Index groups_of(const Call& call) { return std::max<Index>(std::ssize(call.offsets) - 1, 0); }
Index all_cols(const Call& call) { return std::max<Index>(groups_of(call), 1) * call.n; }
Index cols_of_b(const Call& call) { return call.is_b_transposed ? call.n : call.k; }
Index rows_of_b(const Call& call) { return all_cols(call) * call.k / cols_of_b(call); }

template <class Void>
Dense<Void> unallocated(const Call& call, Index cols) {
  return {.type = call.type,
          .rows = call.m,
          .cols = cols,
          .row_stride = call.is_layout_left ? 1 : cols,
          .col_stride = call.is_layout_left ? call.m : 1};
}

GemmProblem unallocated(const Call& call) {
  const Epilogue epilogue{.activation = call.activation};
  return {
      .a = {.kind = call.a,
            .quantized_to = call.a_format,
            .hadamard = call.a == OperandKind::quantized ? call.hadamard : 0,
            .dense = unallocated<const void>(call, call.k),
            .packed = unallocated(call.a_format, call.m, call.k, Packing::row_major, call.layout)},
      .b = unallocated(call.b_format, rows_of_b(call), cols_of_b(call), call.layout, call.layout),
      .c = unallocated<void>(call, epilogue.is_gated() ? call.n / 2 : call.n),
      .epilogue = epilogue,
      .groups = {.count = groups_of(call)},
      .is_b_transposed = call.is_b_transposed};
}

Index packed_bytes(Format format, Index rows, Index cols) {
  return rows * blocks_in(cols) * (bytes_per_block(format) + 1);
}

template <class Value>
Index sum_over(const std::vector<LaunchCounts>& launches, const Value& value) {
  Index total = 0;
  for (const LaunchCounts& launch : launches) total += value(launch);
  return total;
}

}  // namespace

std::vector<Index> random_offsets(Index groups, Index m) {
  std::mt19937 random(1);
  std::vector<Index> offsets(groups + 1);
  for (Index row = 0; row < m; ++row) ++offsets[1 + random() % groups];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

std::vector<RankedKernel> rank(const Gpu& gpu, const Call& call, std::size_t workspace_bytes) {
  return rank_kernels(gpu, unallocated(call), workspace_bytes);
}

std::optional<Planned> plan(const Gpu& gpu, const Call& call, const std::string& kernel) {
  const auto [route, name] = parse_name(kernel);
  const Steps steps =
      steps_for(unallocated(call), route, {0, call.m}, {.staged_scales = Packing::aiter}, nullptr);
  const auto name_of = [](const hip::NamedRecipe& named) { return named.name.c_str(); };
  const auto* named = std::ranges::find(hip::gemm_recipes, name, name_of);
  if (named == hip::gemm_recipes.end() || steps.copy || steps.epilogue) return {};

  const hip::Tiling shape = named->recipe.tiling();
  Planned planned{.tile_rows = shape.rows, .tile_cols = shape.cols, .launches = {}};
  const auto add_pass = [&](const auto& pass) {
    if (!pass) return true;
    const std::optional<hip::Cost> cost = hip::cost_of(*pass, gpu.device);
    if (cost) planned.launches.push_back(cost->demand);
    return cost.has_value();
  };
  if (!add_pass(steps.quantize) || !add_pass(steps.dequantize)) return {};
  const std::optional<hip::GemmPlan> product =
      hip::plan_gemm(named->recipe, steps.product, gpu.device, &planned.launches);
  if (!product || steps.staged_bytes + product->estimate.workspace_bytes > gpu.slab_budget)
    return {};
  return planned;
}

const LaunchCounts& CallCounts::product() const {
  return *std::ranges::max_element(
      launches, {}, [](const LaunchCounts& launch) { return launch.longest_wave[Unit::matrix]; });
}

Index CallCounts::bytes_read(const std::string& region) const {
  return sum_over(launches, [&](const auto& launch) { return launch.bytes_read.at(region); });
}

Index CallCounts::max_bytes_read_by_a_workgroup() const {
  return std::ranges::max(launches, {}, &LaunchCounts::max_bytes_read_by_a_workgroup)
      .max_bytes_read_by_a_workgroup;
}

Index CallCounts::round_trips() const {
  return sum_over(launches, [](const auto& launch) { return launch.round_trips; });
}

Index CallCounts::bank_conflicts() const {
  return sum_over(launches, [](const auto& launch) { return launch.bank_conflicts; });
}

Index CallCounts::instructions() const {
  return sum_over(launches, [](const auto& launch) { return launch.longest_wave.total(); });
}

Index bytes_of_a(const Call& call) {
  return call.a == OperandKind::prequantized ? packed_bytes(call.a_format, call.m, call.k)
                                             : size_of(call.type) * call.m * call.k;
}

Index bytes_of_b(const Call& call) {
  const std::set<Index> different(call.offsets.begin(), call.offsets.end());
  return packed_bytes(call.b_format, call.n * call.k / cols_of_b(call), cols_of_b(call)) *
         (call.offsets.empty() ? 1 : std::ssize(different) - 1);
}

CallCounts count(const Gpu& gpu, const Call& call, const std::string& kernel) {
  GemmCase test{.a = rounded(call.type, normal_table(call.m, call.k, 1)),
                .b = quantize_table(normal_table(rows_of_b(call), cols_of_b(call), 2),
                                    ScaleRule::even, call.b_format),
                .is_b_transposed = call.is_b_transposed};
  test.a_format = call.a_format;
  test.hadamard = call.a == OperandKind::weight_only ? 0 : call.hadamard;
  test.epilogue.activation = call.activation;
  if (call.activation != Activation::none) test.bias = normal_table(1, all_cols(call), 3);
  test.offsets = call.offsets;
  const DenseForm dense{.type = call.type,
                        .order = call.is_layout_left ? Order::left : Order::right};
  const GemmOperands operands(test, {.kind = call.a,
                                     .a = dense,
                                     .a_packed = {.scales = call.layout},
                                     .b = packed_as(call.layout),
                                     .c = dense,
                                     .bias = {.type = call.type}});
  const HostDense c = operands.fresh_c();
  const GemmProblem problem = operands.problem(c);

  const std::vector<RankedKernel> ranked = rank_kernels(gpu, problem);
  const auto found =
      std::ranges::find(ranked, kernel, [](const RankedKernel& next) { return next.kernel.name; });
  if (found == ranked.end()) throw std::invalid_argument(kernel + " cannot run this call");
  const CallCounts counts{simulate(gpu, problem, found->kernel, 0)};

  const testing::AssertionResult verdict =
      keeps_contract(c.table(), call.type, model_product(test, call.a), test);
  if (!verdict) throw std::runtime_error(kernel + " is wrong: " + verdict.message());
  return counts;
}

LoopCounts count_main_loop(const Gpu& gpu, Call call) {
  constexpr Index turn = 768;  // a whole number of turns of every kernel's loop
  call.m = call.n = call.k = 8192;
  const std::string kernel = rank(gpu, call).at(0).kernel.name;
  call.m = call.n = 128;
  call.k = 2 * turn;
  const LaunchCounts shorter = count(gpu, call, kernel).product();
  call.k = 3 * turn;
  const LaunchCounts longer = count(gpu, call, kernel).product();
  LoopCounts loop{.kernel = kernel,
                  .per_256 = {},
                  .bank_conflicts = longer.bank_conflicts,
                  .min_mfmas_over_a_load = longer.min_mfmas_over_a_load.value_or(0)};
  for (int i = 0; i < unit_count; ++i) {
    const auto unit = static_cast<Unit>(i);
    loop.per_256.at(i) =
        static_cast<double>(longer.longest_wave[unit] - shorter.longest_wave[unit]) * 256 / turn;
  }
  return loop;
}

}  // namespace MXKernels::simulator
