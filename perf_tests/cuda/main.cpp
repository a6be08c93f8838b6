// The NVIDIA kernels beside their peers, in CUDA graphs and with the weights in DRAM.
#include <algorithm>
#include <charconv>
#include <iostream>
#include <sstream>
#include <string_view>

#include "MXKernels/format/block.hpp"
#include "bench.hpp"
#include "cublas_peer.hpp"
#include "device_memory.hpp"
#include "graph_timing.hpp"
#include "plain_kernels.hpp"
#include "support/device_present.hpp"

namespace MXKernels::perf {

std::size_t packed_bytes(detail::Format format, std::int64_t rows, std::int64_t cols) {
  return rows * detail::blocks_in(cols) * (bytes_per_block(format) + 1);
}

std::vector<Workload> copies_of(const Bench& bench, const Workload& workload, std::int64_t rows) {
  const Exec& exec = bench.exec;
  const std::size_t bytes = packed_bytes(bench.options.b_format, rows, workload.shape().k);
  std::vector<Workload> copies(copies_for(bench.cold_bytes, bytes), workload);
  const auto copy_of = [&]<class Quantized>(const Quantized& b) {
    const Quantized copy(exec, "copy of B", b.rows(), b.cols(), b.layout());
    MXKernels::deep_copy(exec, copy, b);
    return AnyMatrix(copy);
  };
  for (Workload& copy : copies) copy.b = std::visit(copy_of, workload.b);
  exec.fence();
  return copies;
}

void add_read(Bench& bench, const Shape& shape, std::int64_t rows) {
  add_read(bench, shape.name(), packed_bytes(bench.options.b_format, rows, shape.k));
}

void add_read(Bench& bench, const std::string& shape, std::size_t weight_bytes) {
  const std::size_t bytes = detail::round_up(weight_bytes, 256);
  const int copies = copies_for(bench.cold_bytes, bytes);
  const auto weights = random_normal(copies, static_cast<std::int64_t>(bytes / 2), 3);
  const auto sink = device_bytes(sizeof(unsigned));
  add_graph(
      bench.summary,
      {.shape = shape, .kernel = "read", .is_baseline = true, .bytes = static_cast<double>(bytes)},
      bench.stream, copies, [=, stream = bench.stream](int copy) {
        read_once(stream, weights.data() + copy * weights.stride(0), bytes, sink.get());
      });
}

namespace {

void add_ours(Bench& bench, const std::vector<Workload>& copies, const Entry& entry,
              const std::string& kernel) {
  const GemmOptions call{.workspace = bench.workspace, .kernel = kernel};
  copies.back().check(bench.exec, call);
  add_graph(bench.summary, entry, bench.stream, static_cast<int>(copies.size()),
            [copies, call, exec = bench.exec](int copy) { copies[copy].multiply(exec, call); });
}

void add_gemm(Bench& bench, const Shape& shape) {
  const Workload workload(shape, bench.options);
  const std::vector<Workload> copies = copies_of(bench, workload, shape.n);
  for (const std::string& kernel :
       workload.kernels(bench.options.kernel, bench.listing_workspace)) {
    add_ours(bench, copies, {.shape = shape.name(), .kernel = kernel, .flop = shape.flop()},
             kernel);
  }
  const RowMajor<float> a = workload.values_of_a();
  const RowMajor<float> b = workload.values_of_b();
  add_cublas_peers(bench.summary, bench.stream, bench.cold_bytes,
                   {shape, a.data(), b.data(), record_of(workload.c), {0, shape.m}});
  add_read(bench, shape, shape.n);
}

// Kokkos's default Views as A and C, beside bfloat16 in rows.
void add_views(Bench& bench, const Shape& shape) {
  if (bench.options.a != KindOfA::quantized)
    throw std::invalid_argument("--views needs --a=quantized");
  const Workload workload(shape, bench.options);
  const std::vector<Workload> copies = copies_of(bench, workload, shape.n);
  add_ours(bench, copies,
           {.shape = shape.name(),
            .kernel = "bf16 LayoutRight",
            .is_baseline = true,
            .flop = shape.flop()},
           workload.kernels("", bench.listing_workspace).front());

  const Kokkos::View<float**> a("A", shape.m, shape.k);
  const Kokkos::View<float**> c("C", shape.m, shape.n);
  Kokkos::fence();
  copy_values(bench.stream, record_of(workload.a), record_of(a));
  const auto call = [=, exec = bench.exec, workspace = bench.workspace](int copy) {
    with_quantized(copies[copy], a, [&](const auto& operand) {
      gemm(exec, operand, copies[copy].mxfp4_b(), c, {.workspace = workspace});
    });
  };
  call(0);
  if (!(relative_error(bench.stream, record_of(c), record_of(workload.c)) < 0x1p-8)) {
    throw std::runtime_error("gemm on float Views is wrong on " + shape.name());
  }
  add_graph(bench.summary,
            {.shape = shape.name(), .kernel = "float LayoutLeft", .flop = shape.flop()},
            bench.stream, static_cast<int>(copies.size()), call);
}

// Against the host, on the last rows.
template <class Quantized>
void check_quantized(const RowMajor<bfloat16>& values, const Quantized& matrix,
                     const Quantization& quantization) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  const auto rows = std::pair(std::max<std::int64_t>(matrix.rows() - 64, 0), matrix.rows());
  const auto last_rows = [&](const auto& view) {
    return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{},
                                               Kokkos::subview(view, rows, Kokkos::ALL));
  };
  const RowMajor<float> decoded("decoded", matrix.rows(), matrix.cols());
  dequantize(Exec{}, matrix, decoded);
  const auto actual = last_rows(decoded);

