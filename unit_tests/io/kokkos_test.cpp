// The public templates, in the memory of the default execution space.
#include <MXKernels_IO.hpp>
#include <cmath>

#include "fixture.hpp"
#include "support/kokkos_runtime.hpp"

namespace MXKernels::test {
namespace {

using namespace std::string_literals;
using Exec = Kokkos::DefaultExecutionSpace;
using Weights = Matrix<mxfp4>;
template <class T, class Layout = Kokkos::LayoutRight>
using View = Kokkos::View<T, Layout>;

class WithKokkos : public InFolder {
 protected:
  void SetUp() override {
    if (!start_kokkos()) GTEST_SKIP() << "no device";
  }
};

// In the order of its memory.
template <class AnyView>
std::string memory_of(const AnyView& view) {
  std::string bytes(view.span() * sizeof(typename AnyView::value_type), '\0');
  detail::files::copy_bytes<Kokkos::HostSpace, typename AnyView::memory_space>(
      Exec{}, bytes.data(), view.data(), bytes.size());
  return bytes;
}

std::string floats(const std::vector<float>& values) { return bytes_of(values); }
std::string halves(const std::vector<std::uint16_t>& bits) { return bytes_of(bits); }

TEST_F(WithKokkos, LoadsExpertsWithoutRequantising) {
  // Most of these blocks are not what quantize would write: some use only small codes, one is NaN.
  const std::string elements = counting(6 * 48);
  const std::string scales = counting(17, 120) + "\xFF";
  const io::Checkpoint file(put("m", safetensors({{"odd", "U8", "[1]", "a"},
                                                  {"w_blocks", "U8", "[2,3,3,16]", elements},
                                                  {"w_scales", "U8", "[2,3,3]", scales},
                                                  {"none", "U8", "[0,16]", ""},
                                                  {"none_scale", "U8", "[0,1]", ""}})));
  const auto check = [&](const auto& matrix) {
    EXPECT_TRUE(matrix.rows() == 6 && matrix.cols() == 96 && matrix.layout() == Layout{});
    EXPECT_EQ(memory_of(matrix.elements()), elements);
    EXPECT_EQ(memory_of(matrix.scales()), scales);
  };
  check(io::load<Weights>(Exec{}, file, "w"));
  check(io::load<ConstMatrix<mxfp4, Kokkos::HostSpace>>(Exec{}, file, "w_blocks"));
  EXPECT_EQ(io::load<Weights>(Exec{}, file, "none").cols(), 32);
  expect_mentions(runtime_error_of([&] { (void)io::load<View<float**>>(Exec{}, file, "w"); }),
                  {"'w': it is quantised"});
}

TEST_F(WithKokkos, LoadsViews) {
  const Exec exec;
  const io::Checkpoint file(
      put("m", safetensors({{"odd", "U8", "[1]", "a"},
                            {"f16", "F16", "[2,3]", halves({0x3C00, 0x4000, 0xC200, 1, 0x7C00, 0})},
                            {"f64", "F64", "[1]", bytes_of(std::vector{1 + 0x1p-8 + 0x1p-40})},
                            {"bf16", "BF16", "[]", halves({0x3FC0})},
                            {"i32", "I32", "[1,2]", "abcdefgh"},
                            {"none", "F32", "[0,7]", ""}})));
  const std::string by_rows = floats({1, 2, -3, 0x1p-24F, INFINITY, 0});
  EXPECT_EQ(memory_of(io::load<View<float**>>(exec, file, "f16")), by_rows);
  // As grouped_gemm takes the biases of several experts.
  EXPECT_EQ(memory_of(io::load<View<const float*>>(exec, file, "f16")), by_rows);
  EXPECT_EQ(memory_of(io::load<View<float**, Kokkos::LayoutLeft>>(exec, file, "f16")),
            floats({1, 0x1p-24F, 2, INFINITY, -3, 0}));
  EXPECT_EQ(memory_of(io::load<View<bfloat16*>>(exec, file, "f64")), halves({0x3F81}));
  EXPECT_EQ(memory_of(io::load<View<double>>(exec, file, "bf16")), bytes_of(std::vector{1.5}));
  EXPECT_EQ(memory_of(io::load<View<int*>>(exec, file, "i32")), "abcdefgh");
  EXPECT_EQ(io::load<View<float**>>(exec, file, "none").extent(1), 7U);

  const auto error_for = [&](const char* name) {
    return runtime_error_of([&] { (void)io::load<View<float**>>(exec, file, name); });
  };
  expect_mentions(error_for("i32"), {path("m"), "'i32': it is I32"});
  expect_mentions(error_for("f64"), {"[1] does not fit a View of rank 2"});
  expect_mentions(error_for("typo"), {"'typo': there is none"});
}

TEST_F(WithKokkos, LoadsAndWritesFloat16) {
  const Exec exec;
  const std::string own = halves({0x3C00, 1, 0xFC00, 0x7D01});
  const io::Checkpoint file(
      put("m",
          safetensors({{"odd", "U8", "[1]", "a"},
                       {"f16", "F16", "[4]", own},
                       {"f32", "F32", "[4]", floats({1 + 0x1p-11F, 1 + 0x3p-11F, 65520, 0x3p-25F})},
                       // By way of the nearest float, this value would become a tie.
                       {"f64", "F64", "[1]", bytes_of(std::vector{1 + 0x1p-11 + 0x1p-40})},
                       {"bf16", "BF16", "[2]", halves({0x3FC0, 0xC780})}})));
  const auto load = [&](const char* name) { return io::load<View<float16*>>(exec, file, name); };
  EXPECT_EQ(memory_of(load("f16")), own);
  EXPECT_EQ(memory_of(load("f32")), halves({0x3C00, 0x3C02, 0x7C00, 2}));
  EXPECT_EQ(memory_of(load("f64")), halves({0x3C01}));
  EXPECT_EQ(memory_of(load("bf16")), halves({0x3E00, 0xFC00}));

  // Where Kokkos has no 2-byte half_t, the name stands for float.
  using Half = Kokkos::Experimental::half_t;
  io::Writer writer;
  writer.add(exec, "ours", load("f16"));
  writer.add(exec, "half_t", io::load<View<Half*>>(exec, file, "bf16"));
  writer.save(path("out"));
  const io::Checkpoint out(path("out"));
  EXPECT_EQ(out.tensors().at("ours").dtype, "F16");
  EXPECT_EQ(bytes_of(out.bytes("ours")), own);
  EXPECT_EQ(out.tensors().at("half_t").dtype, sizeof(Half) == 2 ? "F16" : "F32");
  EXPECT_EQ(memory_of(io::load<View<float16*>>(exec, out, "half_t")), halves({0x3E00, 0xFC00}));
}

// Released files have these bytes, and every later version must write and read the same.
TEST_F(WithKokkos, WritesTheSameBytesForEver) {
  const Exec exec;
  std::vector<float> row(32);
  row[0] = 0.5F;
  row[1] = 6;
  row[31] = -1;
  const io::Checkpoint source(
      put("in", safetensors({{"w", "F32", "[1,32]", floats(row)},
                             {"t", "F32", "[2,2]", floats({1, 2, 3, 4})}})));
  const Weights weights(exec, "weights", 1, 32);
  quantize(exec, io::load<View<float**>>(exec, source, "w"), weights);
  const auto table = io::load<View<float**, Kokkos::LayoutLeft>>(exec, source, "t");

  io::Writer writer;
  writer.add(exec, "a.weight", pack(exec, weights));
  writer.add(exec, "é\n", table);
  writer.add(exec, "a.bias", Kokkos::subview(table, 1, Kokkos::ALL));
  writer.add(exec, "b", io::load<View<bfloat16*>>(exec, source, "t"));
  writer.set_metadata("format", "pt");
  writer.save(path("out"));

  const std::string released =
      "\x58\x01\0\0\0\0\0\0"s +
      R"({"__metadata__":{"format":"pt"},)"
      R"("a.bias":{"dtype":"F32","shape":[2],"data_offsets":[0,8]},)"
      R"("é\n":{"dtype":"F32","shape":[2,2],"data_offsets":[8,24]},)"
      R"("b":{"dtype":"BF16","shape":[4],"data_offsets":[24,32]},)"
      R"("a.weight":{"dtype":"U8","shape":[1,16],"data_offsets":[32,48]},)"
      R"("a.weight_scale":{"dtype":"U8","shape":[1,1],"data_offsets":[48,49]}}      )" +
      floats({3, 4, 1, 2, 3, 4}) + halves({0x3F80, 0x4000, 0x4040, 0x4080}) + "\x71" +
      std::string(14, '\0') + "\xA0\x7F";
  EXPECT_EQ(contents("out"), released);
  const io::Checkpoint again(put("released", released));
  EXPECT_EQ(memory_of(io::load<Weights>(exec, again, "a.weight").elements()),
            memory_of(weights.elements()));
}

// The header is one that release 1.0 wrote. Whatever is loaded and saved again is the same file.
TEST_F(WithKokkos, LoadsAFileOfRelease1Whole) {
  const Exec exec;
  const std::string header =
      R"({"__metadata__":{"format":"pt"},)"
      R"("values":{"dtype":"F64","shape":[20,96],"data_offsets":[0,15360]},)"
      R"("aiter_elements":{"dtype":"U8","shape":[32,64],"data_offsets":[15360,17408]},)"
      R"("aiter_scales":{"dtype":"U8","shape":[256,8],"data_offsets":[17408,19456]},)"
      R"("w.weight":{"dtype":"U8","shape":[20,48],"data_offsets":[19456,20416]},)"
      R"("w.weight_scale":{"dtype":"U8","shape":[20,3],"data_offsets":[20416,20476]}}   )";
  const std::string released = safetensors(header, counting(20476));
  const io::Checkpoint file(put("released", released));
  ASSERT_EQ(file.matrices().size(), 1U);
  const io::MatrixInfo& info = file.matrices().at("w.weight");
  EXPECT_TRUE(info.format == "mxfp4" && info.groups == 1 && info.rows == 20 && info.cols == 96);

  io::Writer writer;
  writer.add(exec, "w.weight", io::load<Weights>(exec, file, "w.weight"));
  writer.add(exec, "values", io::load<View<double**>>(exec, file, "values"));
  for (const char* name : {"aiter_elements", "aiter_scales"}) {
    writer.add(exec, name, io::load<View<std::uint8_t**>>(exec, file, name));
  }
  for (const auto& [key, value] : file.metadata()) writer.set_metadata(key, value);
  writer.save(path("again"));
  EXPECT_TRUE(contents("again") == released);
}

// These are the stored forms for good.
TEST_F(WithKokkos, EveryFormatHasItsOwnStoredForm) {
  const Exec exec;
  const auto check = [&]<class Tag>(Tag, const std::string& name, const std::string& dtype) {
    const std::string elements = counting(3 * 2 * Tag::bytes_per_block);
    const std::string scales = counting(3 * 2, 120);
    const io::Checkpoint file(put(name, safetensors({{"w", dtype, "[3,64]", elements},
                                                     {"w_scale", "F8_E8M0", "[3,2]", scales}})));
    EXPECT_EQ(file.matrices().at("w").format, name);
    const auto matrix = io::load<Matrix<Tag>>(exec, file, "w");
    EXPECT_TRUE(matrix.rows() == 3 && matrix.cols() == 64) << name;
    EXPECT_EQ(memory_of(matrix.elements()) + memory_of(matrix.scales()), elements + scales);
    expect_mentions(runtime_error_of([&] { (void)io::load<Weights>(exec, file, "w"); }),
                    {"'w': it is MX", "not MXFP4; load it as a Matrix<" + name + ">"});

    io::Writer writer;
    writer.add(exec, "w", pack(exec, matrix));
    writer.add(exec, "z", Matrix<Tag>(exec, "no columns", 2, 0));
    writer.save(path("out"));
    const io::Checkpoint out(path("out"));
    EXPECT_EQ(out.tensors().at("w").dtype + out.tensors().at("w_scale").dtype, dtype + "U8");
    EXPECT_EQ(out.tensors().at("w").shape, file.tensors().at("w").shape);
    EXPECT_EQ(bytes_of(out.bytes("w")) + bytes_of(out.bytes("w_scale")), elements + scales);
    EXPECT_EQ(io::load<Matrix<Tag>>(exec, out, "z").rows(), 2);

    expect_mentions(invalid_argument_of([&] { (void)io::to_gguf(exec, matrix); }),
                    {"to_gguf", "none for " + name});
    expect_mentions(invalid_argument_of([&] { (void)io::from_gguf<Matrix<Tag>>(exec, {}, 0, 0); }),
                    {"from_gguf", "none for " + name});
  };
  check(mxfp6{}, "mxfp6", "F6_E2M3");
  check(mxfp6_e3m2{}, "mxfp6_e3m2", "F6_E3M2");
  check(mxfp8{}, "mxfp8", "F8_E4M3");
  check(mxfp8_e5m2{}, "mxfp8_e5m2", "F8_E5M2");
  check(mxint8{}, "mxint8", "I8");

  const io::Checkpoint nibbles(put("nibbles", safetensors({{"w", "I8", "[1,32]", counting(32)},
                                                           {"w_scale", "U8", "[1,2]", "ab"}})));
  expect_mentions(runtime_error_of([&] { (void)io::load<Matrix<mxint8>>(exec, nibbles, "w"); }),
                  {"it is MXFP4, not MXINT8"});
}

TEST_F(WithKokkos, KeepsAKThatIsNoMultipleOf32) {
  const Exec exec;
  std::vector<float> values(16 * 30);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 5) - 2;
  const io::Checkpoint in(put("in", safetensors({{"w", "F32", "[16,30]", floats(values)}})));
  const auto dense = io::load<View<float**>>(exec, in, "w");
  const Weights weights(exec, "w", 16, 30);
  quantize(exec, dense, weights);
  io::Writer writer;
  writer.add(exec, "w", pack(exec, weights));
  writer.save(path("out"));

