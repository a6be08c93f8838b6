// A list of modules as config.json gives one: names, shell patterns and "re:" expressions.
#pragma once

#include <regex.h>

#include <memory>
#include <set>
#include <string>
#include <vector>

namespace MXKernels::detail::files {

class ModuleList {
 public:
  explicit ModuleList(const std::vector<std::string>& entries = {});

  bool has_name(const std::string& name) const { return names_.contains(name); }
  bool contains(const std::string& module) const;
  // Whether it contains a module that this one is part of.
  bool contains_parent_of(const std::string& module) const;
  // The first regular expression that cannot be evaluated here, if any.
  const std::string& unreadable() const { return unreadable_; }

 private:
  std::set<std::string> names_;
  std::vector<std::string> patterns_;
  std::vector<std::shared_ptr<regex_t>> expressions_;
  std::string unreadable_;
};

bool is_shell_pattern(const std::string& text);

}  // namespace MXKernels::detail::files
