#include "messages.hpp"

#include <cerrno>
#include <cstdint>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace MXKernels::detail::files {
namespace {

// The bytes in the first character, or 0 if it must not reach a terminal.
std::size_t harmless_length(std::string_view text) {
  const auto lead = static_cast<std::uint8_t>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;

  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  std::uint32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = (code << 6) | (next & 0x3FU);
  }
  constexpr std::uint32_t least[] = {0xA0, 0x800, 0x10000};  // U+80 to U+9F are controls
  const bool is_valid = code >= least[length - 2] && code <= 0x10FFFF && code >> 11 != 0xD800 >> 11;
  const bool reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return is_valid && !reorders ? length : 0;
}

}  // namespace

std::string printable(std::string_view text, std::size_t max_bytes) {
  std::string result;
  while (!text.empty() && result.size() < max_bytes) {
    const std::size_t length = harmless_length(text);
    if (length > 0) {
      result += text.substr(0, length);
    } else {
      constexpr const char* digits = "0123456789abcdef";
      const auto byte = static_cast<std::uint8_t>(text[0]);
      result += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
    }
    text.remove_prefix(larger<std::size_t>(length, 1));
  }
  return text.empty() ? result : result + "...";
}

std::string quote(std::string_view name) { return join({"'", printable(name), "'"}); }

Part::Part(const char* words) : text(words) {}
Part::Part(std::string words) : text(std::move(words)) {}
Part::Part(Index number) : text(std::to_string(number)) {}

Part::Part(const Shape& shape) {
  for (const Index extent : shape) text += join({text.empty() ? "" : ", ", extent});
  text = join({"[", text, "]"});
}

std::string join(Parts parts) {
  std::string result;
  for (const Part& part : parts) result += part.text;
  return result;
}

std::string about(const std::string& path, const std::string& tensor, Parts cause) {
  return join({printable(path), ": tensor ", quote(tensor), ": ", join(cause)});
}

void fail(const std::string& path, Parts cause) {
  throw std::runtime_error(join({printable(path), ": ", join(cause)}));
}

void fail(const std::string& path, const std::string& tensor, Parts cause) {
  throw std::runtime_error(about(path, tensor, cause));
}

void fail_with_errno(const std::string& path, const char* attempt) {
  const int error = errno;
  fail(path, {attempt, ": ", std::generic_category().message(error)});
}

void refuse(const char* call, Parts cause) {
  throw std::invalid_argument(join({call, ": ", join(cause)}));
}

}  // namespace MXKernels::detail::files
