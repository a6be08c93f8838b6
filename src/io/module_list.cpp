#include "module_list.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <optional>
#include <string_view>

#include "names.hpp"

namespace MXKernels::detail::files {
namespace {

// Python's expression as POSIX spells it, if it keeps to what both mean alike. The limits keep out
// those that the C library would take exponential time to compile.
std::optional<std::string> as_posix(std::string_view python) {
  if (python.size() > 512 || std::ranges::count(python, '+') > 4 ||
      std::ranges::count(python, '(') > 8) {
    return {};
  }
  constexpr std::string_view repeats = "*+?";
  constexpr std::string_view punctuation = ".*+?()[]|^$";
  std::string posix;
  int depth = 0;
  bool in_set = false;
  for (std::size_t i = 0; i < python.size(); ++i) {
    const char c = python[i];
    const char next = i + 1 < python.size() ? python[i + 1] : ' ';
    if (c < ' ' || c == '{' || (in_set && (c == '\\' || c == '['))) return {};
    if (in_set || c == '[') {
      in_set = c != ']';
      posix += c;
    } else if (c == '\\') {
      if (next == 'd' || next == 'w') {
        posix += next == 'd' ? "[0-9]" : "[0-9A-Za-z_]";
      } else if (punctuation.find(next) != punctuation.npos) {
        posix += {c, next};
      } else if (next == '_' || next == '-') {
        posix += next;
      } else {
        return {};
      }
      ++i;
    } else if (c == '(' && next == '?') {
      if (python.substr(i, 3) != "(?:") return {};
      ++depth;
      posix += c;
      i += 2;
    } else {
      const bool is_repeat = repeats.find(c) != repeats.npos;
      const bool is_repeated = repeats.find(next) != repeats.npos;
      // A lazy repeat matches the same names as a greedy one.
      if (is_repeat && next == '?' && python.substr(i + 2).find_first_of(repeats) != 0) {
        ++i;
      } else if (is_repeated && (is_repeat || c == '^' || c == '$' || (c == ')' && next != '?'))) {
        return {};
      }
      depth += int{c == '('} - int{c == ')'};
      if (depth < 0) return {};
      posix += c;
    }
  }
  return "^(" + posix + ")";
}

std::shared_ptr<regex_t> compile_expression(std::string_view python) {
  const std::optional<std::string> posix = as_posix(python);
  auto expression = std::make_unique<regex_t>();
  if (!posix || regcomp(expression.get(), posix->c_str(), REG_EXTENDED | REG_NOSUB) != 0) return {};
  return {expression.release(), [](regex_t* compiled) {
            regfree(compiled);
            delete compiled;
          }};
}

}  // namespace

bool is_shell_pattern(const std::string& text) { return text.find_first_of("*?[") != text.npos; }

ModuleList::ModuleList(const std::vector<std::string>& entries) {
  for (const std::string& entry : entries) {
    if (!entry.starts_with("re:")) {
      if (is_shell_pattern(entry)) patterns_.push_back(entry);
      names_.insert(entry);
    } else if (auto expression = compile_expression(std::string_view(entry).substr(3))) {
      expressions_.push_back(std::move(expression));
    } else if (unreadable_.empty()) {
      unreadable_ = entry;
    }
  }
}

bool ModuleList::contains(const std::string& module) const {
  const char* const name = module.c_str();
  const auto fits = [=](const std::string& shell) { return fnmatch(shell.c_str(), name, 0) == 0; };
  const auto finds = [=](const auto& re) { return regexec(re.get(), name, 0, nullptr, 0) == 0; };
  return names_.contains(module) || std::ranges::any_of(patterns_, fits) ||
         std::ranges::any_of(expressions_, finds);
}

bool ModuleList::contains_parent_of(const std::string& module) const {
  for (std::string parent = parent_of(module); !parent.empty(); parent = parent_of(parent)) {
    if (contains(parent)) return true;
  }
  return false;
}

}  // namespace MXKernels::detail::files
