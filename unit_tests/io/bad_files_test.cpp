#include <sys/stat.h>
#include <unistd.h>

#include "MXKernels/io/calls.hpp"
#include "fixture.hpp"

namespace MXKernels::test {
namespace {

using namespace std::string_literals;

constexpr const char* lfs_pointer =
    "version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 90868376\n";

struct Case {
  std::string contents;
  std::string cause;
};

class BadFile : public InFolder {
 protected:
  std::string error_at(const std::string& name) const {
    return runtime_error_of([&] { io::Checkpoint{path(name)}; });
  }

  void expect_errors(const std::string& name, const std::vector<Case>& cases) const {
    for (const auto& [bytes, cause] : cases) {
      put(name, bytes);
      expect_mentions(error_at(name), {path(name) + ": ", cause});
    }
  }
};

// One tensor 't' with these fields, and four bytes of data.
std::string with_fields(const std::string& fields) {
  return safetensors(R"({"t":{)" + fields + "}}", "abcd");
}

std::string with_shape(const std::string& shape, const std::string& dtype = "U8") {
  return safetensors({{"t", dtype, shape, "abcd"}});
}

std::string with_offsets(const std::string& offsets) {
  return with_fields(R"("dtype":"U8","shape":[4],"data_offsets":)" + offsets);
}

std::string with_second_at(const std::string& offsets, const std::string& data) {
  return safetensors(R"({"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]},)"
                     R"("b":{"dtype":"U8","shape":[2],"data_offsets":)" +
                         offsets + "}}",
                     data);
}

std::string with_header(const std::string& header) { return safetensors(header, ""); }

TEST_F(BadFile, EveryTruncationIsNamed) {
  const std::string whole = with_shape("[4]");
  for (std::size_t size = 1; size < whole.size(); ++size) {
    expect_errors("m", {{whole.substr(0, size), "truncated"}});
  }
  expect_errors("m", {{"", "is empty"}, {whole.substr(0, whole.size() - 1), "tensor 't'"}});
}

TEST_F(BadFile, Offsets) {
  expect_errors("m",
                {{with_offsets("[1,5]"), "'t': data_offsets [1, 5] leaves the file"},
                 {with_offsets("[9223372036854775803,9223372036854775807]"), "leaves the file"},
                 {with_offsets("[0,18446744073709551615]"), "'t': data_offsets is not a list"},
                 {with_offsets("[-4,0]"), "'t': data_offsets is not a list"},
                 {with_offsets("[4,0]"), "'t': data_offsets [4, 0] is not a beginning and an end"},
                 {with_offsets("[0,4,8]"), "not a beginning and an end"},
                 {with_offsets("[]"), "not a beginning and an end"},
                 {with_second_at("[1,3]", "abc"), "'b': its data overlaps that of 'a'"},
                 {with_second_at("[0,2]", "abcd"), "'b': its data overlaps that of 'a'"},
                 {with_second_at("[3,5]", "abcde"), "'b': the bytes before it belong to no tensor"},
                 {with_second_at("[2,4]", "abcd\r\n"), "last 2 bytes belong to no tensor"}});
}

TEST_F(BadFile, Shapes) {
  std::string ones = "[4";
  for (int i = 0; i < 64; ++i) ones += ",1";
  expect_errors("m",
                {{with_shape("[5]"), "'t': U8 [5] takes 5 bytes, but data_offsets [0, 4] gives"},
                 {with_shape("[4]", "F32"), "takes 16 bytes"},
                 {with_shape("[4]", "F4"), "takes 2 bytes"},
                 {with_shape("[7]", "F4"), "'t': F4 [7] does not fill a whole number of bytes"},
                 {with_shape("[4611686018427387905,4]"), "overflows"},  // to 4, in 64 bits
                 {with_shape("[2305843009213693956]"), "overflows"},    // to 32, as bits
                 {with_shape("[0,4294967296,4294967296]"), "'t': the shape"},
                 {with_shape("[-1,-4]"), "'t': shape is not a list"},
                 {with_shape("[4.0]"), "shape is not a list"},
                 {with_shape("[[4]]"), "shape is not a list"},
                 {with_shape("4"), "shape is not a list"},
                 {with_shape(ones + "]"), "'t': shape has more than 64 entries"},
                 {with_shape("[4]", "Q4_K"), "'t': the dtype 'Q4_K' is unknown"}});
}

