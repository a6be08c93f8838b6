// What the AMD kernels do on each shape, counted in the simulator, beside the least that any kernel
// could. Every result is checked first. With --plan it simulates nothing, and prints the chosen
// kernels with their modelled times. Nothing here is a measured time.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "amd/counted_call.hpp"
#include "common/options.hpp"

namespace MXKernels::detail::hip {
// NOLINTNEXTLINE(misc-use-internal-linkage): the JSON library finds it by its argument's namespace
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Demand, products, passes, matrix_cycles, vector_cycles, load_kib,
                                   round_trips, memory_kib, store_kib)
}  // namespace MXKernels::detail::hip

namespace MXKernels::perf {
namespace {

using namespace simulator;
using detail::OperandKind;
using Row = nlohmann::ordered_json;

struct Request : Options {
  detail::ScalarType type = detail::ScalarType::bf16;
  bool is_layout_left = false;
  bool is_b_transposed = false;
};

Call call_for(const Shape& shape, const Request& options) {
  const OperandKind a = options.a == KindOfA::quantized      ? OperandKind::quantized
                        : options.a == KindOfA::prequantized ? OperandKind::prequantized
                                                             : OperandKind::weight_only;
  const bool is_plain = options.layout == Layout{};
  return {.m = shape.m,
          .n = shape.n,
          .k = shape.k,
          .a = a,
          .layout = is_plain ? detail::Packing::row_major : detail::Packing::aiter,
          .a_format = options.a_format,
          .b_format = options.b_format,
          .hadamard = options.hadamard,
          .type = options.type,
          .is_layout_left = options.is_layout_left,
          .is_b_transposed = options.is_b_transposed};
}

double rounded(double value) { return std::round(value * 100) / 100; }
double kib(Index bytes) { return rounded(static_cast<double>(bytes) / 1024); }

template <class Counts>
void add_instructions(Row& row, const Counts& counts) {
  const std::pair<const char*, Unit> columns[] = {
      {"MFMA", Unit::matrix},        {"vector", Unit::vector},    {"scalar", Unit::scalar},
      {"LDS reads", Unit::lds_read}, {"writes", Unit::lds_write}, {"loads", Unit::global_load},
      {"stores", Unit::global_store}};
  for (const auto& [name, unit] : columns) row[name] = rounded(static_cast<double>(counts[unit]));
}

// If every wave took an equal share of the 16x16 tiles.
Index least_mfmas_per_wave(const Gpu& gpu, const Call& call, Index waves) {
  const bool is_gfx950 = gpu.device.architecture == Architecture::gfx950;
  const bool is_weight_only = call.a == OperandKind::weight_only;
  const Index k_per_mfma = is_weight_only && call.type == detail::ScalarType::f64 ? 4
                           : !is_gfx950                                           ? 16
                           : is_weight_only                                       ? 32
                                                                                  : 128;
  using detail::ceil_div;
  return ceil_div(ceil_div(call.m, 16) * ceil_div(call.n, 16) * ceil_div(call.k, k_per_mfma),
                  waves);
}

struct Tables {
  std::vector<Row> traffic;
  std::vector<Row> instructions;
  std::vector<Row> epilogues;
  std::vector<Row> groups;
  std::vector<Row> main_loops;
};

void add_call(Tables& tables, const Gpu& gpu, const Shape& shape, const Call& call,
              const RankedKernel& ranked) {
  const CallCounts counts = count(gpu, call, ranked.kernel.name);
  const Row key{{"GPU", gpu.name}, {"shape", shape.name()}, {"kernel", ranked.kernel.name}};
  tables.traffic.emplace_back(key).update(
      {{"launches", counts.launches.size()},
       {"groups", counts.product().workgroups},
       {"trips", counts.round_trips()},
       {"A KiB", kib(counts.bytes_read("A"))},
       {"least A", kib(bytes_of_a(call))},
       {"B KiB", kib(counts.bytes_read("B"))},
       {"least B", kib(bytes_of_b(call))},
       {"workspace", kib(counts.bytes_read("workspace"))},
       {"one group", kib(counts.max_bytes_read_by_a_workgroup())}});
  Row& row = tables.instructions.emplace_back(key);
  row["least MFMA"] = least_mfmas_per_wave(gpu, call, counts.product().waves);
  add_instructions(row, counts.product().longest_wave);
  row.update({{"conflicts", counts.bank_conflicts()}, {"modelled us", rounded(ranked.cost)}});

  if (gpu.device.architecture != Architecture::gfx950) return;
  Call layer = call;
  layer.activation = Activation::relu;
  const CallCounts fused = count(gpu, layer, ranked.kernel.name);
  tables.epilogues.emplace_back(key).update(
      {{"trips", counts.round_trips()},
       {"fused trips", fused.round_trips()},
       {"instructions", counts.instructions()},
       {"fused instructions", fused.instructions()},
       {"% more", rounded(100.0 * fused.instructions() / counts.instructions() - 100)}});
}

// All that can run the call, or the best whose name holds the text.
std::vector<RankedKernel> wanted_kernels(const Gpu& gpu, const Call& call,
                                         const std::string& text) {
  std::vector<RankedKernel> ranked = rank(gpu, call);
  if (text == "all") return ranked;
  for (const RankedKernel& next : ranked) {
    if (next.kernel.name.find(text) != std::string::npos) return {next};
  }
  return {};
}

void add_shape(Tables& tables, const Gpu& gpu, const Shape& shape, const Request& options) {
  const Call call = call_for(shape, options);
  for (const RankedKernel& ranked : wanted_kernels(gpu, call, options.kernel)) {
    add_call(tables, gpu, shape, call, ranked);
  }
}

// The kernel chosen for gpt-oss's 32 experts, run on the first 64 of the 5760 rows of each.
void add_experts(Tables& tables, const Gpu& gpu, const Request& options) {
  constexpr Index experts = 32;
  Call call = call_for({.m = 128, .n = 5760, .k = 2880}, options);
  call.activation = Activation::swiglu_gpt_oss;
  call.offsets = random_offsets(experts, call.m);
  const std::vector<RankedKernel> ranked = rank(gpu, call);
  if (ranked.empty() || call.k % std::max(call.hadamard, 1) != 0) return;
  const std::string& kernel = ranked.front().kernel.name;
  call.n = 64;
  const CallCounts counts = count(gpu, call, kernel);
  tables.groups.push_back({{"GPU", gpu.name},
                           {"kernel", kernel},
                           {"launches", counts.launches.size()},
                           {"groups", counts.product().workgroups},
                           {"trips", counts.round_trips()},
                           {"B KiB", kib(counts.bytes_read("B"))},
                           {"least B", kib(bytes_of_b(call))}});
  add_instructions(tables.groups.back(), counts.product().longest_wave);
}

void add_main_loops(Tables& tables, const Gpu& gpu, const Request& options) {
  for (const OperandKind a : {OperandKind::quantized, OperandKind::weight_only}) {
    Call call = call_for({.m = 8192, .n = 8192, .k = 8192}, options);
    call.a = a;
    if (rank(gpu, call).empty()) continue;
    const LoopCounts loop = count_main_loop(gpu, call);
    Row row{{"GPU", gpu.name}, {"kernel", loop.kernel}};
    add_instructions(row, loop);
    row.update({{"conflicts", loop.bank_conflicts}, {"over a load", loop.min_mfmas_over_a_load}});
    tables.main_loops.push_back(row);
  }
}

std::string text_of(const Row& cell) {
  std::ostringstream text;
  text << std::setprecision(8);
  cell.is_string() ? text << cell.get<std::string>() : text << cell.get<double>();
  return text.str();
}

void print(const char* title, const std::vector<Row>& rows) {
  if (rows.empty()) return;
  std::cout << '\n' << title << '\n';
  std::vector<std::ostringstream> lines(rows.size() + 1);
  for (const auto& [name, first] : rows.front().items()) {
    std::vector<std::string> cells{name};
    for (const Row& row : rows) cells.push_back(text_of(row.at(name)));
    const auto width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t i = 0; i < cells.size(); ++i) {
      lines[i] << "  " << (first.is_string() ? std::left : std::right)
               << std::setw(static_cast<int>(width)) << cells[i];
    }
  }
  for (const std::ostringstream& line : lines) std::cout << line.str() << '\n';
}

Row print_counts(const Request& options) {
  Tables tables;
  for (const Gpu& gpu : all_gpus) {
    if (code_for(gpu) == nullptr) continue;
    for (const Shape& shape : options.shapes) add_shape(tables, gpu, shape, options);
    add_experts(tables, gpu, options);
    add_main_loops(tables, gpu, options);
  }
  if (tables.traffic.empty()) {
    throw std::invalid_argument("no AMD kernel whose name holds '" + options.kernel +
                                "' can run these shapes");
  }
  std::cout << "Counts from the simulator. None of them is a measured time.\n";
  print("Launches, workgroups, dependent round trips (at least 1), and KiB read", tables.traffic);
  print("Instructions of the product's longest wave, bank conflicts, and the modelled time",
        tables.instructions);
  print("Plain, and fused with a bias and ReLU: all instructions of each launch's longest wave",
        tables.epilogues);
  print("128 rows over 32 experts of 64x2880 with SwiGLU, on the kernel chosen for 5760x2880",
        tables.groups);
  print(
      "Main loop chosen for 8192x8192x8192, per wave and 256 of K; last, the fewest MFMAs over a "
      "load",
      tables.main_loops);
  return {{"traffic", tables.traffic},
          {"instructions", tables.instructions},
          {"epilogues", tables.epilogues},
          {"groups", tables.groups},
          {"main_loops", tables.main_loops}};
}

// scripts/amd-fit reads the JSON.
Row print_plans(const Gpu& gpu, const Request& options) {
  std::vector<Row> plans;
  for (const Shape& shape : options.shapes) {
    const Call call = call_for(shape, options);
    const std::vector<RankedKernel> kernels = wanted_kernels(gpu, call, options.kernel);
    if (kernels.empty()) {
      throw std::invalid_argument("no AMD kernel whose name holds '" + options.kernel +
                                  "' can run " + shape.name());
    }
    for (const auto& [kernel, microseconds] : kernels) {
      std::cout << shape.name() << ' ' << kernel.name << ' ' << std::fixed << std::setprecision(2)
                << microseconds << " us modelled\n";
      const std::optional<Planned> planned = plan(gpu, call, kernel.name);
      if (!planned) continue;
      plans.push_back(
          {{"shape", shape.name()},
           {"kernel", kernel.name},
           {"tile", std::to_string(planned->tile_rows) + "x" + std::to_string(planned->tile_cols)},
           {"modelled us", microseconds},
           {"launches", nlohmann::json(planned->launches)}});
    }
  }
  return {{"plans", plans}};
}

// The flags that the benchmarks do not share.
struct OwnFlags {
  bool plans_only = false;
  bool is_layout_left = false;
  bool is_b_transposed = false;
  std::string type = "bf16";
  std::string gpu = gfx950.name;
  std::string compute_units;
  std::string json_path;  // Google Benchmark's JSON is made of times, so this writes its own

