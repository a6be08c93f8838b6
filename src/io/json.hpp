// JSON as a stream of values. No tree is built, so a reader holds only what it accepts.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "MXKernels/format/arithmetic.hpp"

namespace MXKernels::detail::files {

// The safetensors format's limit on a header. Index files get the same.
inline constexpr Index max_json_bytes = 100'000'000;

struct JsonValue {
  // A count is a whole number from 0 to 2^63 - 1.
  enum class Kind : std::uint8_t { null, count, string, array, object, other };

  Kind kind = Kind::other;
  Index count = 0;             // also for a whole number that is spelled as 32.0
  std::string_view text = {};  // a string's contents, or any other scalar's spelling
};

// The keys that lead to a value. An array's elements have an empty one.
using JsonKeys = std::span<const std::string>;

class JsonReader {
 public:
  virtual ~JsonReader() = default;
  // Sees every value below the outermost object, a container before its contents.
  virtual void visit(JsonKeys keys, const JsonValue& value) = 0;
};

// Throws unless the text is one object. `what` names it in the error, as in "the header".
void read_json(const std::string& path, const char* what, std::string_view text,
               JsonReader& reader);

// The text as a JSON string, or nothing if it is not UTF-8.
std::optional<std::string> json_string(const std::string& text);

}  // namespace MXKernels::detail::files
