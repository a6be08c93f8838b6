#include "model_fixture.hpp"

#include <filesystem>
#include <random>

namespace MXKernels::test {

using detail::Index;
using detail::files::elements_in;

Dense Dense::random(const detail::files::Shape& shape) {
  static std::minstd_rand generator;
  Dense dense{shape, std::vector<float>(elements_in(shape))};
  for (float& value : dense.values) {
    const auto bits = static_cast<std::uint32_t>(generator());
    value = detail::bit_cast<float>((0x3C00 + bits / 2 % 0x300 + bits % 2 * 0x8000) << 16);
  }
  return dense;
}

Stored Dense::stored(const std::string& name, const std::string& dtype) const {
  Stored tensor = zeros(name, dtype, shape);
  tensor.bytes = dtype == "F32"   ? bytes_of(values)
                 : dtype == "F16" ? bytes_of(std::vector<float16>(values.begin(), values.end()))
                                  : bytes_of(std::vector<bfloat16>(values.begin(), values.end()));
  return tensor;
}

Dense Dense::transposed() const {
  Dense result = *this;
  const Index height = shape[shape.size() - 2];
  const Index width = shape.back();
  std::swap(result.shape[shape.size() - 2], result.shape.back());
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Index group = i / (height * width);
    result.values[(group * width + i % width) * height + i / width % height] = values[i];
  }
  return result;
}

Dense Dense::rows(Index first, Index count) const {
  const auto begin = values.begin() + first * shape.back();
  return {{count, shape.back()}, {begin, begin + count * shape.back()}};
}

Dense Dense::quantised(detail::Format format, ScaleRule rule) const {
  return {shape, reference_blocks(values, shape.back(), format, rule).values};
}

void Convert::put_model(const std::string& config, const std::vector<Stored>& tensors) const {
  for (const char* folder : {"in", "out", "back"}) std::filesystem::remove_all(path(folder));
  put("in/config.json", config);
  put("in/model.safetensors", safetensors(tensors));
}

Outcome Convert::convert(std::vector<std::string> options, const Conditions& conditions) const {
  std::filesystem::remove_all(path("out"));
  options.insert(options.begin(), {"convert", "in", "out"});
  return mxk(options, conditions);
}

Outcome Convert::convert_back() const {
  std::filesystem::remove_all(path("back"));
  return mxk({"convert", "out", "back", "--format=bf16"});
}

void Convert::expect_matrix(const std::string& name, const Dense& values, detail::Format format,
                            ScaleRule rule, int hadamard) const {
  SCOPED_TRACE(name);
  const io::Checkpoint out(path("out"));
  ASSERT_TRUE(out.matrices().contains(name));
  EXPECT_EQ(out.matrices().at(name).groups, values.shape.size() == 3 ? values.shape[0] : 1);
  const auto planes = planes_of(out, {name, hadamard}, format);
  const ReferenceBlocks expected =
      reference_blocks(values.values, values.shape.back(), format, rule);
  EXPECT_EQ(planes.cols, values.shape.back());
  EXPECT_TRUE(bytes_of(planes.elements) == expected.elements);
  EXPECT_TRUE(bytes_of(planes.scales) == expected.scales);
}

void Convert::expect_tensor(const std::string& folder, const Stored& tensor) const {
  SCOPED_TRACE(folder + ": " + tensor.name);
  const io::Checkpoint file(path(folder));
  ASSERT_TRUE(file.tensors().contains(tensor.name));
  const io::TensorInfo& info = file.tensors().at(tensor.name);
  EXPECT_EQ(info.dtype, tensor.dtype);
  EXPECT_EQ(zeros("", "U8", info.shape).shape, tensor.shape);
  EXPECT_TRUE(bytes_of(file.bytes(tensor.name)) == tensor.bytes);
}

std::string Convert::config() const {
  std::string text = contents("out/config.json");
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text;
}

}  // namespace MXKernels::test
