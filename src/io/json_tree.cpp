#include "json_tree.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <system_error>
#include <utility>

#include "header.hpp"
#include "messages.hpp"

namespace MXKernels::detail::files {
namespace {

// The parser takes no NaN or Infinity, so they pass through it as strings that start like this.
constexpr std::string_view bare_word_mark =
    "\x7F"
    "bare word ";

std::string with_bare_words_quoted(std::string_view text) {
  std::string result;
  bool in_string = false;
  while (!text.empty()) {
    std::string_view token = text.substr(0, in_string && text[0] == '\\' ? 2 : 1);
    if (token == "\"") in_string = !in_string;
    bool is_bare = false;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (in_string || !text.starts_with(word)) continue;
      token = word;
      is_bare = true;
    }
    if (is_bare) result.append("\"").append(bare_word_mark);
    result.append(token).append(is_bare ? "\"" : "");
    text.remove_prefix(token.size());
  }
  return result;
}

class TreeBuilder : public JsonReader {
 public:
  TreeBuilder(const std::string& path, const char* what) : path_(path), what_(what) {}

  void visit(JsonKeys keys, const JsonValue& value) override {
    if (++values_ > max_values) fail(path_, {what_, " holds over ", max_values, " values"});
    Json* parent = &root;
    for (std::size_t level = 1; level < keys.size(); ++level) parent = &parent->items.back();
    Json node{value.kind, keys.back(), std::string(value.text), value.count};
    if (node.kind == Json::Kind::string &&
        node.text.find_first_not_of("0123456789") == node.text.npos) {
      std::from_chars(node.text.data(), node.text.data() + node.text.size(), node.count);
    }
    if (node.text.starts_with(bare_word_mark)) {
      const std::string word = node.text.substr(bare_word_mark.size());
      if (word == "NaN" || word == "Infinity" || word == "-Infinity") {
        node = {.kind = Json::Kind::other, .key = node.key, .text = word};
      }
    }
    parent->items.push_back(std::move(node));
  }

  Json root{.kind = Json::Kind::object};

 private:
  static constexpr Index max_values = 1'000'000;

  const std::string& path_;
  const char* what_;
  Index values_ = 0;
};

void append_json(std::string& out, const Json& json, std::size_t indent) {
  const auto append_string = [&](const std::string& text) {
    out += json_string(text).value_or("null");
  };
  const bool is_object = json.kind == Json::Kind::object;
  if (json.kind == Json::Kind::string) return append_string(json.text);
  if (!is_object && json.kind != Json::Kind::array) {
    out += json.is_null() ? "null" : json.text;
    return;
  }
  out += is_object ? '{' : '[';
  for (const Json& item : json.items) {
    out.append(&item == json.items.data() ? "\n" : ",\n").append(indent + 2, ' ');
    if (is_object) {
      append_string(item.key);
      out += ": ";
    }
    append_json(out, item, indent + 2);
  }
  if (!json.items.empty()) out.append("\n").append(indent, ' ');
  out += is_object ? '}' : ']';
}

}  // namespace

const Json& Json::null() {
  static const Json value;
  return value;
}

Json Json::string(std::string contents) {
  return {.kind = Kind::string, .text = std::move(contents)};
}

const Json& Json::operator[](std::string_view name) const {
  const auto found = std::ranges::find(items.rbegin(), items.rend(), name, &Json::key);
  return found != items.rend() ? *found : null();
}

std::vector<std::string> Json::strings() const {
  if (kind == Kind::string) return {text};
  std::vector<std::string> result;
  for (const Json& item : items) {
    if (item.kind == Kind::string) result.push_back(item.text);
  }
  return result;
}

void Json::set(std::string_view name, Json value) {
  value.key = name;
  const auto found = std::ranges::find(items.rbegin(), items.rend(), name, &Json::key);
  (found != items.rend() ? *found : items.emplace_back()) = std::move(value);
}

void Json::erase(std::string_view name) {
  std::erase_if(items, [&](const Json& item) { return item.key == name; });
}

std::string read_text(const InputFile& file) {
  if (file.size() > max_json_bytes) fail(file.path(), {"the file is over the limit of 100 MB"});
  reject_lookalike(file);
  std::string text = file.text(0, file.size());
  const bool is_big_endian = text.starts_with("\xFE\xFF");
  if (!is_big_endian && !text.starts_with("\xFF\xFE")) return text;

  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(text[at]); };
  const std::size_t high = is_big_endian ? 0 : 1;
  std::u16string units;
  for (std::size_t at = 2; at + 1 < text.size(); at += 2) {
    units += static_cast<char16_t>(byte(at + high) << 8 | byte(at + 1 - high));
  }
  try {
    // A path is the standard library's one converter of Unicode that is not deprecated.
    return std::filesystem::path(units).native();
  } catch (const std::system_error&) {
    fail(file.path(), {"the file starts as UTF-16 does, but is not valid UTF-16"});
  }
}

Json parse_json(const std::string& path, const char* what, std::string_view text) {
  TreeBuilder builder(path, what);
  read_json(path, what, with_bare_words_quoted(text), builder);
  return std::move(builder.root);
}

std::string print_json(const Json& json) {
  std::string out;
  append_json(out, json, 0);
  return out + "\n";
}

}  // namespace MXKernels::detail::files
