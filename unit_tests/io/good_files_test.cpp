#include <unistd.h>

#include <filesystem>

#include "MXKernels/io/calls.hpp"
#include "fixture.hpp"
#include "io/files.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace MXKernels::test {
namespace {

using namespace std::string_literals;
using detail::files::OutputFile;
using detail::files::Shape;
using GoodFile = InFolder;

TEST_F(GoodFile, AnyOrderPaddingAlignmentAndName) {
  const std::string header = R"( { "重み é": {"data_offsets": [1, 9], "shape": [2], "dtype": "F32",
                                              "later": {"shape": [[null]]}},
    "__metadata__": {"format": "pt", "": "\n"},
    "\ud83d\ude00": {"shape": [], "dtype": "U8", "data_offsets": [0, 1]},
    "": {"shape": [3, 0], "dtype": "F64", "data_offsets": [5, 5]}})";
  for (const std::string& padding : {""s, " "s, std::string(5000, ' '), "\r\n"s, "\0\0\0"s}) {
    const io::Checkpoint file(put("m", safetensors(header + padding, "s12345678")));
    EXPECT_EQ(file.tensors().size(), 3U);
    EXPECT_EQ(bytes_of(file.bytes("重み é")), "12345678");
    EXPECT_EQ(file.tensors().at("重み é").dtype, "F32");
    EXPECT_EQ(bytes_of(file.bytes("😀")), "s");
    EXPECT_TRUE(file.tensors().at("😀").shape.empty());
    EXPECT_TRUE(file.bytes("").empty());
    EXPECT_TRUE(file.tensors().at("").shape == (Shape{3, 0}));
    EXPECT_TRUE(file.metadata() == (detail::files::Metadata{{"", "\n"}, {"format", "pt"}}));
  }
}

TEST_F(GoodFile, WithoutTensors) {
  for (const char* header : {"{}", R"({"__metadata__":null})"}) {
    const io::Checkpoint file(put("m", safetensors(header, "")));
    EXPECT_TRUE(file.tensors().empty() && file.metadata().empty());
  }
}

TEST_F(GoodFile, TensorsBeyond4GiB) {
  const std::string head =
      safetensors(R"({"a":{"dtype":"U8","shape":[65537,65536],"data_offsets":[0,4295032832]},)"
                  R"("b":{"dtype":"U8","shape":[1],"data_offsets":[4295032832,4295032833]}})",
                  "");
  ASSERT_EQ(truncate(put("m", head).c_str(), std::ssize(head) + 4295032832), 0);  // a hole
  std::FILE* end = std::fopen(path("m").c_str(), "a");
  std::fputc('b', end);
  std::fclose(end);
  const io::Checkpoint file(path("m"));
  EXPECT_EQ(bytes_of(file.bytes("b")), "b");
}

TEST_F(GoodFile, EveryConventionGivesTheSameMatrix) {
  const std::string codes = counting(6 * 32);
  const std::string scales = counting(6 * 2, 120);
  const auto pair = [&](const char* name, const char* dtype, const char* shape,
                        const char* scale_name, const char* scale_dtype, const char* scale_shape) {
    return safetensors(
        {{scale_name, scale_dtype, scale_shape, scales}, {name, dtype, shape, codes}});
  };
  const std::pair<std::string, int> files[] = {
      {pair("x.weight", "U8", "[6,32]", "x.weight_scale", "U8", "[6,2]"), 1},
      {pair("x.weight", "I8", "[6,32]", "x.weight_scale", "F8_E8M0", "[6,2]"), 1},
      {pair("x.weight", "F4", "[6,64]", "x.weight_scale", "F8_E8M0", "[6,2]"), 1},
      {pair("x.weight", "U8", "[2,3,32]", "x.weight_scale", "U8", "[2,3,2]"), 2},
      {pair("x.weight_packed", "U8", "[6,32]", "x.weight_scale", "U8", "[6,2]"), 1},
      {pair("x.weight_blocks", "U8", "[3,2,2,16]", "x.weight_scales", "U8", "[3,2,2]"), 3},
      {pair("x.weight.blocks", "U8", "[3,2,2,16]", "x.weight.scales", "U8", "[3,2,2]"), 3},
      {pair("x.weight.blocks", "F4", "[6,2,32]", "x.weight.scales", "F8_E8M0", "[6,2]"), 1}};
  for (const auto& [bytes, groups] : files) {
    SCOPED_TRACE(bytes.substr(8, 150));
    const io::Checkpoint file(put("m", bytes));
    ASSERT_EQ(file.matrices().size(), 1U);
    const io::MatrixInfo& info = file.matrices().at("x.weight");
    EXPECT_EQ(info.format, "mxfp4");
    const auto planes = planes_of(file, {"x.weight"});
    EXPECT_TRUE((Shape{info.groups, info.rows, info.cols, planes.rows, planes.cols}) ==
                (Shape{groups, 6, 64, 6, 64}));
    EXPECT_EQ(bytes_of(planes.elements), codes);
    EXPECT_EQ(bytes_of(planes.scales), scales);
  }
}

