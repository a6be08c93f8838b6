// Files for the tests, made without the library's writer.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "MXKernels/io/calls.hpp"

namespace MXKernels::test {

struct Stored {
  std::string name;  // as JSON spells it
  std::string dtype;
  std::string shape;
  std::string bytes;
};

// Puts the header's length in front.
std::string safetensors(const std::string& header, const std::string& data);
// With the data in this order, and no padding. `more` goes at the end of the header's object.
std::string safetensors(const std::vector<Stored>& tensors, const std::string& more = "");

// Bytes that differ from their neighbours.
std::string counting(std::size_t size, int first = 0);

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::string bytes_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// A tensor of zeros.
Stored zeros(const std::string& name, const std::string& dtype, const detail::files::Shape& shape);

// What `load` would put in a Matrix.
detail::files::OwnedPlanes planes_of(const io::Checkpoint& checkpoint,
                                     const detail::files::Request& request,
                                     detail::Format format = detail::Format::mxfp4);

// The message of the exception that the call throws.
std::string runtime_error_of(const std::function<void()>& call);
std::string invalid_argument_of(const std::function<void()>& call);

void expect_mentions(const std::string& text, const std::vector<std::string>& parts);

// Gives each test a folder of its own.
class InFolder : public testing::Test {
 protected:
  InFolder();
  ~InFolder() override;

  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  // Returns the path.
  std::string put(const std::string& name, const std::string& contents) const;
  std::string contents(const std::string& name) const;
  // Sorted, with a space after each.
  std::string listing(const std::string& folder = "") const;

 private:
  std::string folder_;
};

}  // namespace MXKernels::test
