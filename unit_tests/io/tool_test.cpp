#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstring>
#include <random>

#include "MXKernels/io/checkpoint.hpp"
#include "io/conventions.hpp"
#include "io/pairs.hpp"
#include "reference_blocks.hpp"
#include "tool_run.hpp"

namespace MXKernels::test {
namespace {

// One row.
struct Weights {
  std::string dtype;
  std::string bytes;
  std::vector<float> values;

  Stored stored(const std::string& name) const {
    return {name, dtype, "[1," + std::to_string(values.size()) + "]", bytes};
  }
};

Weights floats(const std::vector<float>& values) { return {"F32", bytes_of(values), values}; }

// The patterns lie from `least` up to `least + range`, with either sign.
Weights random_weights(const std::string& dtype, int blocks, unsigned least, unsigned range) {
  std::mt19937 random(blocks);
  std::vector<std::uint16_t> tops(blocks * 32);
  std::vector<float> values;
  for (std::uint16_t& top : tops) {
    top = least + random() % range + random() % 2 * 0x8000;
    const auto tail = static_cast<std::uint32_t>(dtype == "F32" ? random() % 0x10000 : 0);
    values.push_back(dtype == "F16" ? float{float16::from_bits(top)}
                                    : detail::bit_cast<float>((std::uint32_t{top} << 16) | tail));
  }
  return dtype == "F32" ? floats(values) : Weights{dtype, bytes_of(tops), values};
}

// The bytes and the printed error, against the reference codec.
void expect_quantized(const io::Checkpoint& file, const std::string& report,
                      const std::string& name, const Weights& weights, ScaleRule rule,
                      detail::Format format = detail::Format::mxfp4) {
  const auto [elements, scales, decoded, signal, error] =
      reference_blocks(weights.values, std::ssize(weights.values), format, rule);
  EXPECT_TRUE(bytes_of(file.bytes(name)) == elements) << name;
  EXPECT_TRUE(bytes_of(file.bytes(name + "_scale")) == scales) << name;
  const std::size_t line = report.rfind('\n', report.find("  " + name + "\n"));
  EXPECT_NEAR(std::stod(report.substr(line)), signal > 0 ? 100 * std::sqrt(error / signal) : 0,
              0.0051)
      << name;
}

std::uint64_t fnv1a(const std::string& bytes) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001B3;
  return hash;
}

// The file as it would be without that text in its header, which must hold it.
std::string without_entry(const std::string& file, const std::string& entry) {
  std::uint64_t length = 0;
  std::memcpy(&length, file.data(), sizeof length);
  std::string header = file.substr(sizeof length, length);
  header.erase(header.find(entry), entry.size());
  header.resize((header.rfind('}') + 8) / 8 * 8, ' ');
  return safetensors(header, file.substr(sizeof length + length));
}

std::string small_model() { return safetensors({floats(std::vector(32, 1.F)).stored("x.weight")}); }

TEST_F(Tool, ExplainsItself) {
  expect_outcome(mxk({"--version"}), 0, {"mxk " MXKERNELS_VERSION_TEXT "\n"});
  expect_outcome(mxk({"--help"}), 0, {"convert", "quantize", "info"});
  expect_outcome(mxk({"quantize", "--help"}), 0, {"--rule", "--format", "--exclude"});
  expect_outcome(mxk({}), 2, {}, {"[OPTIONS] [SUBCOMMAND]"});
  expect_outcome(mxk({"quantise", "a", "b"}), 2, {}, {"quantise"});
  expect_outcome(mxk({"quantize", "a"}), 2, {}, {"OUT"});
  expect_outcome(mxk({"quantize", "a", "b", "--rule=odd"}), 2, {}, {"odd", "ratio_ceil"});
}

TEST_F(Tool, QuantisesAsTheReferenceDoes) {
  const std::pair<std::string, Weights> all[] = {
      {"f32.weight", random_weights("F32", 1100, 0x3C00, 0x300)},
      {"f16.weight", random_weights("F16", 67, 0, 0x1000)},
      {"bf16.weight", random_weights("BF16", 129, 0x3C00, 0x300)},
      {"huge.weight", random_weights("F32", 3, 0x7E00, 0x180)},
      {"tiny.weight", random_weights("F32", 3, 0, 0x100)},
      {"small.weight", random_weights("BF16", 3, 0x1000, 0x300)},
      {"zero.weight", floats(std::vector(64, 0.F))}};
  std::vector<Stored> tensors{{"misaligns", "U8", "[1]", "a"}};
  for (const auto& [name, weights] : all) tensors.push_back(weights.stored(name));
  put("in", safetensors(tensors));
  const std::pair<const char*, ScaleRule> rules[] = {{"--threads=3", ScaleRule::even},
                                                     {"--rule=floor", ScaleRule::floor},
                                                     {"--rule=ratio_ceil", ScaleRule::ratio_ceil},
                                                     {"--rule=ceil", ScaleRule::ceil}};
  for (const auto& [option, rule] : rules) {
    const Outcome outcome = mxk({"quantize", option, "in", "out"});
    expect_outcome(outcome, 0, {"137.5 KiB   18.3 KiB  f32.weight", "7 of 8 tensors", "saving"});
    const io::Checkpoint out(path("out"));
    for (const auto& [name, weights] : all) expect_quantized(out, outcome.out, name, weights, rule);
  }
}

// In MXFP6 the long tensor takes two pieces, and the first ends inside a read.
TEST_F(Tool, QuantisesToEveryFormat) {
  const Weights longer = random_weights("BF16", 87381 + 3, 0x3C00, 0x300);
  const Weights halves = random_weights("F16", 67, 0, 0x1000);
  put("in", safetensors({longer.stored("x.weight"), halves.stored("y.weight")}));
  for (const auto& [name, format] : detail::files::formats_by_name()) {
    if (format == detail::Format::mxfp4) continue;
    const Outcome outcome = mxk({"quantize", "--format", name, "in", "out"});
    expect_outcome(outcome, 0, {"2 of 2"});
    const io::Checkpoint out(path("out"));
    EXPECT_EQ(out.matrices().at("y.weight").format, name);
    expect_quantized(out, outcome.out, "y.weight", halves, ScaleRule::ratio_ceil, format);
    if (format == detail::Format::mxfp6)
      expect_quantized(out, outcome.out, "x.weight", longer, ScaleRule::ratio_ceil, format);
    const std::string title = detail::files::title_of(format);
    expect_outcome(mxk({"info", "out"}), 0,
                   {"(" + title + ", 1 x 2144, Quark)", title + " matrices: 2."});
    expect_outcome(mxk({"quantize", "out", "again"}), 0, {"y.weight: already " + title});
  }
  expect_outcome(mxk({"quantize", "in", "out", "--format=fp8"}), 2, {}, {"fp8", "mxint8"});
}

// The digests are those of the files that release 1.0's tool wrote for this input. It did
// not record the rule.
TEST_F(Tool, WritesTheBytesOfRelease1) {
  put("in", safetensors({{"a.weight", "F32", "[20,96]", counting(7680)},
                         {"b.weight", "F16", "[3,2080]", counting(12480, 1)},
                         {"b.bias", "F16", "[3]", counting(6)},
                         {"c.weight", "BF16", "[65,64]", counting(8320, 2)}},
                        R"(,"__metadata__":{"format":"pt"})"));
  const std::pair<std::string, std::uint64_t> digests[] = {{"even", 0x2C3FCE8F33C4F473},
                                                           {"floor", 0x69F99F1458E89019},
                                                           {"ratio_ceil", 0xBDCA53F25A8DC35D},
                                                           {"ceil", 0x612314550302AB1A}};
  for (const auto& [rule, digest] : digests) {
    EXPECT_EQ(mxk({"quantize", "--rule", rule, "in", "out"}).status, 0);
    EXPECT_EQ(fnv1a(without_entry(contents("out"), R"(,"mxkernels.scale_rule":")" + rule + '"')),
              digest)
        << rule;
  }
}

TEST_F(Tool, JoinsPiecesAndShards) {
  const Weights weights = random_weights("BF16", 131072 + 77, 0x3C00, 0x300);
  const std::string copied = counting(5'000'000);
  put("m/1", safetensors({weights.stored("x.weight")}));
  put("m/2", safetensors({{"y", "U8", "[5000000]", copied}}));
  put("m/m.safetensors.index.json", R"({"weight_map":{"x.weight":"1","y":"2"}})");
  const Outcome outcome = mxk({"quantize", "m", "out", "--threads=3"});
  expect_outcome(outcome, 0, {"1 of 2"});
  const io::Checkpoint out(path("out"));
  expect_quantized(out, outcome.out, "x.weight", weights, ScaleRule::even);
  EXPECT_TRUE(bytes_of(out.bytes("y")) == copied);
  expect_outcome(mxk({"quantize", "m", "m/2"}), 1, {}, {"m/2: OUT is a file of IN"});
  expect_outcome(mxk({"quantize", "m", "o.json"}), 1, {}, {"one safetensors file"});
}

TEST_F(Tool, CopiesTheRestAndSaysWhy) {
  const std::vector<Stored> kept = {{"a.bias", "F32", "[1,32]", counting(128)},
                                    {"b.weight", "F16", "[32]", counting(64)},
                                    {"c.weight", "F16", "[2,30]", counting(120)},
                                    {"d.weight", "F64", "[1,32]", counting(256)},
                                    {"e.weight", "F16", "[1,32]", counting(64)},
                                    {"e.weight_scale", "F32", "[]", counting(4)},
                                    {"f.weight", "U8", "[1,16]", counting(16)},
                                    {"lm_head.weight", "F16", "[1,32]", counting(64)},
                                    {"my.embed.weight", "F16", "[1,32]", counting(64)}};
  std::vector<Stored> tensors = kept;
  tensors.push_back({"wte.weight", "F16", "[0,32]", ""});
  put("in", safetensors(tensors, R"(,"__metadata__":{"format":"pt","é":"\"\n"})"));
  expect_outcome(
      mxk({"quantize", "--exclude", "*embed*", "--exclude=typo", "--exclude", "lm_head", "in",
           "out"}),
      0,
      {"a.bias: not named *.weight", "b.weight: 1-D", "c.weight: K = 30 is not a multiple of 32",
       "d.weight: F64", "e.weight: the name 'e.weight_scale' is taken", "f.weight: U8",
       "lm_head.weight: excluded by 'lm_head'", "embed.weight: excluded by '*embed*'", "1 of 10"},
      {"'typo' matches no tensor", "'wte.weight' looks like a table of embeddings"});
  const io::Checkpoint in(path("in"));
  const io::Checkpoint out(path("out"));
  auto metadata = in.metadata();
  metadata["mxkernels.scale_rule"] = "even";
  EXPECT_TRUE(out.metadata() == metadata);
  for (const Stored& tensor : kept) {
    EXPECT_EQ(bytes_of(out.bytes(tensor.name)), tensor.bytes);
    EXPECT_EQ(out.tensors().at(tensor.name).dtype, tensor.dtype);
    EXPECT_TRUE(out.tensors().at(tensor.name).shape == in.tensors().at(tensor.name).shape);
  }
}

TEST_F(Tool, LeavesItsOwnOutputAsItIs) {
  put("in", small_model());
  expect_outcome(mxk({"quantize", "in", "once"}), 0, {"1 of 1"});
  expect_outcome(mxk({"quantize", "once", "twice"}), 0, {"x.weight: already MXFP4", "0 of 2"});
  EXPECT_EQ(contents("twice"), contents("once"));
}

TEST_F(Tool, WarnsOfNaNAndInf) {
  std::vector<float> values = random_weights("F32", 4, 0x3C00, 0x300).values;
  values[3] = NAN;
  values[70] = -INFINITY;
  put("in", safetensors({floats(values).stored("x.weight")}));
  const Outcome outcome = mxk({"quantize", "in", "out"});
  expect_outcome(outcome, 0, {}, {"'x.weight' holds NaN or Inf in 2 of its blocks"});
  expect_quantized(io::Checkpoint(path("out")), outcome.out, "x.weight", floats(values),
                   ScaleRule::even);
  expect_outcome(mxk({"quantize", "in", "out"}, {.has_closed_pipe = true}), 0, {}, {"holds NaN"});
}

TEST_F(Tool, QuantizeWarnsWhereConvertWouldChooseOtherwise) {
  put("in", safetensors({zeros("mlp.gate.weight", "BF16", {64, 256}),
                         zeros("mlp.experts.down_proj", "BF16", {4, 64, 96}),
                         zeros("lm_head.weight", "BF16", {1, 32})}));
  expect_outcome(mxk({"quantize", "in", "out"}), 0, {"2 of 3"},
                 {"'mlp.gate.weight' looks like a router", "'lm_head.weight' looks like the model",
                  "'mlp.experts.down_proj' looks like stacked experts"});
}

TEST_F(Tool, OutIsNotWhatAnotherExtensionPromises) {
  put("in", small_model());
  expect_outcome(mxk({"quantize", "in", "y.gguf"}), 1, {}, {"safetensors, not GGUF"});
  EXPECT_EQ(listing(), "in ");
  expect_outcome(mxk({"quantize", "in", "y.bin"}), 0, {}, {"will be a safetensors file"});
}

TEST_F(Tool, InfoListsMatricesAndFaults) {
  std::vector<Stored> tensors = {{"e_blocks", "U8", "[2,3,1,16]", counting(96)},
                                 {"e_scales", "U8", "[2,3,1]", counting(6)},
                                 {"int8.weight", "I8", "[1,16]", counting(16)},
                                 {"int8.weight_scale", "F32", "[]", counting(4)},
                                 {R"(a\u001b[2J)", "F32", "[]", counting(4)}};
  put("in", safetensors(tensors, R"(,"__metadata__":{"k\r":"v\n"})"));
  expect_outcome(
      mxk({"info", "in"}), 0,
      {"U8       [2, 3, 1, 16]              96 B  e_blocks  (MXFP4",
       "2 x 3 x 32, gpt-oss, loads as e)", "int8.weight  (not loadable: its scales are F32",
       R"(a\x1b[2J)", R"(k\x0d = v\x0a)", "MXFP4 matrices: 1."});
  expect_outcome(mxk({"quantize", "in", "out"}), 0, {R"(a\x1b[2J: not named)"});

  tensors.push_back({"n.weight", "U8", "[1,16]", counting(16)});
  put("in", safetensors(tensors));
  expect_outcome(mxk({"info", "in"}), 0, {"e_blocks", "'n.weight_scale' is missing"});
  tensors.push_back({"n.weight_scale", "F8_E4M3", "[1,2]", counting(2)});
  put("in", safetensors(tensors));
  expect_outcome(mxk({"info", "in"}), 1, {"e_blocks"}, {"in: tensor 'n.weight': it is NVFP4"});
  expect_outcome(mxk({"quantize", "in", "out"}), 1, {}, {"NVFP4"});
  expect_outcome(mxk({"quantize", "in", "out", "--exclude=n"}), 0, {"n.weight: excluded"});

  put("in", safetensors({{"l.weight_packed", "U8", "[1,16]", counting(16)},
                         {"l.weight_scale", "F8_E4M3", "[1,2]", counting(2)}}));
  for (const char* option : {"--exclude=l", "--exclude=l.weight", "--exclude=l.weight_packed"}) {
    expect_outcome(mxk({"quantize", "in", "out", option}), 0, {"l.weight_packed: excluded"});
  }
}

// Only MX has codes of 6 bits, while other schemes scale 8-bit floats in their own ways.
TEST_F(Tool, MisshapenScalesAreAFaultOnlyBelow8Bits) {
  const Stored scales{"x.weight_scale", "U8", "[1,1]", "a"};
  const Stored six_bits{"x.weight", "F6_E3M2", "[1,64]", counting(48)};
  put("in", safetensors({six_bits, scales}));
  expect_outcome(mxk({"info", "in"}), 1, {}, {"as MXFP6_E3M2", "needs scales of the shape [1, 2]"});
  put("in", safetensors({six_bits}));
  expect_outcome(mxk({"info", "in"}), 1, {}, {"'x.weight_scale' is missing"});
  put("in", safetensors({{"x.weight", "F8_E4M3", "[1,64]", counting(64)}, scales}));
  expect_outcome(mxk({"info", "in"}), 0, {"x.weight  (not loadable: as MXFP8"});
  expect_outcome(mxk({"quantize", "in", "out"}), 0, {"0 of 2"});
}

TEST_F(Tool, NeverHarmsInOrAnEarlierOut) {
  put("in", small_model());
  put("cut", small_model().substr(0, 100));
  put("out", "old");
  ASSERT_TRUE(symlink("in", path("soft").c_str()) == 0 && mkfifo(path("pipe").c_str(), 0600) == 0 &&
              link(path("in").c_str(), path("hard").c_str()) == 0);
  for (const char* same : {"in", "./in", "soft", "hard"}) {
    expect_outcome(mxk({"quantize", "in", same}), 1, {}, {"OUT is a file of IN"});
  }
  expect_outcome(mxk({"quantize", "in", "pipe"}), 1, {}, {"not a regular file"});
  expect_outcome(mxk({"quantize", "in", "."}), 1, {}, {"not a regular file"});
  expect_outcome(mxk({"quantize", "in", "no/out"}), 1, {}, {"no/out: cannot create: No such"});
  expect_outcome(mxk({"quantize", "cut", "out"}), 1, {}, {"cut: tensor 'x.weight'", "truncated"});
  // As a full disk does, the limit refuses the space.
  expect_outcome(mxk({"quantize", "in", "out"}, {.limits = {{RLIMIT_FSIZE, 100}}}), 1, {},
                 {"out: cannot write"});
  EXPECT_EQ(listing() + contents("out"), "cut hard in out pipe soft old");
  EXPECT_EQ(contents("in"), small_model());
}

TEST_F(Tool, LeavesNothingWhenEndedMidway) {
  put_zeros("in", 4100);
  put("out", "old");
  const std::vector<std::string> command{"quantize", "--threads=1", "in", "out"};
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    const int unnamed = open(path("").c_str(), O_TMPFILE | O_WRONLY, 0600);
    if (close(unnamed) != 0 && signal == SIGKILL) continue;  // then a named file stays
    EXPECT_EQ(mxk(command, {.midway = [&](pid_t mxk) { kill(mxk, signal); }}).status, 128 + signal);
    EXPECT_EQ(listing() + contents("out"), "in out old");
  }
  const auto shrink = [&](pid_t) { EXPECT_EQ(truncate(path("in").c_str(), 200), 0); };
  expect_outcome(mxk(command, {.midway = shrink}), 1, {}, {"in: the file changed"});
  EXPECT_EQ(listing() + contents("out"), "in out old");
}

TEST_F(Tool, ShowsProgressAndHoldsOnlyPieces) {
  put_zeros("in", 32768);
  const Outcome outcome = mxk({"quantize", "--threads=1", "in", "out"}, {.midway = [](pid_t) {}});
  expect_outcome(outcome, 0, {"256.0 MiB   34.0 MiB"}, {"\r6% (16.0 MiB of 256.0 MiB)"});
  EXPECT_LT(outcome.peak_kib, 200 * 1024);  // a sanitiser takes some, and so did this process
}

}  // namespace
}  // namespace MXKernels::test
