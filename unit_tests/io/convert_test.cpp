// What `mxk convert` does with each kind of tensor.
#include <bit>
#include <cmath>
#include <filesystem>

#include "io/conventions.hpp"
#include "model_fixture.hpp"

namespace MXKernels::test {
namespace {

using detail::Format;
using detail::Index;

const std::string layer = "model.layers.0.";
const std::string experts = layer + "mlp.experts.";

std::string of_type(const std::string& model_type) {
  return R"({"model_type":")" + model_type + "\"}";
}

TEST_F(Convert, QuantisesLinearLayersAndKeepsTheRest) {
  const std::pair<Stored, const char*> kept[] = {
      {Dense::random({100, 256}).stored("model.embed_tokens.weight"), "a table of embeddings"},
      {Dense::random({100, 256}).stored(layer + "lookup.weight"), "a table of embeddings"},
      {Dense::random({8, 256}).stored("model.positions.weight"), "outside the numbered layers"},
      {Dense::random({100, 256}).stored("lm_head.weight"), "the model's head"},
      {Dense::random({64, 256}).stored(layer + "mlp.gate.weight"), "a router"},
      {Dense::random({64, 256}).stored(layer + "mlp.chooser.weight"), "a router"},
      {Dense::random({256}).stored(layer + "input_layernorm.weight"), "a norm"},
      {Dense::random({8}).stored(layer + "q_proj.bias", "F32"), "a bias"},
      {Dense::random({64, 4, 32}).stored(layer + "conv1d.weight"), "3-D"},
      {zeros(layer + "o_proj.weight", "F64", {2, 32}), "F64"},
      {Dense::random({2, 32}).stored("visual.blocks.0.fc1.weight"), "part of a vision"}};
  const Dense q = Dense::random({8, 256});
  const Dense gate = Dense::random({5, 64});
  const Dense down = Dense::random({3, 96});
  std::vector<Stored> tensors{q.stored(layer + "q_proj.weight"),
                              gate.stored(layer + "mlp.gate_proj.weight", "F16"),
                              down.stored(experts + "0.down_proj.weight", "F32")};
  for (const auto& [tensor, reason] : kept) tensors.push_back(tensor);
  put_model(R"({"text_config":{"vocab_size":100,"num_experts":64},"vision_config":{}})", tensors);

  const Outcome outcome = convert();
  expect_outcome(outcome, 0, {"q_proj.weight: a linear layer", "3 of 14 tensors to MXFP4"});
  expect_matrix(layer + "q_proj.weight", q);
  expect_matrix(layer + "mlp.gate_proj.weight", gate);
  expect_matrix(experts + "0.down_proj.weight", down);
  expect_mentions(config(), {R"("format":"mxfp4-pack-quantized")", R"("vocab_size":100)",
                             R"("lm_head")", R"("model.layers.0.mlp.gate")",
                             R"("model.layers.0.o_proj")", R"("re:(.*\\.)?visual\\..*")"});
  EXPECT_EQ(config().find("q_proj"), std::string::npos);

  expect_outcome(convert_back(), 0, {"q_proj.weight: from MXFP4", "3 of 14 tensors to BF16"});
  expect_tensor("back", gate.quantised().stored(layer + "mlp.gate_proj.weight"));
  EXPECT_EQ(contents("back/config.json").find("quantization_config"), std::string::npos);
  for (const auto& [tensor, reason] : kept) {
    expect_mentions(outcome.out, {tensor.name + ": " + reason});
    expect_tensor("out", tensor);
    expect_tensor("back", tensor);
  }
}

TEST_F(Convert, WritesEachFormatUnderEachNaming) {
  const std::string name = layer + "q_proj.weight";
  const Dense weights = Dense::random({3, 64});
  put_model("{}", {weights.stored(name)});
  const std::tuple<const char*, const char*, const char*, const char*> ways[] = {
      {"mxfp4", "compressed-tensors", "_packed", "\"mxfp4-pack-quantized\""},
      {"mxfp6", "compressed-tensors", "_packed", "\"num_bits\":6"},
      {"mxfp8", "compressed-tensors", "", "\"mxfp8-quantized\""},
      {"mxfp4", "quark", "", R"("dtype":"fp4")"},
      {"mxfp6", "quark", "", R"("dtype":"fp6_e2m3")"},
      {"mxfp6_e3m2", "quark", "", R"("dtype":"fp6_e3m2")"},
      {"mxfp8", "quark", "", R"("dtype":"fp8_e4m3")"},
      {"mxfp8_e5m2", "quark", "", R"("dtype":"fp8_e5m2")"},
      {"mxint8", "quark", "", R"("mx_element_dtype":"int8")"}};
  for (const auto& [format_name, naming, suffix, in_config] : ways) {
    SCOPED_TRACE(in_config);
    const Format format = detail::files::formats_by_name().at(format_name);
    EXPECT_EQ(convert({"--format", format_name, "--naming", naming, "--rule=floor"}).status, 0);
    expect_matrix(name, weights, format, ScaleRule::floor);
    expect_mentions(config(), {std::string(R"("quant_method":")") + naming, in_config});
    const io::Checkpoint out(path("out"));
    EXPECT_TRUE(out.tensors().contains(name + suffix));
    EXPECT_EQ(out.metadata().at("mxkernels.scale_rule"), "floor");
    EXPECT_EQ(convert_back().status, 0);
    expect_tensor("back", weights.quantised(format, ScaleRule::floor).stored(name));
  }
  expect_outcome(convert({"--format=mxfp8_e5m2"}), 0, {});
  expect_matrix(name, weights, Format::mxfp8_e5m2, ScaleRule::ratio_ceil);
  expect_outcome(convert({"--format=mxint8", "--naming=compressed-tensors"}), 2, {}, {"quark"});
  expect_outcome(convert({"--format=bf16", "--rule=even"}), 2, {}, {"takes no --rule"});
  expect_outcome(convert({"--format=bf16"}), 0, {"0 of 1"}, {"no weights to convert"});
}

TEST_F(Convert, StackedExpertsAreQuantisedAlongKOnEitherAxis) {
  const Dense up = Dense::random({4, 192, 64});
  const Dense down = Dense::random({4, 64, 96});
  for (const bool is_k_by_n : {false, true}) {
    const auto stored = [&](const Dense& stack, const std::string& name) {
      return (is_k_by_n ? stack.transposed() : stack).stored(experts + name);
    };
    put_model("{}", {stored(up, "gate_up_proj"), stored(down, "down_proj")});
    expect_outcome(convert(), 0, {is_k_by_n ? "4 experts, transposed" : "4 experts\n"},
                   {"(and 1 more) is in a layer that transformers cannot load"});
    expect_matrix(experts + "gate_up_proj", up);
    expect_matrix(experts + "down_proj", down);
    expect_outcome(convert_back(), 0, {"2 of 2"});
    expect_tensor("back", stored(up.quantised(), "gate_up_proj"));
    expect_tensor("back", stored(down.quantised(), "down_proj"));
  }
}

TEST_F(Convert, ALoneStackTakesItsAxisFromTheConfig) {
  const Dense stack = Dense::random({2, 64, 96});
  const std::string name = layer + "moe.w1";
  for (const auto& [hidden, expected] : {std::pair("96", stack),
                                         {"96.0", stack},
                                         {"64", stack.transposed()},
                                         {R"("64")", stack.transposed()}}) {
    put_model(std::string(R"({"hidden_size":)") + hidden + "}", {stack.stored(name)});
    EXPECT_EQ(convert().status, 0);
    expect_matrix(name, expected);
  }
  put_model("{}", {stack.stored(name)});
  expect_outcome(convert(), 0, {"w1: nothing tells which axis is K"}, {"no weights to convert"});
  expect_tensor("out", stack.stored(name));
}

TEST_F(Convert, SplitsStacksWhereTransformersLoadsExpertsOneByOne) {
  const Dense up = Dense::random({2, 192, 64});
  const Dense down = Dense::random({2, 64, 96});
  const std::tuple<const char*, const char*, const char*, const char*> models[] = {
      {"qwen3_moe", "gate_proj", "up_proj", "down_proj"},
      {"mixtral", "w1", "w3", "w2"},
      {"llama4_text", "gate_proj", "up_proj", "down_proj"}};
  const auto stored = [&](const Dense& stack, const char* name, const std::string& model) {
    return (model == "llama4_text" ? stack.transposed() : stack).stored(experts + name);
  };
  for (const auto& [model, gate_name, up_name, down_name] : models) {
    put_model(of_type(model),
              {stored(up, "gate_up_proj", model), stored(down, "down_proj", model)});
    expect_outcome(convert(), 0, {"stored one by one"});
    for (const int e : {0, 1}) {
      const std::string expert = experts + std::to_string(e) + ".";
      expect_matrix(expert + gate_name + ".weight", up.rows(192 * e, 96));
      expect_matrix(expert + up_name + ".weight", up.rows(192 * e + 96, 96));
      expect_matrix(expert + down_name + ".weight", down.rows(64 * e, 64));
    }
  }
  // Without a quantization_config, transformers reads Llama 4's experts only as stacks.
  expect_outcome(convert_back(), 0, {"back in its stack"});
  expect_tensor("back", stored(up.quantised(), "gate_up_proj", "llama4_text"));
  expect_tensor("back", stored(down.quantised(), "down_proj", "llama4_text"));
}

TEST_F(Convert, GptOssGetsItsOwnLayout) {
  const Dense down = Dense::random({2, 64, 64});
  const Dense q = Dense::random({2, 64});
  const Stored bias = Dense::random({2, 64}).stored(experts + "down_proj_bias");
  const std::vector<Stored> tensors{down.transposed().stored(experts + "down_proj"), bias,
                                    q.stored(layer + "self_attn.q_proj.weight")};
  put_model(of_type("gpt_oss"), tensors);
  expect_outcome(convert(), 0, {"q_proj.weight: gpt-oss's own format holds only experts"});
  expect_matrix(experts + "down_proj", down);
  expect_tensor("out", bias);
  expect_mentions(contents("out/model.safetensors"),
                  {R"(down_proj_blocks":{"dtype":"U8","shape":[2,64,2,16])"});
  expect_mentions(config(), {R"("quant_method":"mxfp4")", "self_attn.q_proj\""});

  // Another naming keeps the codes, which a second quantisation with this rule would change.
  std::filesystem::remove_all(path("in"));
  std::filesystem::rename(path("out"), path("in"));
  EXPECT_EQ(convert({"--naming=quark", "--rule=ceil"}).status, 0);
  expect_matrix(experts + "down_proj", down);
  EXPECT_EQ(convert({"--format=mxfp8"}).status, 0);
  expect_matrix(experts + "down_proj", down.quantised(), Format::mxfp8, ScaleRule::ratio_ceil);
  EXPECT_EQ(convert_back().status, 0);
  expect_tensor("back", down.quantised().transposed().stored(experts + "down_proj"));
}

TEST_F(Convert, TransposesWeightsStoredAsKByN) {
  const Dense square = Dense::random({64, 64});
  const Dense wide = Dense::random({96, 32});
  const std::vector<Stored> tensors{square.transposed().stored("h.0.attn.c_proj.weight", "F32"),
                                    wide.transposed().stored("h.0.mlp.c_fc.weight", "F32")};
  for (const std::string& config : {of_type("gpt2"), of_type("unheard_of")}) {
    put_model(config, tensors);
    expect_outcome(convert(), 0, {"c_proj.weight: a linear layer, transposed"},
                   {"transformers cannot load quantised"});
    expect_matrix("h.0.attn.c_proj.weight", square);
    expect_matrix("h.0.mlp.c_fc.weight", wide);
    expect_outcome(convert_back(), 0, {});
    expect_tensor("back", square.quantised().transposed().stored("h.0.attn.c_proj.weight"));
    expect_outcome(mxk({"quantize", "in", "one"}), 0, {"2 of 2"},
                   {"'h.0.attn.c_proj.weight' (and 1 more) looks stored as K x N"});
  }
  // GPTBigCode has the same names on ordinary linear layers.
  put_model(of_type("gpt_bigcode"),
            {square.stored("h.0.attn.c_proj.weight"), wide.stored("h.0.mlp.c_fc.weight")});
  expect_outcome(convert(), 0, {});
  expect_matrix("h.0.attn.c_proj.weight", square);
}

// One has more rows than a piece, and the other more columns than a tile. Both have short ends.
TEST_F(Convert, JoinsThePiecesOfLargeWeights) {
  const Dense tall = Dense::random({4096 + 5, 40});
  const Dense wide = Dense::random({2, 65536 + 45});
  put_model(of_type("gpt2"),
            {tall.transposed().stored("h.0.c_attn.weight"), wide.stored("h.0.fc.weight")});
  EXPECT_EQ(convert({"--threads=3"}).status, 0);
  expect_matrix("h.0.c_attn.weight", tall);
  expect_matrix("h.0.fc.weight", wide);
  EXPECT_EQ(convert_back().status, 0);
  expect_tensor("back", tall.quantised().transposed().stored("h.0.c_attn.weight"));
  expect_tensor("back", wide.quantised().stored("h.0.fc.weight"));
}

TEST_F(Convert, KeepsAKThatIsNoMultipleOf32) {
  const Dense weights = Dense::random({16, 30});
  put_model("{}", {weights.stored("net.0.weight", "F32")});
  expect_outcome(convert(), 0, {"1 of 1"}, {"'net.0.weight' has a K that is no multiple of 32"});
  expect_matrix("net.0.weight", weights);
  expect_outcome(convert_back(), 0, {"1 of 1"});
  expect_tensor("back", weights.quantised().stored("net.0.weight"));
}

// E4M3's normal numbers, and their values under a scale for each rectangle.
std::pair<Stored, Dense> fp8_weights(const std::string& name, const detail::files::Shape& shape,
                                     const Dense& scales, Index block_rows, Index block_cols) {
  Stored codes = zeros(name, "F8_E4M3", shape);
  Dense dense{shape, {}};
  const Index rows = shape[shape.size() - 2];
  const Index cols = shape.back();
  for (Index i = 0; i < std::ssize(codes.bytes); ++i) {
    const int code = 8 + i * 37 % 113;
    const bool is_negative = i % 3 == 0;
    codes.bytes[i] = static_cast<char>(code | (is_negative ? 128 : 0));
    const Index grid_row =
        i / (rows * cols) * detail::ceil_div(rows, block_rows) + i / cols % rows / block_rows;
    const float scale =
        scales.values[grid_row * detail::ceil_div(cols, block_cols) + i % cols / block_cols];
    dense.values.push_back(std::ldexp(8.F + code % 8, code / 8 - 10) * (is_negative ? -1 : 1) *
                           scale);
  }
  return {codes, dense};
}

TEST_F(Convert, TakesFp8WithItsScales) {
  const std::string name = layer + "q_proj.weight";
  const std::tuple<detail::files::Shape, detail::files::Shape, Index, Index, const char*> ways[] = {
      {{128, 256}, {1, 2}, 128, 128, "_scale_inv"},
      {{130, 160}, {2, 2}, 128, 128, "_scale_inv"},
      {{2, 65536 + 128}, {1, 513}, 128, 128, "_scale_inv"},  // wider than a tile
      {{100, 128}, {2, 2}, 64, 64, "_scale_inv"},  // only config.json tells 64 rows from 50
      {{4, 64}, {4, 1}, 1, 64, "_scale"},
      {{4, 64}, {}, 4, 64, "_scale"}};
  const std::string fp8 = R"({"quantization_config":{"quant_method":"fp8"}})";
  const std::string fp8_in_64s = R"({"text_config":{"quantization_config":
      {"quant_method":"fp8","weight_block_size":[64,64]}}})";
  for (const auto& [shape, grid, block_rows, block_cols, suffix] : ways) {
    const Dense scales = Dense::random(grid);
    const auto [codes, values] = fp8_weights(name, shape, scales, block_rows, block_cols);
    put_model(block_rows == 64 ? fp8_in_64s : fp8,
              {codes, scales.stored(name + suffix, "F32"),
               zeros(layer + "q_proj.input_scale", "F32", {})});
    expect_outcome(convert(), 0, {"from F8_E4M3", "input_scale: it belongs to the input's"});
    expect_matrix(name, values);
    expect_mentions(mxk({"info", "out"}).out, {"Tensors: 2,"});
    expect_outcome(convert({"--format=bf16"}), 0, {"1 of 1"});
    expect_tensor("out", values.stored(name));
    EXPECT_EQ(config().find("quantization_config"), std::string::npos);
  }

  const Dense scales = Dense::random({2, 1, 2});
  const auto [codes, values] = fp8_weights(experts + "down_proj", {2, 32, 256}, scales, 128, 128);
  put_model(of_type("qwen3_moe"), {codes, scales.stored(experts + "down_proj_scale_inv", "F32")});
  expect_outcome(convert(), 0, {});
  expect_matrix(experts + "1.down_proj.weight", values.rows(32, 32));
}

TEST_F(Convert, RefusesWeightsThatItWouldMisread) {
  const std::string name = layer + "q_proj.weight";
  const Stored fp8 = zeros(name, "F8_E4M3", {128, 256});
  const std::pair<std::vector<Stored>, const char*> models[] = {
      {{fp8}, "it is F8_E4M3, without scales"},
      {{fp8, zeros(name + "_scale_inv", "F32", {3, 3})}, "no grid over its shape"},
      {{zeros(name, "U8", {1, 16}), zeros(name + "_scale", "F8_E4M3", {1, 2})}, "NVFP4"},
      {{zeros(name, "U8", {1, 16}), zeros(name + "_scale", "U8", {1, 1}),
        zeros(layer + "q_proj.input_prescale", "F32", {32})},
       "input_prescale"}};
  for (const auto& [tensors, cause] : models) {
    put_model("{}", tensors);
    expect_outcome(convert(), 1, {}, {name, cause});
    EXPECT_EQ(listing(), "in ");
  }
  put_model(R"({"quantization_config":{"quant_method":"gptq"}})", {zeros("q", "I32", {1})});
  expect_outcome(convert(), 1, {}, {"quantised by 'gptq'"});
}

TEST_F(Convert, PatternsCoverTheTensorsUnderAModule) {
  const Dense weights = Dense::random({2, 32});
  const std::string q = layer + "self_attn.q_proj.weight";
  const std::vector<Stored> tensors{weights.stored(q), weights.stored(layer + "fc.weight"),
                                    weights.stored("lm_head.weight")};
  put_model("{}", tensors);
  const std::string exclusion = "--exclude=model.layers.*.self_attn";
  const std::string said = q + ": excluded by 'model.layers.*.self_attn'";
  expect_outcome(mxk({"quantize", "in", "one", exclusion, "--exclude=lm_head"}), 0,
                 {said, "1 of 3"});
  expect_outcome(convert({exclusion, "--include=lm_head", "--include=*q_proj", "--include=typo"}),
                 0, {said, "included by 'lm_head'", "2 of 3"}, {"--include 'typo' matches no"});
  expect_tensor("out", tensors[0]);
  expect_matrix("lm_head.weight", weights);
  expect_mentions(config(), {R"("ignore":["model.layers.0.self_attn.q_proj"])"});

  put_model(R"({"quantization_config":{"quant_method":"mxfp4",
                "modules_to_not_convert":["model.layers.*.self_attn"]}})",
            tensors);
  expect_outcome(convert(), 0, {q + ": excluded by the model's config.json", "1 of 3"});
}

