// Each publisher's way of storing a matrix. The bytes are built here, from the layouts'
// definitions.
#include "fixture.hpp"
#include "io/conventions.hpp"

namespace MXKernels::test {
namespace {

using namespace std::string_literals;

class Published : public InFolder {
 protected:
  io::Checkpoint open(const std::vector<Stored>& tensors, const std::string& quantization = "{}",
                      const std::string& more = "") const {
    put("config.json", R"({"quantization_config":)" + quantization + "}");
    return io::Checkpoint(put("model.safetensors", safetensors(tensors, more)));
  }

  // The file's only matrix is x.weight, with these bytes.
  static void expect_matrix(const io::Checkpoint& file, const std::string& format,
                            const std::string& elements, const std::string& scales) {
    ASSERT_EQ(file.matrices().size(), 1U) << file.refusals().begin()->second;
    const io::MatrixInfo& info = file.matrices().at("x.weight");
    EXPECT_EQ(info.format, format);
    EXPECT_EQ(info.rows * info.cols, 32 * std::ssize(scales));
    const auto planes = planes_of(file, {"x.weight"}, detail::files::formats_by_name().at(format));
    EXPECT_TRUE(bytes_of(planes.elements) == elements);
    EXPECT_TRUE(bytes_of(planes.scales) == scales);
  }

