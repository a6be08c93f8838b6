#include "fixture.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <stdexcept>

namespace MXKernels::test {
namespace {

template <class Error>
std::string message_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace

std::string safetensors(const std::string& header, const std::string& data) {
  return bytes_of(std::vector<std::uint64_t>{header.size()}) + header + data;
}

std::string safetensors(const std::vector<Stored>& tensors, const std::string& more) {
  std::ostringstream header;
  std::string data;
  const char* separator = "";
  header << "{";
  for (const auto& [name, dtype, shape, bytes] : tensors) {
    header << separator << '"' << name << R"(":{"dtype":")" << dtype << R"(","shape":)" << shape
           << R"(,"data_offsets":[)" << data.size() << "," << data.size() + bytes.size() << "]}";
    data += bytes;
    separator = ",";
  }
  header << more << "}";
  return safetensors(header.str(), data);
}

std::string counting(std::size_t size, int first) {
  std::string bytes(size, '\0');
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>((first + i) % 251);
  return bytes;
}

Stored zeros(const std::string& name, const std::string& dtype, const detail::files::Shape& shape) {
  std::string extents;
  for (const auto extent : shape) extents += (extents.empty() ? "" : ",") + std::to_string(extent);
  const auto bytes = detail::files::elements_in(shape) * detail::files::bits_of(dtype) / 8;
  return {name, dtype, "[" + extents + "]", std::string(bytes, '\0')};
}

detail::files::OwnedPlanes planes_of(const io::Checkpoint& checkpoint,
                                     const detail::files::Request& request, detail::Format format) {
  const auto [rows, cols] = matrix_extents(checkpoint, request, format);
  auto planes = detail::files::allocate_planes("planes_of", format, rows, cols);
  read_matrix(checkpoint, request, format, planes.elements.data(), planes.scales.data());
  return planes;
}

std::string runtime_error_of(const std::function<void()>& call) {
  return message_of<std::runtime_error>(call);
}

std::string invalid_argument_of(const std::function<void()>& call) {
  return message_of<std::invalid_argument>(call);
}

void expect_mentions(const std::string& text, const std::vector<std::string>& parts) {
  for (const std::string& part : parts) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text);
}

InFolder::InFolder() : folder_(testing::TempDir() + "mxkernels-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot create " + folder_);
}

InFolder::~InFolder() { std::filesystem::remove_all(folder_); }

std::string InFolder::put(const std::string& name, const std::string& contents) const {
  std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
  std::ofstream(path(name), std::ios::binary) << contents;
  return path(name);
}

std::string InFolder::contents(const std::string& name) const {
  std::ostringstream text;
  text << std::ifstream(path(name), std::ios::binary).rdbuf();
  return text.str();
}

std::string InFolder::listing(const std::string& folder) const {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path(folder))) {
    names.insert(entry.path().filename());
  }
  std::string text;
  for (const std::string& name : names) text += name + " ";
  return text;
}

}  // namespace MXKernels::test
