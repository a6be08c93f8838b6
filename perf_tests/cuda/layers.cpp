// Whole layers: a fused epilogue, and a mixture of experts.
#include <algorithm>
#include <numeric>
#include <random>

#include "bench.hpp"
#include "cublas_peer.hpp"
#include "device_memory.hpp"
#include "graph_timing.hpp"
#include "plain_kernels.hpp"

namespace MXKernels::perf {
namespace {

// Checks `call(copy, c, options)` against the portable kernel, and enters it.
template <class Call>
void add_checked(Bench& bench, const Entry& entry, int copies, const RowMajor<bfloat16>& c,
                 GemmOptions options, const Call& call) {
  const RowMajor<bfloat16> expected("expected", c.extent(0), c.extent(1));
  Kokkos::fence();
  options.kernel = "portable";
  call(0, expected, options);
  options.kernel = "";
  options.workspace = bench.workspace;
  check(cudaMemsetAsync(c.data(), 0xFF, c.size() * sizeof(bfloat16), bench.stream));
  call(0, c, options);
  if (!(relative_error(bench.stream, record_of(c), record_of(expected)) < 0x1p-8)) {
    throw std::runtime_error(entry.kernel + " is wrong on " + entry.shape);
  }
  add_graph(bench.summary, entry, bench.stream, copies, [=](int copy) { call(copy, c, options); });
}

// Every expert gets a row while they last, and the rest follow Zipf's law.
std::vector<std::int64_t> uneven_offsets(std::int64_t rows, int experts) {
  std::vector<double> popularity(experts);
  for (int rank = 0; rank < experts; ++rank) popularity[rank] = 1.0 / (rank + 1);
  std::mt19937 random(1);
  std::discrete_distribution<int> rank_of(popularity.begin(), popularity.end());
  std::vector<std::int64_t> sizes(experts);
  for (std::int64_t row = 0; row < rows; ++row) ++sizes[row < experts ? row : rank_of(random)];
  std::shuffle(sizes.begin(), sizes.end(), random);
  std::vector<std::int64_t> offsets(experts + 1);
  std::partial_sum(sizes.begin(), sizes.end(), offsets.begin() + 1);
  return offsets;
}

template <class T>
RowMajor<T> on_device(const std::vector<T>& values, std::int64_t rows) {
  using Host = Kokkos::View<const T**, Kokkos::LayoutRight, Kokkos::HostSpace>;
  const RowMajor<T> view("on_device", rows, values.size() / rows);
  Kokkos::deep_copy(view, Host(values.data(), rows, view.extent(1)));
  return view;
}

// Each token chooses `top` different experts at random, as a balanced router would.
struct Routing {
  static constexpr int top = 4;

  Routing(std::int64_t tokens, int experts) : offsets(experts + 1), rows(tokens * top) {
    if (experts < top) throw std::invalid_argument("a layer needs at least 4 experts");
    std::mt19937 random(1);
    std::vector<int> all(experts);
    std::iota(all.begin(), all.end(), 0);
    for (std::int64_t token = 0; token < tokens; ++token) {
      std::shuffle(all.begin(), all.end(), random);
      choices.insert(choices.end(), all.begin(), all.begin() + top);
    }
    for (const int expert : choices) active += ++offsets[expert] == 1 ? 1 : 0;
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    for (std::size_t i = 0; i < choices.size(); ++i) rows[i] = --offsets[choices[i]];
  }