TEST_F(GoodFile, ShardsThroughTheirIndexOrFolder) {
  // As in Hugging Face's cache, one shard is a link. It also holds a stale copy of a tensor.
  put("blob", safetensors({{"x.weight", "U8", "[1,16]", counting(16)}, {"b", "U8", "[]", "0"}},
                          R"(,"__metadata__":{"a":"1"})"));
  put("m/sub/2.safetensors",
      safetensors(
          {{"x.weight_scale", "U8", "[1,1]", "s"}, {"b", "U8", "[]", "1"}, {"c", "U8", "[]", "c"}},
          R"(,"__metadata__":{"a":"2","b":"2"})"));
  ASSERT_EQ(symlink("../blob", path("m/1.safetensors").c_str()), 0);
  put("m/._model.safetensors.index.json", "from macOS");
  const std::string index =
      "{\r\n\t\"metadata\": {\"total_size\": 1.8e1},\r\n\t\"weight_map\": {\r\n"
      R"("x.weight": "1.safetensors", "x.weight_scale": "sub/2.safetensors",)"
      R"("b": "./sub/2.safetensors"}})"
      "\r\n";
  for (const char* mark : {"", "\xEF\xBB\xBF"}) {
    for (const std::string& name :
         {put("m/model.safetensors.index.json", mark + index), path("m")}) {
      const io::Checkpoint file(name);
      EXPECT_EQ(bytes_of(planes_of(file, {"x.weight"}).scales), "s");
      EXPECT_EQ(bytes_of(file.bytes("b")) + bytes_of(file.bytes("c")), "1c");
      EXPECT_TRUE(file.metadata() == (detail::files::Metadata{{"a", "1"}, {"b", "2"}}));
    }
  }
}

TEST_F(GoodFile, AnOutputAppearsWholeOrNotAtAll) {
  using std::filesystem::perms;
  for (const auto temporary : {OutputFile::Temporary::unnamed, OutputFile::Temporary::named}) {
    std::filesystem::permissions(put("out", "old"), perms::owner_read | perms::owner_write);
    OutputFile(path("out"), 3, temporary).write(0, 3, "bad");
    EXPECT_EQ(listing() + contents("out"), "out old");

    OutputFile file(path("out"), 3, temporary);
    file.write(0, 3, "new");
    EXPECT_EQ(contents("out"), "old");
    file.commit();
    EXPECT_EQ(listing() + contents("out"), "out new");
    EXPECT_TRUE(std::filesystem::status(path("out")).permissions() ==
                (perms::owner_read | perms::owner_write));
  }
}

// The target aborts on a fault. An input that the fuzzer finds joins the seeds.
TEST(Fuzzer, PassesItsSeeds) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(MXKERNELS_FUZZ_SEEDS)) {
    const detail::files::InputFile seed(entry.path());
    const std::string text = seed.text(0, seed.size());
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
    ++count;
  }
  EXPECT_GE(count, 13);
}

}  // namespace
}  // namespace MXKernels::test
