// Folders as downloads leave them, and their JSON as Windows and editors save it.
#include <filesystem>

#include "fixture.hpp"

namespace MXKernels::test {
namespace {

class Folder : public InFolder {
 protected:
  std::string error_at(const std::string& name) const {
    return runtime_error_of([&] { io::Checkpoint{path(name)}; });
  }

  std::size_t tensors_at(const std::string& name) const {
    const io::Checkpoint file(path(name));
    return file.tensors().size();
  }

  const std::string one_tensor = safetensors({zeros("t", "U8", {1})});
};

TEST_F(Folder, AnUnfinishedDownloadNamesItsMissingShards) {
  put("model-00001-of-00003.safetensors", one_tensor);
  const std::string missing =
      "2 of 3 shards are missing: 'model-00002-of-00003.safetensors', "
      "'model-00003-of-00003.safetensors'";
  expect_mentions(error_at(""), {missing});
  put("model.safetensors.index.json", R"({"weight_map":{"t":"model-00001-of-00003.safetensors",
      "u":"model-00002-of-00003.safetensors","v":"model-00003-of-00003.safetensors"}})");
  expect_mentions(error_at(""), {missing});
  EXPECT_EQ(tensors_at("model-00001-of-00003.safetensors"), 1U);
}

TEST_F(Folder, TwoModelsAreAnErrorUnlessOneIsNamed) {
  put("shard", one_tensor);
  put("model.safetensors.index.json", R"({"weight_map":{"t":"shard"}})");
  put("consolidated.safetensors", one_tensor);  // Mistral's copy of the same model
  EXPECT_EQ(tensors_at(""), 1U);
  put("model.safetensors", one_tensor);
  expect_mentions(error_at(""), {"two models", "'model.safetensors'"});
  EXPECT_EQ(tensors_at("model.safetensors.index.json"), 1U);
  put("model.safetensors.index.json", R"({"weight_map":{"t":"model.safetensors"}})");
  EXPECT_EQ(tensors_at(""), 1U);
}

TEST_F(Folder, AnIndexMayHaveOtherNames) {
  put("sub/shard", one_tensor);
  put("pytorch_model.bin.index.json", "{}");
  for (const char* name : {"INDEX.JSON", "MODEL.SAFETENSORS.INDEX.JSON",
                           "model.safetensors.index.fp16.json", "model.index.fp16.json"}) {
    put(name, R"({"weight_map":{"t":"sub\\shard"}})");
    EXPECT_EQ(tensors_at(name), 1U);
    EXPECT_EQ(tensors_at(""), 1U);
    std::filesystem::remove(path(name));
  }
}

TEST_F(Folder, JsonPassesInEachEncoding) {
  put("é😀",
      safetensors({zeros("x.weight", "U8", {1, 24}), zeros("x.weight_scale", "U8", {1, 1})}));
  const std::u16string index = u"{\r\n\t\"weight_map\": {\"x.weight\": \"é😀\"}\r\n}\r\n";
  const std::u16string config =
      u"{\"limit\": [0.0, Infinity, -Infinity, NaN],\r\n"
      u"\"quantization_config\": {\"quant_method\": \"compressed-tensors\"}}";
  const std::function<std::string(const std::u16string&)> encodings[] = {
      [](const std::u16string& text) { return std::filesystem::path(u"\uFEFF" + text).string(); },
      [](const std::u16string& text) {
        return "\xFF\xFE" + bytes_of(std::vector(text.begin(), text.end()));
      },
      [](const std::u16string& text) {
        std::string bytes = "\xFE\xFF";
        for (const char16_t unit : text)
          bytes += {static_cast<char>(unit >> 8), static_cast<char>(unit)};
        return bytes;
      }};
  for (const auto& encode : encodings) {
    put("model.safetensors.index.json", encode(index));
    put("config.json", encode(config));
    const io::Checkpoint file(path(""));
    EXPECT_EQ(file.matrices().at("x.weight").format, "mxfp6");
  }
}

TEST_F(Folder, ABrokenConfigMattersOnlyIfItHasAQuantizationConfig) {
  put("m", one_tensor);
  put("config.json", "// another program's\n{\"quantization\": \"mxfp4\"}");
  EXPECT_EQ(error_at("m"), "nothing was thrown");
  put("config.json", "{\n\"quantization_config\": {,}");
  expect_mentions(error_at("m"), {path("config.json"), "not valid JSON", "line 2"});
}

}  // namespace
}  // namespace MXKernels::test