  std::vector<int> choices;
  std::vector<int> offsets;
  std::vector<int> rows;  // of each choice, once they are sorted by expert
  int active = 0;         // experts with a token
};

RowMajor<bfloat16> gather(const RowMajor<bfloat16>& x, const RowMajor<int>& rows) {
  RowMajor<bfloat16> sorted("sorted", rows.size(), x.extent(1));
  Kokkos::parallel_for(
      x.extent(1), KOKKOS_LAMBDA(int j) {
        for (int i = 0; i < sorted.extent_int(0); ++i)
          sorted(rows.data()[i], j) = x(i / Routing::top, j);
      });
  return sorted;
}

RowMajor<float> combine(const RowMajor<bfloat16>& products, const RowMajor<int>& rows,
                        const RowMajor<bfloat16>& weights) {
  RowMajor<float> y("y", rows.extent(0), products.extent(1));
  Kokkos::parallel_for(
      y.extent(1), KOKKOS_LAMBDA(int j) {
        for (int i = 0; i < products.extent_int(0); ++i)
          y(i / Routing::top, j) += weights.data()[i] * products(rows.data()[i], j);
      });
  return y;
}

}  // namespace

void add_epilogues(Bench& bench, const Shape& shape) {
  const Workload workload(shape, bench.options);
  const std::vector<Workload> copies = copies_of(bench, workload, shape.n);
  const auto bias = Kokkos::subview(random_normal(1, shape.n, 4), 0, Kokkos::ALL);
  const auto add = [&](const std::string& name, const GemmOptions& options, std::int64_t cols) {
    add_checked(bench,
                {.shape = shape.name(),
                 .kernel = name,
                 .is_baseline = name == "plain",
                 .flop = shape.flop()},
                static_cast<int>(copies.size()), RowMajor<bfloat16>("C", shape.m, cols), options,
                [copies, exec = bench.exec](int copy, const auto& c, const GemmOptions& chosen) {
                  with_a(copies[copy],
                         [&](const auto& a) { gemm(exec, a, copies[copy].mxfp4_b(), c, chosen); });
                });
  };
  add("plain", {}, shape.n);
  add("bias, ReLU", {.bias = bias, .activation = Activation::relu}, shape.n);
  add("bias, GELU", {.bias = bias, .activation = Activation::gelu}, shape.n);
  add("bias, SwiGLU", {.bias = bias, .activation = Activation::swiglu_gpt_oss}, shape.n / 2);
}

void add_experts(Bench& bench, const Shape& shape, int experts) {
  const std::vector<std::int64_t> offsets = uneven_offsets(shape.m, experts);
  const auto groups = Kokkos::subview(on_device(offsets, 1), 0, Kokkos::ALL);

  const Workload workload({shape.m, experts * shape.n, shape.k}, bench.options);
  const std::int64_t used_rows = std::min<std::int64_t>(experts, shape.m) * shape.n;
  const std::vector<Workload> copies = copies_of(bench, workload, used_rows);
  const RowMajor<bfloat16> c("C", shape.m, shape.n);
  add_checked(
      bench, {.shape = shape.name(), .kernel = "grouped_gemm", .flop = shape.flop()},
      static_cast<int>(copies.size()), c, {},
      [copies, groups, exec = bench.exec](int copy, const auto& to, const GemmOptions& chosen) {
        with_a(copies[copy], [&](const auto& a) {
          grouped_gemm(exec, a, copies[copy].mxfp4_b(), to, groups, chosen);
        });
      });
  const RowMajor<float> a = workload.values_of_a();
  const RowMajor<float> b = workload.values_of_b();
  add_cublas_peers(bench.summary, bench.stream, bench.cold_bytes,
                   {shape, a.data(), b.data(), record_of(c), offsets});
  add_read(bench, shape, used_rows);
}

void add_expert_layer(Bench& bench, const Shape& shape, int experts) {
  const auto [tokens, hidden_width, width] = shape;
  const Routing routing(tokens, experts);
  const Workload first({tokens, 2 * hidden_width * experts, width}, bench.options);
  const Workload second({1, width * experts, hidden_width}, bench.options);
  const auto ups = copies_of(bench, first, 2 * hidden_width * routing.active);
  const auto downs = copies_of(bench, second, width * routing.active);
  const auto vector = [](const auto& row) { return Kokkos::subview(row, 0, Kokkos::ALL); };
  const auto up_bias = vector(random_normal(1, first.shape().n, 4));
  const auto down_bias = vector(random_normal(1, second.shape().n, 5));
  const auto offsets = vector(on_device(routing.offsets, 1));
  const auto choices = on_device(routing.choices, tokens);
  const auto rows = on_device(routing.rows, tokens);
  const auto weights = random_normal(tokens, Routing::top, 6);
  const auto sorted = gather(first.a, rows);
  const RowMajor<bfloat16> hidden("hidden", rows.size(), hidden_width);
  const RowMajor<bfloat16> products("products", rows.size(), width);
  const RowMajor<bfloat16> y("y", tokens, width);
  Kokkos::fence();

  const auto with_input = [first](const RowMajor<bfloat16>& view, const auto& function) {
    first.kind == KindOfA::weight_only ? function(view) : with_quantized(first, view, function);
  };
  constexpr Activation activation = Activation::swiglu_gpt_oss;
  const auto two_products = [=, exec = bench.exec, workspace = bench.workspace](int copy) {
    with_input(sorted, [&](const auto& a) {
      grouped_gemm(exec, a, ups[copy].mxfp4_b(), hidden, offsets,
                   {.bias = up_bias, .activation = activation, .workspace = workspace});
    });
    with_input(hidden, [&](const auto& a) {
      grouped_gemm(exec, a, downs[copy].mxfp4_b(), products, offsets,
                   {.bias = down_bias, .workspace = workspace});
    });
  };
  two_products(0);
  bench.exec.fence();
  const RowMajor<float> expected = combine(products, rows, weights);
  Kokkos::fence();

  const auto copies = static_cast<int>(std::min(ups.size(), downs.size()));
  const double flop = 3 * Routing::top * shape.flop();
  add_graph(bench.summary,
            {.shape = shape.name(), .kernel = "two products", .is_baseline = true, .flop = flop},
            bench.stream, copies, two_products);
  add_read(bench, shape, 3 * hidden_width * routing.active);
  for (const std::size_t mib : {64, 256}) {
    const ExpertLayerOptions options{.up_bias = up_bias,
                                     .down_bias = down_bias,
                                     .activation = activation,
                                     .workspace = Workspace(bench.exec, mib << 20)};
    const auto layer = [=, exec = bench.exec](int copy) {
      with_input(first.a, [&](const auto& x) {
        expert_layer(exec, x, choices, weights, ups[copy].mxfp4_b(), downs[copy].mxfp4_b(), y,
                     options);
      });
    };
    const std::string name = "expert_layer in " + std::to_string(mib) + " MiB";
    check(cudaMemsetAsync(y.data(), 0xFF, y.size() * sizeof(bfloat16), bench.stream));
    layer(0);
    if (!(relative_error(bench.stream, record_of(y), record_of(expected)) < 0x1p-7)) {
      throw std::runtime_error(name + " is wrong on " + shape.name());
    }
    add_graph(bench.summary, {.shape = shape.name(), .kernel = name, .flop = flop}, bench.stream,
              copies, layer);
  }
}

}  // namespace MXKernels::perf