  const Matrix<typename Quantized::format, Kokkos::HostSpace> on_host(
      Host{}, "rows", actual.extent_int(0), matrix.cols());
  const auto expected = Kokkos::create_mirror(actual);
  quantize(Host{}, last_rows(values), on_host, quantization);
  dequantize(Host{}, on_host, expected);
  if (!std::equal(actual.data(), actual.data() + actual.size(), expected.data())) {
    throw std::runtime_error("quantize is wrong");
  }
}

// quantize of N x K to B's format, beside a copy that moves as many bytes.
void add_quantize(Bench& bench, const Shape& shape) {
  const Options& options = bench.options;
  const Quantization quantization{.hadamard = options.hadamard};
  const std::string name = std::to_string(shape.n) + "x" + std::to_string(shape.k);
  const std::size_t bytes =
      shape.n * shape.k * sizeof(bfloat16) + packed_bytes(options.b_format, shape.n, shape.k);
  const int copies = copies_for(bench.cold_bytes, bytes);
  std::vector<std::pair<RowMajor<bfloat16>, AnyMatrix>> operands;
  operands.reserve(copies);
  for (int copy = 0; copy < copies; ++copy) {
    operands.emplace_back(random_normal(shape.n, shape.k, copy + 1),
                          any_matrix(options.b_format, shape.n, shape.k, options.layout));
  }
  Kokkos::fence();
  const auto call = [operands, quantization, exec = bench.exec](int copy) {
    std::visit([&](const auto& to) { quantize(exec, operands[copy].first, to, quantization); },
               operands[copy].second);
  };
  call(0);
  bench.exec.fence();
  std::visit([&](const auto& matrix) { check_quantized(operands[0].first, matrix, quantization); },
             operands[0].second);
  add_graph(bench.summary,
            {.shape = name, .kernel = "quantize", .bytes = static_cast<double>(bytes)},
            bench.stream, copies, call);

  const std::size_t half = detail::round_up(bytes / 2, 256);
  const auto target = device_bytes(copies * half);
  add_graph(bench.summary,
            {.shape = name,
             .kernel = "copy",
             .is_baseline = true,
             .bytes = 2 * static_cast<double>(half)},
            bench.stream, copies, [=, stream = bench.stream](int copy) {
              check(cudaMemcpyAsync(target.get() + copy * half, operands[copy].first.data(),
                                    std::min(half, operands[copy].first.size() * sizeof(bfloat16)),
                                    cudaMemcpyDeviceToDevice, stream));
            });
}

int positive_number(std::string_view flag, std::string_view argument) {
  const std::string_view text = argument.substr(flag.size());
  int count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc{} || end != text.end() || count < 1) {
    throw std::invalid_argument(std::string(argument) + " needs a positive number");
  }
  return count;
}

std::vector<std::string> list_after(std::string_view flag, std::string_view argument) {
  std::vector<std::string> items;
  std::istringstream text{std::string(argument.substr(flag.size()))};
  for (std::string item; std::getline(text, item, ',');) items.push_back(item);
  return items;
}

