// Small JSON documents, such as a model's config.json, as trees.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "files.hpp"
#include "json.hpp"

namespace MXKernels::detail::files {

// Members keep their order and numbers their spelling, so printing one changes no value.
struct Json {
  using Kind = JsonValue::Kind;

  Kind kind = Kind::null;
  std::string key = {};   // if it is an object's member
  std::string text = {};  // a string's contents, or any other scalar's spelling
  Index count = 0;        // a whole number's value, even in quotation marks, and otherwise 0
  std::vector<Json> items = {};

  static const Json& null();
  static Json string(std::string contents);

  bool is_null() const { return kind == Kind::null; }
  bool is_true() const { return text == "true"; }
  // The last member of that name, as in Python, or null.
  const Json& operator[](std::string_view name) const;
  // A list's strings. A lone string counts as a list of one.
  std::vector<std::string> strings() const;

  // These two are for objects. A member that is replaced keeps its place.
  void set(std::string_view name, Json value);
  void erase(std::string_view name);
};

// A JSON file's text as UTF-8. It may be stored as UTF-16 with a byte-order mark, as by PowerShell.
std::string read_text(const InputFile& file);

// Throws unless the text is one object. Takes NaN and Infinity, which Python writes.
Json parse_json(const std::string& path, const char* what, std::string_view text);

// Indented by two spaces, with a line break at the end.
std::string print_json(const Json& json);

}  // namespace MXKernels::detail::files
