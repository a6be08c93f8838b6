// Errors about files. Text that comes from a file passes through `printable` before it is shown.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "MXKernels/io/tensor.hpp"

namespace MXKernels::detail::files {

// Escapes what could steer a terminal or is not UTF-8, and cuts the text after `max_bytes`.
std::string printable(std::string_view text, std::size_t max_bytes = 1024);

// The printable name, between quotation marks.
std::string quote(std::string_view name);

// A part of a message. Not a template, so that a message costs little to compile.
struct Part {
  Part(const char* words);
  Part(std::string words);
  Part(Index number);
  Part(const Shape& shape);

  std::string text;
};

using Parts = std::initializer_list<Part>;

std::string join(Parts parts);
std::string about(const std::string& path, const std::string& tensor, Parts cause);

// These throw std::runtime_error. The last adds what errno says.
[[noreturn]] void fail(const std::string& path, Parts cause);
[[noreturn]] void fail(const std::string& path, const std::string& tensor, Parts cause);
[[noreturn]] void fail_with_errno(const std::string& path, const char* attempt);

// Throws std::invalid_argument, for a caller's mistake.
[[noreturn]] void refuse(const char* call, Parts cause);

}  // namespace MXKernels::detail::files
