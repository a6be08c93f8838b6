// The files that `mxk convert` reads and writes, and what it leaves when it cannot finish.
#include <chrono>
#include <csignal>
#include <filesystem>

#include "model_fixture.hpp"

namespace MXKernels::test {
namespace {

namespace fs = std::filesystem;

const Stored one_layer = zeros("x.weight", "BF16", {1, 32});

TEST_F(Convert, WritesShardsAnIndexAndTheOtherFiles) {
  const Dense weights = Dense::random({2, 32});
  put("in/config.json", R"({"z": 1e-05, "big": 18446744073709551616, "a": [Infinity, "é"]})");
  put("in/1.safetensors", safetensors({weights.stored("a.weight")}));
  put("in/2.safetensors", safetensors({weights.stored("b.weight"), zeros("c", "U8", {3})}));
  put("in/model.safetensors.index.json",
      R"({"weight_map":{"a.weight":"1.safetensors","b.weight":"2.safetensors"}})");
  for (const char* name :
       {"in/pytorch_model.bin", "in/original/model.pth", "in/.git/HEAD", "in/templates/tools.jinja",
        "in/index_labels.json", "in/linked/a", "blob"}) {
    put(name, name);
  }
  fs::create_symlink("../blob", path("in/tokenizer.json"));  // as in Hugging Face's cache
  fs::create_directory_symlink("../templates", path("in/linked/folder"));

  const std::string files =
      "copied:\n  index_labels.json\n  templates/tools.jinja\n  tokenizer.json\nOther files, left "
      "out";
  expect_outcome(convert({"--dry-run"}), 0, {"Would convert 2 of 3", "a linear layer", files});
  EXPECT_EQ(listing(), "blob in ");

  expect_outcome(convert(), 0, {files, "  linked\n  original\n  pytorch_model.bin\n"});
  EXPECT_EQ(listing() + listing("out"),
            "blob in out config.json index_labels.json model-00001-of-00002.safetensors "
            "model-00002-of-00002.safetensors model.safetensors.index.json templates "
            "tokenizer.json ");
  EXPECT_FALSE(fs::is_symlink(path("out/tokenizer.json")));
  EXPECT_EQ(contents("out/tokenizer.json"), "blob");
  expect_matrix("b.weight", weights);
  expect_mentions(contents("out/model.safetensors.index.json"),
                  {R"("total_size": 71)", R"("a.weight_scale": "model-00001-of-00002.safetensors")",
                   R"("c": "model-00002-of-00002.safetensors")"});
  expect_mentions(config(), {R"({"z":1e-05,"big":18446744073709551616,"a":[Infinity,"é"],)"});
  expect_mentions(contents("out/model-00002-of-00002.safetensors"), {R"("format":"pt")"});
}

TEST_F(Convert, ReadsAConfigAsWindowsSavesIt) {
  const Dense weights = Dense::random({32, 32});
  const std::u16string text = u"{\r\n\t\"model_type\": \"gpt2\"\r\n}\r\n";
  for (const std::string& saved : {"\xEF\xBB\xBF" + std::string(text.begin(), text.end()),
                                   "\xFF\xFE" + bytes_of(std::vector(text.begin(), text.end()))}) {
    put_model(saved, {weights.transposed().stored("c_proj.weight")});
    EXPECT_EQ(convert().status, 0);
    expect_matrix("c_proj.weight", weights);
    EXPECT_TRUE(config().starts_with(R"({"model_type":"gpt2",)"));
  }
}

TEST_F(Convert, NamesWhatIsWrongWithIn) {
  put_model("{\n\"a\": ,}", {one_layer});
  expect_outcome(convert(), 1, {}, {"in/config.json", "line 2"});
  fs::remove(path("in/config.json"));
  expect_outcome(convert(), 1, {}, {"there is no config.json"});

  put_model("{}", {one_layer});
  put("in/shard", safetensors({one_layer}));
  put("in/model.safetensors.index.json", R"({"weight_map":{"x.weight":"shard"}})");
  expect_outcome(convert(), 1, {}, {"two models"});
  expect_outcome(mxk({"quantize", "in", "in/model.safetensors"}), 1, {}, {"two models"});
  expect_outcome(mxk({"quantize", "in/model.safetensors.index.json", "in/model.safetensors"}), 1,
                 {}, {"a second model"});
  EXPECT_EQ(contents("in/model.safetensors"), safetensors({one_layer}));

  put_model("{}", {one_layer});
  const std::string shard = "in/model-00001-of-00003.safetensors";
  fs::rename(path("in/model.safetensors"), path(shard));
  const std::vector<std::string> missing{"model-00002-of-00003", "model-00003-of-00003"};
  expect_outcome(convert(), 1, {}, missing);
  expect_outcome(mxk({"quantize", "in", "out"}), 1, {}, missing);
  expect_outcome(mxk({"convert", shard, "out"}), 1, {}, {"one shard of a model"});
  EXPECT_EQ(listing(), "in ");
}

TEST_F(Convert, ReplacesNothing) {
  put_model("{}", {one_layer});
  put("file", "old");
  expect_outcome(mxk({"convert", "in", "in"}), 1, {}, {"not empty"});
  expect_outcome(mxk({"convert", "in", "file"}), 1, {}, {"is not a folder"});
  expect_outcome(mxk({"convert", "in", "no/out"}), 1, {}, {"no/out: cannot create"});
  EXPECT_EQ(listing() + contents("file") + contents("in/config.json"), "file in old{}");

  fs::create_directory(path("empty"));
  for (const char* out : {"empty", "new/", "in/inner"}) {
    expect_outcome(mxk({"convert", "in", out}), 0, {"1 of 1"});
    EXPECT_EQ(listing(out), "config.json model.safetensors model.safetensors.index.json ");
  }
}

TEST_F(Convert, LeavesNoHalfModel) {
  put("in/config.json", "{}");
  put_zeros("in/model.safetensors", 4100);
  // As a full disk does, the limit refuses the space.
  expect_outcome(convert({}, {.limits = {{RLIMIT_FSIZE, 10'000}}}), 1, {}, {"cannot write"});
  EXPECT_EQ(listing(), "in ");

  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    const auto end = [&](pid_t mxk) { kill(mxk, signal); };
    EXPECT_EQ(convert({"--threads=1"}, {.midway = end}).status, 128 + signal);
    EXPECT_EQ(listing(), signal == SIGKILL ? ".out.mxk-partial in " : "in ");
  }
  put(".out.mxk-partial/stale", "");
  expect_outcome(convert({"--threads=1"}, {.midway = [](pid_t) {}}), 0, {}, {"% (16.0 MiB of"});
  EXPECT_EQ(listing() + listing("out"),
            "in out config.json model.safetensors model.safetensors.index.json ");

  const auto start_another = [&](pid_t) {
    expect_outcome(mxk({"convert", "in", "out"}), 1, {}, {"another mxk is writing"});
  };
  EXPECT_EQ(convert({"--threads=1"}, {.midway = start_another}).status, 0);

  const auto fill_out = [&](pid_t) { put("out/notes", "kept"); };
  expect_outcome(convert({"--threads=1"}, {.midway = fill_out}), 1, {}, {"not empty"});
  EXPECT_EQ(listing() + listing("out"), "in out notes ");

  const std::string model = path("in/model.safetensors");
  const std::function<void(pid_t)> changes[] = {
      [&](pid_t) {
        fs::last_write_time(model, fs::last_write_time(model) + std::chrono::hours(1));
      },
      [&](pid_t) { fs::resize_file(model, 200); }};
  for (const auto& change : changes) {
    expect_outcome(convert({"--threads=1"}, {.midway = change}), 1, {}, {"the file changed"});
    EXPECT_EQ(listing(), "in ");
  }
}

}  // namespace
}  // namespace MXKernels::test