  static void expect_refusal(const io::Checkpoint& file, const std::string& cause) {
    EXPECT_TRUE(file.matrices().empty()) << cause;
    expect_mentions(file.refusals().at("x.weight"), {cause});
    expect_mentions(runtime_error_of([&] { planes_of(file, {"x.weight"}); }), {cause});
  }
};

std::string quark_weights(const std::string& weight) {
  return R"({"quant_method":"quark","global_quant_config":{"weight":)" + weight + "}}";
}

std::string times(int count, const std::string& text) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

TEST_F(Published, NamesAndDtypesOfPlainPlanes) {
  const std::string nibbles = counting(64);
  const std::string bytes = counting(128);
  const std::tuple<const char*, Stored, const char*, const char*> ways[] = {
      {"mxfp4", {"x.weight", "I8", "[2,32]", nibbles}, "x.scale", "F8_E8M0"},
      {"mxfp4", {"x.weight", "I8", "[2,32]", nibbles}, "x.weight_scale_inv", "F8_E8M0"},
      {"mxfp4", {"x.weight", "U8", "[2,32]", nibbles}, "x.weight_quantizer.scale", "U8"},
      {"mxfp4", {"x.weight", "U32", "[2,8]", nibbles}, "x.scales", "U8"},
      {"mxfp4", {"x.qweight", "U8", "[2,32]", nibbles}, "x.scales", "U8"},
      {"mxfp4", {"x._weight_qdata", "U8", "[2,32]", nibbles}, "x._weight_scale", "F8_E8M0"},
      {"mxfp8", {"x.weight", "F8_E4M3", "[2,64]", bytes}, "x.weight_scale_inv", "U8"},
      {"mxfp8", {"x.weight", "F8_E4M3", "[2,64]", bytes}, "x.weight_scale", "U8"},
      {"mxfp8", {"x.weight", "U32", "[2,16]", bytes}, "x.scales", "U8"},
      {"mxfp8_e5m2", {"x._weight_qdata", "F8_E5M2", "[2,64]", bytes}, "x._weight_scale", "U8"}};
  for (const auto& [format, elements, scales, dtype] : ways) {
    SCOPED_TRACE(elements.name + " " + elements.dtype + " " + scales);
    expect_matrix(open({elements, {scales, dtype, "[2,2]", "abcd"}}), format, elements.bytes,
                  "abcd");
  }
}

TEST_F(Published, DeepSeeksExpertsBesideItsFp8) {
  const io::Checkpoint file = open({{"x.weight", "I8", "[32,64]", counting(2048)},
                                    {"x.scale", "F8_E8M0", "[32,4]", counting(128)},
                                    zeros("wq.weight", "F8_E4M3", {128, 256}),
                                    zeros("wq.scale", "F8_E8M0", {1, 2})});
  expect_matrix(file, "mxfp4", counting(2048), counting(128));
  expect_mentions(file.refusals().at("wq.weight"), {"'wq.scale' has [1, 2]"});
}

TEST_F(Published, Fp8WithAPowerOfTwoForEachSquareOf32) {
  const std::vector<Stored> tensors{{"x.weight", "F8_E4M3", "[40,64]", counting(2560)},
                                    {"x.scale", "F8_E8M0", "[2,2]", "abcd"}};
  expect_matrix(open(tensors, R"({"quant_method":"fp8","weight_block_size":[32,32]})"), "mxfp8",
                counting(2560), times(32, "ab") + times(8, "cd"));
  expect_refusal(open(tensors), "needs scales of the shape [40, 2]");
}

TEST_F(Published, SixBitsInBytesTakeTheirFormatFromTheConfig) {
  const Stored scales{"x.weight_scale", "U8", "[2,1]", "ab"};
  const Stored elements{"x.weight", "U8", "[2,24]", counting(48)};
  expect_matrix(open({elements, scales}, quark_weights(R"({"dtype":"fp6_e2m3"})")), "mxfp6",
                counting(48), "ab");
  expect_matrix(open({elements, scales}, R"({"quant_method":"quark",
                       "global_quant_config":{"weight":{"dtype":"fp6_e2m3"}},
                       "layer_quant_config":{"*x":{"weight":{"dtype":"fp6_e3m2"}}}})"),
                "mxfp6_e3m2", counting(48), "ab");
  expect_matrix(open({{"x.weight_packed", "U8", "[2,24]", counting(48)}, scales},
                     R"({"quant_method":"compressed-tensors"})"),
                "mxfp6", counting(48), "ab");
  expect_refusal(open({elements, scales}, quark_weights(R"({"dtype":"fp4"})")), "E2M3 or E3M2");
}

// The codes 0x01, 0x12, 0x23 and 0x34, as a little-endian stream.
const std::string four_codes = "\x81\x34\xD2";

TEST_F(Published, TorchaosSixBitsTakeAByteEach) {
  expect_matrix(open({{"x._weight_qdata", "U8", "[1,32]", times(8, "\x01\x12\x23\x34")},
                      {"x._weight_scale", "F8_E8M0", "[1,1]", "a"}},
                     "{}",
                     R"(,"__metadata__":{"x.weight":)"
                     R"("{\"_type\":\"MXTensor\",\"_data\":{\"elem_dtype\":\"fp6_e3m2\"}}"})"),
                "mxfp6_e3m2", times(8, four_codes), "a");
}

TEST_F(Published, QuarksMxTypeKeepsASignedExponentInEachBlock) {
  const auto mx = [](const std::string& element, const std::string& axis = "-1") {
    return quark_weights(R"({"dtype":"mx","group_size":32,"ch_axis":)" + axis +
                         R"(,"mx_element_dtype":")" + element + "\"}");
  };
  const Stored four{"x.weight", "U8", "[1,34]", "\xF9" + counting(16) + "\x02" + counting(16, 16)};
  for (const std::string& config : {mx("fp4"), "{}"s}) {
    expect_matrix(open({four}, config), "mxfp4", counting(32), "\x78\x81");
  }
  expect_refusal(open({four}, mx("fp4", "0")), "not 32 elements along K");
  // With a biased exponent first, these may be ggml's blocks, whose codes lie in another order.
  expect_refusal(open({{"x.weight", "U8", "[1,17]", "\x78" + counting(16)}}), "Quark's mx type");

  const Stored six{"x.weight", "U8", "[1,25]", "\xFF" + times(8, "\x1B\x12\x34")};
  expect_matrix(open({six}, mx("fp6_e2m3")), "mxfp6", times(8, four_codes), "\x7E");
  expect_refusal(open({six}), "Quark's mx type");
}

