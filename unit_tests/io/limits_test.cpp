// mxk under the limits that a shell or a batch system sets.
#include "io/messages.hpp"
#include "model_fixture.hpp"

namespace MXKernels::test {
namespace {

using Limits = Convert;

TEST_F(Limits, MoreShardsThanDescriptors) {
  constexpr int shards = 163;
  std::string index;
  for (int i = 0; i < shards; ++i) {
    const std::string number = std::to_string(i);
    put("in/" + number, safetensors({zeros(number + ".weight", "BF16", {1, 32})}));
    index += detail::files::join({i > 0 ? ",\"" : "\"", number, R"(.weight":")", number, "\""});
  }
  put("in/model.safetensors.index.json", R"({"weight_map":{)" + index + "}}");
  put("in/config.json", "{}");
  const Conditions few{.limits = {{RLIMIT_NOFILE, 64}}};
  expect_outcome(mxk({"quantize", "in", "one"}, few), 0, {"163 of 163"});
  expect_outcome(convert({}, few), 0, {"163 of 163"});
  expect_outcome(mxk({"info", "out"}, few), 0, {"MXFP4 matrices: 163."});
}

// AddressSanitizer reserves terabytes of addresses, and multiplies the memory used.
#ifndef MXKERNELS_MXK_IS_SANITIZED
TEST_F(Limits, AFileLargerThanTheAddressSpace) {
  put("in/config.json", "{}");
  put_zeros("in/model.safetensors", 65536);
  const Conditions small{.limits = {{RLIMIT_AS, 256 << 20}}};
  expect_outcome(mxk({"info", "in"}, small), 0, {"512.0 MiB"});
  expect_outcome(mxk({"quantize", "in", "one", "--threads=16"}, small), 0, {"1 of 1"});
  expect_outcome(convert({"--threads=16"}, small), 0, {"1 of 1"});
}

TEST_F(Limits, TooManyTensorsForOneFileAreRefusedAtOnce) {
  std::string header;
  for (int i = 0; i < 830'000; ++i) {
    header += (i > 0 ? R"(,"layers.)" : R"({"layers.)") + std::to_string(i) +
              R"(.weight":{"dtype":"F32","shape":[0,32],"data_offsets":[0,0]})";
  }
  put("in", safetensors(header + "}", ""));
  expect_outcome(mxk({"quantize", "in", "out"}, {.limits = {{RLIMIT_AS, 512 << 20}}}), 1, {},
                 {"830000 tensors would be over the limit"});
}
#endif

}  // namespace
}  // namespace MXKernels::test