  const io::Checkpoint out(path("out"));
  EXPECT_EQ(out.matrices().at("w").cols, 30);
  const View<float**> again("again", 16, 30);
  dequantize(exec, io::load<Weights>(exec, out, "w"), again);
  EXPECT_EQ(memory_of(again), floats(values));
  expect_mentions(invalid_argument_of([&] { (void)io::to_gguf(exec, weights); }), {"cols is 30"});
}

TEST_F(WithKokkos, ARotationTravelsWithItsMatrix) {
  const Exec exec;
  // The weights are one row of Sylvester's matrix, so the product is exact if both are rotated.
  std::vector<float> row(64, 0.5F);
  for (std::size_t i = 1; i < row.size(); i += 2) row[i] = -0.5F;
  const io::Checkpoint in(put("in", safetensors({{"x", "F32", "[1,64]", floats(row)}})));
  const auto x = io::load<View<float**>>(exec, in, "x");
  const Weights weights(exec, "w", 1, 64);
  quantize(exec, x, weights, {.hadamard = 64});
  io::Writer writer;
  writer.add(exec, "a.weight", weights, {.hadamard = 64});
  writer.add(exec, "b.weight", weights);
  for (const int size : {16, 128}) {
    expect_mentions(
        invalid_argument_of([&] { writer.add(exec, "c", weights, {.hadamard = size}); }),
        {"divide the 64 columns of 'c'"});
  }
  writer.save(path("out"));

  const io::Checkpoint out(path("out"));
  const Quantization input = out.matrices().at("a.weight").input;
  const View<float**> y("y", 1, 1);
  gemm(exec, quantized<mxfp4>(x, input), io::load<Weights>(exec, out, "a.weight", input), y);
  EXPECT_EQ(memory_of(y), floats({16}));
  expect_mentions(runtime_error_of([&] { (void)io::load<Weights>(exec, out, "a.weight"); }),
                  {"'a.weight'", "{.hadamard = 64}"});
  expect_mentions(runtime_error_of([&] { (void)io::load<Weights>(exec, out, "b.weight", input); }),
                  {"'b.weight'", "no rotation"});

  writer.add(exec, "a", weights);
  expect_mentions(invalid_argument_of([&] { writer.save(path("out")); }), {"that of 'a'"});
}

TEST_F(WithKokkos, StacksExpertsInTheOrderOfTheirNumbers) {
  std::vector<Stored> tensors;
  std::string elements;
  std::string scales;
  std::vector<float> biases;
  for (int e = 0; e < 11; ++e) {
    const std::string expert = "mlp.experts." + std::to_string(e) + ".up.";
    const std::vector bias{static_cast<float>(e), 0.5F};
    tensors.push_back({expert + "weight_packed", "U8", "[2,16]", counting(32, e)});
    tensors.push_back({expert + "weight_scale", "U8", "[2,1]", counting(2, 100 + e)});
    tensors.push_back({expert + "bias", "F32", "[2]", floats(bias)});
    elements += counting(32, e);
    scales += counting(2, 100 + e);
    biases.insert(biases.end(), bias.begin(), bias.end());
  }
  const io::Checkpoint file(put("m", safetensors(tensors)));
  const auto up = io::load_experts<Weights>(Exec{}, file, "mlp.experts.*.up.weight");
  EXPECT_TRUE(up.rows() == 22 && up.cols() == 32);
  EXPECT_EQ(memory_of(up.elements()) + memory_of(up.scales()), elements + scales);
  EXPECT_EQ(memory_of(io::load_experts<View<const float*>>(Exec{}, file, "mlp.experts.*.up.bias")),
            floats(biases));
  EXPECT_EQ(io::load_experts<View<float**>>(Exec{}, file, "mlp.experts.*.up.bias").extent(0), 11U);
}

TEST_F(WithKokkos, WriterReadsNoFurtherThanASubviewReaches) {
  const Exec exec;
  const View<float**, Kokkos::LayoutRight> whole("whole", 10, 10);
  const auto reach = [](const auto& view) {
    return detail::files::bytes_to_add("v", detail::files::view_record(view), view.data());
  };
  EXPECT_EQ(reach(Kokkos::subview(whole, Kokkos::ALL, std::pair(5, 10))), 95 * 4);
  EXPECT_EQ(reach(Kokkos::subview(whole, Kokkos::ALL, 9)), 91 * 4);
  expect_mentions(invalid_argument_of([&] { io::Writer().add(exec, "s", View<float>()); }),
                  {"'s'", "null"});
}

TEST_F(WithKokkos, WriterRefusesTwoHoldersOfOneMatrix) {
  const Exec exec;
  io::Writer writer;
  writer.add(exec, "w_packed", View<std::uint8_t**>("bytes", 1, 16));
  writer.add(exec, "w", Weights(exec, "w", 1, 32));
  expect_mentions(invalid_argument_of([&] { writer.save(path("out")); }),
                  {"'w_packed'", "matrix 'w'"});
}

TEST_F(WithKokkos, WriterRefusesWhatCouldNotBeReadBack) {
  const Exec exec;
  io::Writer writer;
  writer.add(exec, "w_scale", View<float**>());
  const auto error_for = [&](const char* name, int cols) {
    return invalid_argument_of([&] { writer.add(exec, name, Weights(exec, "w", 1, cols)); });
  };
  expect_mentions(error_for("w", 32), {"'w_scale' already"});
  expect_mentions(error_for("w_scale", 32), {"'w_scale' already"});
  expect_mentions(error_for("x_blocks", 32), {"'x_blocks' ends as"});
  for (const char* name : {"__metadata__", "\xFF"}) {
    expect_mentions(invalid_argument_of([&] { writer.add(exec, name, View<float**>()); }),
                    {"cannot name a tensor"});
  }
  expect_mentions(invalid_argument_of([&] { writer.set_metadata("k", "\xFF"); }), {"UTF-8"});
  writer.save(path("out"));
  const io::Checkpoint file(path("out"));
  EXPECT_TRUE(file.tensors().size() == 1 && file.metadata().empty());
}

TEST_F(WithKokkos, ConvertsGgufBlocksWithoutLoss) {
  const Exec exec;
  // Byte j holds element j, here of code j, and element j + 16, of code 15 - j.
  const std::string first = "\x80\xF0\xE1\xD2\xC3\xB4\xA5\x96\x87\x78\x69\x5A\x4B\x3C\x2D\x1E\x0F";
  const std::string blocks = first + counting(17 * 104) + "\xFF" + counting(17 * 3 - 1);
  const auto span = std::as_bytes(std::span(blocks));
  const auto matrix = io::from_gguf<Weights>(exec, span, 36, 96);
  EXPECT_EQ(memory_of(matrix.elements()).substr(0, 16),
            "\x10\x32\x54\x76\x98\xBA\xDC\xFE\xEF\xCD\xAB\x89\x67\x45\x23\x01");
  EXPECT_EQ(memory_of(matrix.scales()).substr(0, 3), "\x80\x00\x11"s);
  EXPECT_EQ(bytes_of(io::to_gguf(exec, matrix)), blocks);
  EXPECT_EQ(bytes_of(io::to_gguf(exec, pack(exec, matrix))), blocks);

  const auto error_for = [&](std::int64_t rows, std::int64_t cols) {
    return invalid_argument_of([&] { (void)io::from_gguf<Weights>(exec, span, rows, cols); });
  };
  expect_mentions(error_for(35, 96), {"has 1836 bytes", "take 1785"});
  expect_mentions(error_for(36, 95), {"cols is 95"});
  expect_mentions(error_for(-36, -96), {"no matrix has"});
  expect_mentions(error_for((1LL << 62) + 27, 128), {"no matrix has"});
}

}  // namespace
}  // namespace MXKernels::test