TEST_F(Published, ScalesInTheTilesOfCublas) {
  const auto swizzled = [](int rows, int blocks) {
    std::string tiles;
    for (int top = 0; top < rows; top += 128) {
      for (int left = 0; left < blocks; left += 4) {
        for (int i = 0; i < 512; ++i) {
          const int row = top + i / 16 + 32 * (i / 4 % 4);
          const int block = left + i % 4;
          tiles +=
              static_cast<char>(row < rows && block < blocks ? (row * blocks + block) % 251 : 0);
        }
      }
    }
    return tiles;
  };
  expect_matrix(open({{"x._weight_qdata", "U8", "[130,80]", counting(10400)},
                      {"x._weight_scale", "F8_E8M0", "[64,32]", swizzled(130, 5)}}),
                "mxfp4", counting(10400), counting(650));

  // Here the tiles have the shape of plain scales, and only ComfyUI's marks tell.
  std::vector<Stored> comfy{{"x.weight", "F8_E4M3", "[128,128]", counting(16384)},
                            {"x.weight_scale", "U8", "[128,4]", swizzled(128, 4)}};
  expect_matrix(open(comfy, "{}",
                     R"(,"__metadata__":{"_quantization_metadata":)"
                     R"("{\"layers\":{\"x\":{\"format\":\"mxfp8\"}}}"})"),
                "mxfp8", counting(16384), counting(512));
  comfy.push_back({"x.comfy_quant", "U8", "[18]", R"({"format":"mxfp8"})"});
  expect_matrix(open(comfy), "mxfp8", counting(16384), counting(512));
  comfy.back().bytes = R"({"format":"other"})";
  expect_refusal(open(comfy), "ComfyUI's format 'other'");
}

TEST_F(Published, WhatOnlyLooksLikeMxIsNamedWithTheReason) {
  expect_refusal(open({zeros("x.qweight", "I32", {4, 8}), zeros("x.scales", "F16", {1, 8})}),
                 "it is I32 with scales in 'x.scales'");
  expect_refusal(open({zeros("x.weight", "U32", {2, 8}), zeros("x.scales", "BF16", {2, 1})}),
                 "its scales are BF16");
  expect_refusal(open({zeros("x.weight", "U32", {2, 8}), zeros("x.scales", "U8", {2, 4})}),
                 "'x.scales' has [2, 4]");
  expect_refusal(open({zeros("x.weight", "U8", {64, 1}), zeros("x.weight.absmax", "F32", {2})}),
                 "its scales are F32");
  expect_refusal(
      open({zeros("x.weight_packed", "U8", {2, 16}), zeros("x.weight_scale", "U8", {2, 1})},
           R"({"quant_method":"auto-round","data_type":"mx_int4"})"),
      "AutoRound's 'mx_int4'");
  expect_refusal(open({zeros("x.weight", "I8", {2, 32}), zeros("x.weight_scale", "U8", {2, 1})},
                      quark_weights(R"({"dtype":"int8"})")),
                 "Quark's int8");
}

TEST_F(Published, ExpertsThatDoNotStackAreNamed) {
  const auto error_for = [&](const std::vector<Stored>& more, const char* file = "m") {
    std::vector<Stored> tensors{zeros("e.0.w", "U8", {2, 16}), zeros("e.0.w_scale", "U8", {2, 1})};
    tensors.insert(tensors.end(), more.begin(), more.end());
    const io::Checkpoint checkpoint(put(file, safetensors(tensors)));
    return runtime_error_of([&] { planes_of(checkpoint, {.name = "e.*.w", .is_experts = true}); });
  };
  expect_mentions(error_for({zeros("e.2.w", "U8", {2, 16}), zeros("e.2.w_scale", "U8", {2, 1})}),
                  {"'e.1.w': there is none"});
  expect_mentions(error_for({zeros("e.1.bias", "F32", {2})}), {"'e.1.w': there is none"});
  expect_mentions(error_for({zeros("e.1.w", "F32", {2, 32})}), {"'e.1.w': it is F32"});
  expect_mentions(error_for({zeros("e.1.w", "U8", {1, 32}), zeros("e.1.w_scale", "U8", {1, 2})}),
                  {"1 x 64, but the first expert is 2 x 32"});
  expect_mentions(error_for({}, "m-1-of-2.safetensors"), {"other shards may hold more experts"});

  const io::Checkpoint file(path("m"));
  expect_mentions(runtime_error_of([&] { planes_of(file, {.name = "f.*", .is_experts = true}); }),
                  {"no expert of that name"});
  expect_mentions(invalid_argument_of([&] { planes_of(file, {.name = "e", .is_experts = true}); }),
                  {"needs one *"});
}

}  // namespace
}  // namespace MXKernels::test
