// A layer whose input or output needs a transform either says so or is refused.
#include <cmath>

#include "fixture.hpp"

namespace MXKernels::test {
namespace {

// Sylvester's matrix, by doubling.
template <class T>
Stored sylvester(const std::string& name, const char* dtype, int size, T one, T minus_one) {
  std::vector<T> values(size * size, one);
  for (int half = 1; half < size; half *= 2) {
    for (int i = 0; i < 2 * half; ++i) {
      for (int j = 0; j < 2 * half; ++j) {
        const bool is_one = values[i % half * size + j % half] == one;
        values[i * size + j] = is_one != (i >= half && j >= half) ? one : minus_one;
      }
    }
  }
  return {name, dtype, zeros(name, dtype, {size, size}).shape, bytes_of(values)};
}

class Transformed : public InFolder {
 protected:
  // Two matrices of 128 columns, a dense head and embeddings, with these.
  io::Checkpoint open(std::vector<Stored> tensors, const std::string& quantization = "{}") const {
    for (const std::string layer : {"layers.0.mlp.up", "layers.0.mlp.down"}) {
      tensors.push_back(zeros(layer + ".weight_packed", "U8", {1, 64}));
      tensors.push_back(zeros(layer + ".weight_scale", "U8", {1, 4}));
    }
    tensors.push_back(zeros("lm_head.weight", "F32", {1, 128}));
    tensors.push_back(zeros("embed_tokens.weight", "F32", {1, 128}));
    put("config.json", R"({"quantization_config":)" + quantization + "}");
    return io::Checkpoint(put("model.safetensors", safetensors(tensors)));
  }

  // The rotations of up, down, the head and the embeddings, with R for a refusal.
  static std::string rotations(const io::Checkpoint& file) {
    std::string text;
    for (const std::string name :
         {up, "layers.0.mlp.down.weight", "lm_head.weight", "embed_tokens.weight"}) {
      const bool is_dense = file.tensors().contains(name);
      const auto loads = [&](int hadamard) {
        return runtime_error_of([&] {
                 is_dense ? (void)detail::files::view_extents(file, {name, hadamard}, "F32", 2)
                          : (void)planes_of(file, {name, hadamard});
               }) == "nothing was thrown";
      };
      int size = -1;
      if (!file.refusals().contains(name)) {
        size = (is_dense ? file.tensors().at(name).input : file.matrices().at(name).input).hadamard;
      }
      for (const int tried : {0, 32, 64, 128}) EXPECT_EQ(loads(tried), tried == size) << name;
      text += (text.empty() ? "" : " ") + (size < 0 ? "R" : std::to_string(size));
    }
    return text;
  }

  static void expect_refusal(const io::Checkpoint& file, const std::string& expected,
                             const std::string& cause) {
    ASSERT_EQ(rotations(file), expected) << cause;
    expect_mentions(file.refusals().at(up), {cause});
  }