TEST_F(Convert, KeepsARotationOrUndoesIt) {
  const std::string name = layer + "q_proj.weight";
  // The rotation of a row with one 8 is a row of Sylvester's matrix, for a size of 64.
  Dense rotated{{64, 64}, {}};
  Dense plain = rotated;
  for (unsigned i = 0; i < 64 * 64; ++i) {
    rotated.values.push_back(std::popcount(i / 64 & i % 64) % 2 == 0 ? 1 : -1);
    plain.values.push_back(i / 64 == i % 64 ? 8 : 0);
  }
  put_model(R"({"quantization_config":{"transform_config":{"config_groups":{"v":{
      "type":"hadamard","head_dim":64,"apply":[{"location":"input","targets":["Linear"]}]}}}}})",
            {rotated.stored(name)});
  for (const char* naming : {"compressed-tensors", "quark"}) {
    expect_outcome(convert({"--naming", naming}), 0, {}, {"needs a rotated input"});
    expect_matrix(name, rotated, Format::mxfp4, ScaleRule::even, 64);
    expect_outcome(convert_back(), 0, {"with its rotation undone"});
    expect_tensor("back", plain.stored(name));
    expect_mentions(mxk({"info", "back"}).out, {name + "\n", "Tensors: 1,"});
  }
  expect_outcome(convert({"--exclude", "*"}), 0, {}, {"needs a rotated input"});
  expect_mentions(mxk({"info", "out"}).out, {"its input needs a Hadamard rotation of 64"});
  // One file has no config.json to tell of the rotation.
  expect_outcome(mxk({"quantize", "in", "one"}), 0, {});
  expect_outcome(mxk({"info", "one"}), 0, {"its input needs a Hadamard rotation of 64"});
}

TEST_F(Convert, CopiesATransformThatIsForNoKnownLayer) {
  const Stored strays[] = {Dense::random({4}).stored(layer + "conv.pre_quant_scale"),
                           Dense::random({8, 8}).stored(layer + "mixer.hadamard_matrix")};
  put_model("{}", {strays[0], strays[1], Dense::random({4, 4, 3}).stored(layer + "conv.weight"),
                   Dense::random({32, 64}).stored(layer + "q_proj.weight")});
  expect_outcome(convert(), 0, {"a transform of no layer"});
  for (const Stored& stray : strays) expect_tensor("out", stray);
}

}  // namespace
}  // namespace MXKernels::test