using Suite = std::function<void(Bench&, const Shape&)>;

int run(const Suite& add, const Options& options, int l2_multiple) {
  if (test::device_is_missing()) {
    std::cout << "skipped: this machine has no CUDA device\n";
    return skipped_status;
  }
  const Kokkos::ScopeGuard kokkos;
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  const std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)> owner(stream,
                                                                          cudaStreamDestroy);
  Bench bench{.options = options, .stream = stream, .cold_bytes = l2_multiple * l2_bytes()};
  for (const Shape& shape : options.shapes) add(bench, shape);

  const std::string device = bench.exec.cuda_device_prop().name;
  benchmark::AddCustomContext("device", device);
  std::cout << device << '\n';
  bench.summary.run();
  return 0;
}

}  // namespace
}  // namespace MXKernels::perf

int main(int argc, char** argv) {
  using namespace MXKernels::perf;
  // Replays take turns, so that all meet the same clocks and temperature.
  std::string interleave = "--benchmark_enable_random_interleaving=true";
  std::vector<char*> arguments = {argv[0], interleave.data()};
  Suite suite = add_gemm;
  static constexpr std::string_view experts_flag = "--experts=";
  static constexpr std::string_view layer_flag = "--layer=";
  static constexpr std::string_view l2_flag = "--l2_multiple=";
  static constexpr std::string_view type_flag = "--type=";
  static constexpr std::string_view order_flag = "--order=";
  static constexpr std::string_view groups_flag = "--groups=";
  TypedProducts typed;
  std::string_view groups_argument = "--groups=1";
  const Suite typed_suite = [&](Bench& bench, const Shape& shape) {
    typed.groups = positive_number(groups_flag, groups_argument);
    add_scalar_types(bench, shape, typed);
  };
  // With fewer copies, weights that are loaded with an evict-first hint stay partly in L2.
  std::string_view l2_argument = "--l2_multiple=18";
  for (int i = 1; i < argc; ++i) {
    const std::string_view argument = argv[i];
    if (argument == "--views") {
      suite = add_views;
    } else if (argument.starts_with(type_flag)) {
      suite = typed_suite;
      typed.types = list_after(type_flag, argument);
    } else if (argument.starts_with(order_flag)) {
      suite = typed_suite;
      typed.orders = list_after(order_flag, argument);
    } else if (argument == "--transposed") {
      suite = typed_suite;
      typed.has_transposed = true;
    } else if (argument.starts_with(groups_flag)) {
      suite = typed_suite;
      groups_argument = argument;
    } else if (argument == "--quantize") {
      suite = add_quantize;
    } else if (argument == "--epilogues") {
      suite = add_epilogues;
    } else if (argument.starts_with(experts_flag)) {
      suite = [argument](Bench& bench, const Shape& shape) {
        add_experts(bench, shape, positive_number(experts_flag, argument));
      };
    } else if (argument.starts_with(layer_flag)) {
      suite = [argument](Bench& bench, const Shape& shape) {
        add_expert_layer(bench, shape, positive_number(layer_flag, argument));
      };
    } else if (argument.starts_with(l2_flag)) {
      l2_argument = argument;
    } else {
      arguments.push_back(argv[i]);
    }
    if (argument == "--help") {
      std::cout
          << "With --views, times float LayoutLeft A and C beside bfloat16 LayoutRight.\n"
             "With --type=bf16,f16,f32,f64, times a weight-only A and a C of each type that is\n"
             "  named, beside cuBLAS of that type. --order=left,right gives their layouts,\n"
             "  --transposed adds the gradient of each product, and --groups=E shares the rows\n"
             "  evenly among E weights of N x K.\n"
             "With --quantize, times quantize of N x K beside a copy of as many bytes.\n"
             "With --epilogues, times a bias and activations beside the plain product.\n"
             "With --experts=E, times grouped_gemm of M rows spread over E weights of N x K.\n"
             "With --layer=E, times expert_layer of M tokens, K wide, in 4 of E experts N wide.\n"
             "With --l2_multiple=X, the copies of the weights hold X times the L2, not 18 times.\n";
    }
  }
  return run_main(static_cast<int>(arguments.size()), arguments.data(), {.layout = native_layout},
                  [&](const Options& options) {
                    return run(suite, options, positive_number(l2_flag, l2_argument));
                  });
}