  static constexpr const char* up = "layers.0.mlp.up.weight";
};

std::string transform_config(const std::string& group, const std::string& use) {
  return R"({"quant_method":"compressed-tensors","transform_config":{"config_groups":{"v":{)" +
         group + R"(,"apply":[{"location":"weight_input","targets":["Linear"]},{)" + use + "}]}}}}";
}

TEST_F(Transformed, QuarksTensors) {
  const std::string name = "layers.0.mlp.up.input_rotation";
  EXPECT_EQ(rotations(open({sylvester<std::int8_t>(name, "I8", 32, 1, -1)})), "32 0 0 0");
  EXPECT_EQ(rotations(open({sylvester<std::int8_t>(name, "BOOL", 128, 1, 0)})), "128 0 0 0");
  EXPECT_EQ(rotations(open({sylvester(name, "F64", 64, 0.125, -0.125)})), "64 0 0 0");
  EXPECT_EQ(rotations(open({sylvester<std::int8_t>("lm_head.input_rotation", "I8", 32, 1, -1)})),
            "0 0 32 0");

  Stored altered = sylvester<std::int8_t>(name, "I8", 32, 1, -1);
  altered.bytes.back() = 1;
  for (const Stored& other :
       {altered, sylvester<std::int8_t>(name, "I8", 16, 1, -1),
        sylvester(name, "F64", 64, 1.0, -1.0), zeros(name, "I32", {32, 32})}) {
    expect_refusal(open({other}), "R 0 0 0", "the rotation '" + name + "'");
  }
}

TEST_F(Transformed, QuarksSharedRotation) {
  const auto config = [](const std::string& more) {
    return R"({"quant_method":"quark","algo_config":[{"name":"rotation","rotation_size":64,)" +
           more + "}]}";
  };
  const std::string listed =
      config(R"("online_config":{"online_rotation_layers":["layers.0.mlp.up"]})");
  const Stored shared = sylvester<std::int8_t>("shared_input_rotation_64", "I8", 64, 1, -1);
  EXPECT_EQ(rotations(open({shared}, listed)), "64 0 0 0");
  EXPECT_EQ(rotations(open({}, config(R"("r1":true,"r4":false)"))), "0 0 0 0");
  expect_refusal(open({}, listed), "R 0 0 0", "online_rotation_layers");
  expect_refusal(open({shared}), "R R 0 0", "'shared_input_rotation_64'");
  expect_refusal(open({}, config(R"("r4":true)")), "R R 0 0", "none has its tensor");
}

TEST_F(Transformed, CompressedTensorsRotationsAreInItsConfig) {
  const std::string hadamard = R"("type":"hadamard","head_dim":32)";
  const auto with = [&](const std::string& targets, const std::vector<Stored>& tensors = {}) {
    return open(tensors, transform_config(hadamard, R"("location":"input","targets":)" + targets));
  };
  const Stored once = sylvester("layers.0.mlp.down.v_input.weight", "F32", 32, 1.F, -1.F);
  EXPECT_EQ(rotations(with(R"(["Linear"],"ignore":["lm_head"])", {once})), "32 32 0 0");
  EXPECT_EQ(rotations(with(R"("Linear")")), "32 32 32 0");
  EXPECT_EQ(rotations(with(R"(["re:.*down$"])")), "0 32 0 0");
  EXPECT_EQ(rotations(with(R"(["re:layers\\.\\d+\\..*?(?:up|gate)$","re:mlp.down"])")), "32 0 0 0");
  EXPECT_EQ(rotations(with(R"(["layers.0.mlp.up"])")), "32 0 0 0");
  EXPECT_EQ(rotations(open({}, transform_config(R"("type":"hadamard","head_dim":null)",
                                                R"("location":"input","targets":["re:.*up"])"))),
            "128 0 0 0");
  EXPECT_EQ(
      rotations(open(
          {}, transform_config(hadamard, R"("location":"k_cache","targets":["LlamaAttention"])"))),
      "0 0 0 0");

  expect_refusal(with(R"(["re:.*mlp$"])"), "R R 0 0", "targets do not tell");
  expect_refusal(with(R"(["LlamaMLP"])"), "R R R R", "targets do not tell");
  expect_refusal(with(R"(["re:(?!lm_head).*"])"), "R R R R", "'re:(?!lm_head).*'");
  expect_refusal(with(R"(["re:.*up"])", {zeros(once.name, "F32", {32, 32})}), "R 0 0 0", "'v'");
  expect_refusal(open({once}), "R R 0 0", "no config.json beside it says which");
}

TEST_F(Transformed, CompressedTensorsOtherTransformsAreNamed) {
  const std::string input = R"("location":"input","targets":["re:.*up"])";
  const std::tuple<std::string, std::string, const char*> others[] = {
      {R"("type":"random-hadamard","head_dim":32)", input, "'random-hadamard' transform 'v'"},
      {R"("type":"hadamard","head_dim":32,"randomize":true)", input, "permuted"},
      {R"("type":"hadamard","head_dim":32,"requires_grad":true)", input, "trained"},
      {R"("type":"hadamard","head_dim":16)", input, "a size of 16"},
      {R"("type":"hadamard","head_dim":32)", input + "},{" + input, "two rotations"},
      {R"("type":"hadamard")", R"("location":"output","targets":["re:.*up"])", "of its output"}};
  for (const auto& [group, use, cause] : others) {
    expect_refusal(open({}, transform_config(group, use)), "R 0 0 0", cause);
  }
}

TEST_F(Transformed, ScalingsAreNamedUnlessTheyChangeNothing) {
  for (const std::string name : {"input_prescale", "pre_quant_scale", "mul_scale",
                                 "weight_global_scale", "weight_scale_2", "weight_dual_scale"}) {
    const auto with = [&](float value) {
      return open({{"layers.0.mlp.up." + name, "F32", "[2]", bytes_of(std::vector{1.F, value})}});
    };
    expect_refusal(with(3), "R 0 0 0", name);
    EXPECT_EQ(rotations(with(1)), "0 0 0 0");
  }
  expect_refusal(open({zeros("layers.0.mlp.up.weight_g_idx", "I32", {128})}), "R 0 0 0", "g_idx");
  expect_refusal(open({}, R"({"rotation_config":{"block_size":32}})"), "R R 0 0", "AutoRound");
}

TEST_F(Transformed, FpQuantsRotationIsNormalised) {
  const float factor = 1 / std::sqrt(32.F);
  const io::Checkpoint file(
      put("m", safetensors({zeros("x.qweight", "U8", {1, 16}), zeros("x.scales", "U8", {1, 1}),
                            sylvester("x.forward_hadamard_matrix", "F32", 32, factor, -factor),
                            zeros("x.backward_hadamard_matrix", "F32", {32, 32})})));
  EXPECT_EQ(file.matrices().at("x.weight").input.hadamard, 32);
}

}  // namespace
}  // namespace MXKernels::test
