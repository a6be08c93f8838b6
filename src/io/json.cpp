// The one file that includes nlohmann-json.
#include "json.hpp"

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <vector>

#include "messages.hpp"

namespace MXKernels::detail::files {
namespace {

class Events {
 public:
  Events(const std::string& path, const char* what, JsonReader& reader)
      : path_(path), what_(what), reader_(reader) {}

  bool null() { return emit({.kind = Kind::null, .text = "null"}); }
  bool boolean(bool value) { return emit({.text = value ? "true" : "false"}); }
  bool number_integer(std::int64_t negative) { return emit({.text = std::to_string(negative)}); }
  bool binary(const nlohmann::json::binary_t& /*value*/) { return emit({}); }
  bool string(const std::string& text) { return emit({.kind = Kind::string, .text = text}); }
  bool number_float(double value, const std::string& text) {
    const bool is_whole = value >= 0 && value < 0x1p53 && value == std::floor(value);
    return emit({.count = is_whole ? static_cast<Index>(value) : 0, .text = text});
  }
  bool number_unsigned(std::uint64_t value) {
    const std::string text = std::to_string(value);
    if (value > std::numeric_limits<Index>::max()) return emit({.text = text});
    return emit({.kind = Kind::count, .count = static_cast<Index>(value), .text = text});
  }

  bool start_object(std::size_t /*size*/) { return enter(Kind::object); }
  bool start_array(std::size_t /*size*/) { return enter(Kind::array); }
  bool end_object() { return leave(); }
  bool end_array() { return leave(); }
  bool key(const std::string& text) {
    keys_.back() = text;
    return true;
  }

  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const std::exception& error) {
    const std::string_view cause = error.what();
    const std::size_t after_code = cause.find("] ") + 2;
    fail(path_, {what_, " is not valid JSON: ", printable(cause.substr(after_code), 300)});
  }

 private:
  using Kind = JsonValue::Kind;
  static constexpr Index max_levels = 32;

  bool emit(const JsonValue& value) {
    if (!keys_.empty()) {
      reader_.visit(keys_, value);
    } else if (value.kind != Kind::object) {
      fail(path_, {what_, " is not a JSON object"});
    }
    return true;
  }

  bool enter(Kind kind) {
    if (std::ssize(keys_) == max_levels) {
      fail(path_, {what_, " is nested more than ", max_levels, " levels deep, under ",
                   quote(keys_.front())});
    }
    emit({.kind = kind});
    keys_.emplace_back();
    return true;
  }

  bool leave() {
    keys_.pop_back();
    return true;
  }

  const std::string& path_;
  const char* what_;
  JsonReader& reader_;
  std::vector<std::string> keys_;
};

// The library would stop at a NUL without a word. In an error it would repeat all that follows the
// last string, with eight bytes for each line break or tab.
void check_control_characters(const std::string& path, const char* what, std::string_view text) {
  constexpr Index max_run_blocks = 1 << 20;
  Index run = 0;
  for (const char c : text) {
    if (c == '\0') fail(path, {what, " holds a NUL byte, so it is not JSON in UTF-8"});
    run = c == '"' ? 0 : run + (static_cast<unsigned char>(c) < ' ' ? 1 : 0);
    if (run > max_run_blocks)
      fail(path, {what, " holds over a million control characters in a row"});
  }
}

}  // namespace

void read_json(const std::string& path, const char* what, std::string_view text,
               JsonReader& reader) {
  constexpr std::string_view padding(" \t\r\n\0", 5);
  text = text.substr(0, text.find_last_not_of(padding) + 1);
  check_control_characters(path, what, text);
  Events events(path, what, reader);
  nlohmann::json::sax_parse(text.data(), text.data() + text.size(), &events);
}

std::optional<std::string> json_string(const std::string& text) {
  try {
    return nlohmann::json(text).dump();
  } catch (const nlohmann::json::type_error&) {
    return std::nullopt;
  }
}

}  // namespace MXKernels::detail::files
