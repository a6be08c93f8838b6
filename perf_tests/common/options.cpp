#include "options.hpp"

#include <benchmark/benchmark.h>

#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>

namespace MXKernels::perf {
namespace {

void print_help() {
  std::cout << "Usage: [MxNxK...] [OPTION...]\n"
               "  --a=quantized|prequantized|weight_only  how A is given\n"
               "  --a_format=NAME, --b_format=NAME        mxfp4, mxfp8 or another MX format\n"
               "  --hadamard=0|32|64|128                  the rotation before quantising\n"
               "  --data=model|gaussian                   whether A has a model's outliers\n"
               "  --layout=aiter|native|row_major         the layout of B; native is pack's\n"
               "  --kernel=all|TEXT   every tuned kernel, or the best whose name holds TEXT\n"
               "  --benchmark_out=FILE   also write JSON; Google Benchmark's other flags work\n";
}

Shape parse_shape(const std::string& text) {
  Shape shape;
  std::istringstream in(text);
  char times = 0;
  in >> shape.m >> times >> shape.n >> times >> shape.k;
  if (shape.name() != text || shape.m < 1 || shape.n < 1 || shape.k < 1) {
    throw std::invalid_argument("'" + text + "' is not a shape of positive sizes, like 4x2880x512");
  }
  return shape;
}

template <class Value>
Value parse_choice(const std::string& flag, const std::string& text,
                   const std::map<std::string, Value>& choices) {
  if (const auto found = choices.find(text); found != choices.end()) return found->second;
  std::string names;
  for (const auto& [name, value] : choices) names += " " + name;
  throw std::invalid_argument(flag + " is '" + text + "', but must be one of" + names);
}

detail::Format parse_format(const std::string& flag, const std::string& text) {
  using enum detail::Format;
  std::map<std::string, detail::Format> choices;
  for (const auto format : {mxfp4, mxfp6, mxfp6_e3m2, mxfp8, mxfp8_e5m2, mxint8})
    choices.emplace(element_format(format).name, format);
  return parse_choice(flag, text, choices);
}

Options parse(const std::vector<std::string>& arguments, Options options) {
  std::vector<Shape> shapes;
  for (const std::string& argument : arguments) {
    const std::string flag = argument.substr(0, argument.find('='));
    const std::string value = argument.substr(std::min(flag.size() + 1, argument.size()));
    if (flag == "--a") {
      options.a = parse_choice<KindOfA>(flag, value,
                                        {{"quantized", KindOfA::quantized},
                                         {"prequantized", KindOfA::prequantized},
                                         {"weight_only", KindOfA::weight_only}});
    } else if (flag == "--a_format") {
      options.a_format = parse_format(flag, value);
    } else if (flag == "--b_format") {
      options.b_format = parse_format(flag, value);
    } else if (flag == "--hadamard") {
      options.hadamard =
          parse_choice<int>(flag, value, {{"0", 0}, {"32", 32}, {"64", 64}, {"128", 128}});
    } else if (flag == "--data") {
      options.data =
          parse_choice<Data>(flag, value, {{"model", Data::model}, {"gaussian", Data::gaussian}});
    } else if (flag == "--layout") {
      options.layout = parse_choice<Layout>(
          flag, value, {{"aiter", aiter_layout}, {"native", native_layout}, {"row_major", {}}});
    } else if (flag == "--kernel") {
      options.kernel = value;
    } else if (flag.starts_with("--")) {
      throw std::invalid_argument("unknown option " + flag + "; see --help");
    } else {
      shapes.push_back(parse_shape(argument));
    }
  }
  if (options.a == KindOfA::weight_only &&
      (options.hadamard != 0 || options.a_format != detail::Format::mxfp4)) {
    throw std::invalid_argument("a weight-only A takes neither --a_format nor --hadamard");
  }
  if (!shapes.empty()) options.shapes = shapes;
  return options;
}

}  // namespace

std::string Shape::name() const {
  return std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k);
}

double Shape::flop() const {
  return 2 * static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
}

int run_main(int argc, char** argv, const Options& defaults,
             const std::function<int(const Options&)>& body) {
  // Ours come first, so that the command line overrides them.
  std::string repetitions = "--benchmark_repetitions=5";
  std::string min_time = "--benchmark_min_time=0.05";
#if MXKERNELS_HAS_BENCHMARK_1_8
  min_time += 's';  // earlier releases refuse a unit
#endif
  std::vector<char*> arguments = {argv[0], repetitions.data(), min_time.data()};
  for (int i = 1; i < argc; ++i) {
    if (std::string(argv[i]) == "--help") return print_help(), 0;
    arguments.push_back(argv[i]);
  }
  auto count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  try {
    return body(parse({arguments.begin() + 1, arguments.begin() + count}, defaults));
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

}  // namespace MXKernels::perf