  bool take(std::string_view argument) {
    if (argument == "--plan") return plans_only = true;
    if (argument == "--layout-left") return is_layout_left = true;
    if (argument == "--transposed") return is_b_transposed = true;
    for (const auto& [flag, value] : {std::pair{std::string_view("--gpu="), &gpu},
                                      {"--type=", &type},
                                      {"--compute-units=", &compute_units},
                                      {"--benchmark_out=", &json_path}}) {
      if (!argument.starts_with(flag)) continue;
      *value = argument.substr(flag.size());
      return true;
    }
    return false;
  }

  Request request(const Options& options) const {
    using enum detail::ScalarType;
    for (const auto& [name, value] :
         {std::pair{"bf16", bf16}, {"f16", f16}, {"f32", f32}, {"f64", f64}}) {
      if (type == name) return {options, value, is_layout_left, is_b_transposed};
    }
    throw std::invalid_argument("--type is '" + type + "', but must be bf16, f16, f32 or f64");
  }

  Gpu planned_gpu() const {
    const Gpu* found = std::ranges::find(all_gpus, gpu, &Gpu::name);
    if (found == std::end(all_gpus)) {
      throw std::invalid_argument("--gpu is '" + gpu + "', but must be gfx950, gfx942 or gfx90a");
    }
    Gpu planned = *found;
    if (compute_units.empty()) return planned;
    int& units = planned.device.processors;
    std::istringstream(compute_units) >> units;
    if (units < 1 || std::to_string(units) != compute_units) {
      throw std::invalid_argument("--compute-units is '" + compute_units + "', not a count");
    }
    return planned;
  }
};

int run(const Request& options, const OwnFlags& flags) {
  if (!flags.plans_only && std::ranges::none_of(all_gpus, code_for)) {
    std::cout << "skipped: this build has no AMD code objects\n";
    return skipped_status;
  }
  const Row all =
      flags.plans_only ? print_plans(flags.planned_gpu(), options) : print_counts(options);
  if (!flags.json_path.empty()) {
    std::ofstream json(flags.json_path);
    json << std::setw(2) << all << '\n';
    if (!json) throw std::runtime_error("cannot write " + flags.json_path);
  }
  return 0;
}

}  // namespace
}  // namespace MXKernels::perf

int main(int argc, char** argv) {
  MXKernels::perf::OwnFlags flags;
  std::vector<char*> others;
  for (char* argument : std::span(argv, argc)) {
    if (std::string_view(argument) == "--help") {
      std::cout
          << "With --plan [--gpu=NAME] [--compute-units=COUNT], simulates nothing, and prints "
             "each\nshape's chosen kernel and its modelled time.\n"
             "--type=bf16|f16|f32|f64 and --layout-left describe a dense A and C, and --transposed "
             "B.\n";
    }
    if (!flags.take(argument)) others.push_back(argument);
  }
  return MXKernels::perf::run_main(
      static_cast<int>(others.size()), others.data(), {},
      [&](const auto& options) { return MXKernels::perf::run(flags.request(options), flags); });
}