TEST_F(BadFile, Headers) {
  expect_errors(
      "m", {{bytes_of(std::vector<std::uint64_t>{100'000'001}) + "{}", "over the limit of 100 MB"},
            {std::string(16, '\xFF'), "over the limit of 100 MB"},
            {with_fields(R"("x":)" + std::string(100'000, '[')), "nested more than 32 levels"},
            {with_header(""), "not valid JSON"},
            {with_header(R"({"t":)"), "not valid JSON"},
            {with_header("{}{}"), "not valid JSON"},
            {with_header("{}\0{"s), "NUL byte"},
            {with_header("{\"\xFF\":1}"), "not valid JSON"},
            {with_header("{" + std::string(2'000'000, '\n') + "?"), "control characters"},
            {with_header("[]"), "not a JSON object"},
            {with_header(R"({"t":1})"), "'t': its entry is not a JSON object"},
            {with_header(R"({"__metadata__":[]})"), "__metadata__ is not a JSON object"},
            {with_header(R"({"__metadata__":{"n":1}})"), "metadata 'n' is no string"},
            {with_header(R"({"__metadata__":{},"__metadata__":{}})"), "twice"},
            {with_fields(R"("shape":[4],"data_offsets":[0,4])"), "'t': dtype is missing"},
            {with_fields(R"("dtype":"U8","data_offsets":[0,4])"), "'t': shape is missing"},
            {with_fields(R"("dtype":"U8","shape":[4])"), "'t': data_offsets is missing"},
            {with_fields(R"("dtype":8)"), "'t': dtype is not a string"},
            {with_fields(R"("dtype":"U8","dtype":"I8")"), "'t': dtype is given twice"},
            {with_fields(R"("shape":[2],"shape":[2])"), "'t': shape is given twice"},
            {safetensors({{"t", "U8", "[1]", "a"}, {"t", "U8", "[1]", "b"}}), "lists it twice"}});
}

TEST_F(BadFile, OtherKindsOfFile) {
  expect_errors("m", {{lfs_pointer, "Git LFS pointer"},
                      {"GGUF\3\0\0\0 and more"s, "a GGUF file"},
                      {"PK\3\4\0\0\b\b and more"s, "zip archive"},
                      {"<!DOCTYPE html><html>", "web page"}});
  expect_mentions(error_at("absent"), {path("absent"), "No such file"});
  expect_mentions(error_at(""), {"holds no *.safetensors"});
  put("a.safetensors", "");
  put("b.safetensors", "");
  expect_mentions(error_at(""), {"holds several"});
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  expect_mentions(error_at("pipe"), {"not a regular file"});
}

TEST_F(BadFile, Indexes) {
  const auto in_shard = [](const std::string& shard) {
    return R"({"weight_map":{"t":")" + shard + "\"}}";
  };
  const std::string outside = put("outside", with_shape("[4]"));
  put("in/s", with_shape("[4]"));
  put("in/both", safetensors({{"t", "U8", "[0]", ""}, {"u", "U8", "[0]", ""}}));
  put("in/also", safetensors({{"v", "U8", "[0]", ""}, {"u", "U8", "[0]", ""}}));
  expect_errors("in/i.json",
                {{in_shard("gone"), "1 of 1 shards is missing: 'gone'"},
                 {in_shard("../outside"), "'t': its shard '../outside' leaves the folder"},
                 {in_shard("./x/../../outside"), "leaves the folder"},
                 {in_shard(outside), "leaves the folder"},
                 {in_shard("s\\u0000x"), "is not a file name"},
                 {in_shard(""), "is not a file name"},
                 {in_shard("."), "not a regular file"},
                 {R"({"weight_map":{"t":"s","u":"s"}})", "'u': it is missing from its shard 's'"},
                 {R"({"weight_map":{"t":"s","t":"both"}})", "'t': the index lists it twice"},
                 {R"({"weight_map":{"t":"both","v":"also"}})", "'u': two shards hold it"},
                 {R"({"weight_map":{"t":{"s":"s"}}})", "'t': its shard is not a string"},
                 {R"({"weight_map":["s"]})", "weight_map is not a JSON object"},
                 {R"({"hidden_size":384})", "not the index of a checkpoint"},
                 {"{\0\"\0"s, "not JSON in UTF-8"},
                 {"\xFF\xFE{\0\0\xDC}\0"s, "not valid UTF-16"},
                 {lfs_pointer, "Git LFS pointer"}});

  put("in/i.json", in_shard("s"));
  put("in/s", lfs_pointer);
  expect_mentions(error_at("in/i.json"), {path("in/s") + ": this is a Git LFS pointer"});
  ASSERT_EQ(truncate(path("in/i.json").c_str(), 100'000'001), 0);
  expect_mentions(error_at("in/i.json"), {"over the limit of 100 MB"});
}

TEST_F(BadFile, MatricesFailOnlyWhenLoaded) {
  const Stored elements{"x.weight", "U8", "[2,16]", counting(32)};
  const auto with_scales = [&](const char* dtype, const char* shape, std::size_t bytes) {
    return safetensors({elements, {"x.weight_scale", dtype, shape, counting(bytes)}});
  };
  const Case cases[] = {
      {safetensors(
           {{"x.weight", "U8", "[2,24]", counting(48)}, {"x.weight_scale", "U8", "[2,1]", "ab"}}),
       "no config.json beside it says whether they are E2M3 or E3M2"},
      {safetensors({elements}), "'x.weight': its scale tensor 'x.weight_scale' is missing"},
      {safetensors({{"x.weight_packed", "U8", "[2,16]", counting(32)}}),
       "'x.weight_scale' is miss"},
      {safetensors({{"x.weight_blocks", "U8", "[2,1,16]", counting(32)}}), "_scales' is missing"},
      {with_scales("F8_E4M3", "[2,2]", 4), "'x.weight': it is NVFP4"},
      {with_scales("F32", "[2,1]", 8), "its scales are F32"},
      {with_scales("U8", "[1,2]", 2), "the shape [2, 1], but 'x.weight_scale' has [1, 2]"},
      {with_scales("U8", "[2]", 2), "needs scales of the shape [2, 1]"},
      {safetensors(
           {{"x.weight", "U8", "[2,15]", counting(30)}, {"x.weight_scale", "U8", "[]", "a"}}),
       "U8 [2, 15] is not rows of whole MXFP4 blocks"},
      {safetensors({{"x.weight", "F16", "[1,32]", counting(64)}}), "it is F16, not MXFP4"},
      {safetensors({{"x.weight", "F8_E4M3", "[1,32]", counting(32)}}), "_scale' is missing"},
      {safetensors({{"x.weight", "F8_E4M3", "[1,32]", counting(32)},
                    {"x.weight_scale", "F32", "[]", counting(4)}}),
       "its scales are F32"},
      {safetensors({{"x.weight", "F8_E5M2", "[1,64]", counting(64)},
                    {"x.weight_scale", "U8", "[1,1]", "a"}}),
       "as MXFP8_E5M2, F8_E5M2 [1, 64] needs scales of the shape [1, 2]"},
      {safetensors({{"x.weight", "F6_E2M3", "[1,24]", counting(18)},
                    {"x.weight_scale", "U8", "[1,1]", "a"}}),
       "not rows of whole MXFP6 blocks"},
      {safetensors({{"y.weight", "U8", "[]", "a"}}), "'x.weight': there is none of that name"}};
  for (const auto& [bytes, cause] : cases) {
    const io::Checkpoint checkpoint(put("m", bytes));
    EXPECT_TRUE(checkpoint.matrices().empty()) << cause;
    expect_mentions(runtime_error_of([&] { planes_of(checkpoint, {"x.weight"}); }),
                    {path("m") + ": ", cause});
  }
}

TEST_F(BadFile, OneThatShrinksWhileMappedIsNotTouched) {
  const io::Checkpoint checkpoint(put("m", safetensors({{"t", "U8", "[9000]", counting(9000)}})));
  ASSERT_EQ(truncate(path("m").c_str(), 100), 0);
  expect_mentions(runtime_error_of([&] { checkpoint.bytes("t"); }), {path("m"), "changed"});
}

TEST_F(BadFile, NamesCannotSteerATerminal) {
  put("m\n", safetensors({{R"(é\u001b[2J\u009b\u202e\u007f\u0000重)", "U8", "[2]", "a"}}));
  expect_mentions(error_at("m\n"), {R"(m\x0a: tensor 'é\x1b[2J\xc2\x9b\xe2\x80\xae\x7f\x00重')"});
  put("m", safetensors({{std::string(100'000, 'n'), "U8", "[2]", "a"}}));
  EXPECT_LT(error_at("m").size(), 2000U);
}

}  // namespace
}  // namespace MXKernels::test
