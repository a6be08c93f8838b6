#include "names.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace MXKernels::detail::files {

bool lists(const std::string& list, std::string_view entry) {
  return ("," + list + ",").find("," + std::string(entry) + ",") != std::string::npos;
}

void add_to_list(std::string& list, std::string_view entry) {
  if (!lists(list, entry)) list.append(list.empty() ? "" : ",").append(entry);
}

bool matches_any(const std::string& part, std::initializer_list<const char*> patterns) {
  return std::ranges::any_of(
      patterns, [&](const char* pattern) { return fnmatch(pattern, part.c_str(), 0) == 0; });
}

std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

std::string module_of(const std::string& name) {
  return name.substr(0, name.size() - (name.ends_with(weight_suffix) ? weight_suffix.size() : 0));
}

std::string parent_of(const std::string& name) {
  const std::size_t dot = name.rfind('.');
  return name.substr(0, dot == name.npos ? 0 : dot);
}

std::string last_part(const std::string& name) { return name.substr(name.rfind('.') + 1); }

bool has_part(const std::string& name, const char* pattern) {
  for (std::size_t begin = 0, end = 0; end != name.npos; begin = end + 1) {
    end = name.find('.', begin);
    if (fnmatch(pattern, name.substr(begin, end - begin).c_str(), 0) == 0) return true;
  }
  return false;
}

Role role_of(const std::string& name) {
  const std::string module = lower_case(module_of(name));
  const std::string last = last_part(module);
  if (matches_any(last, {"*norm", "*norm_*", "*norm[0-9]", "ln", "ln_*"})) return Role::norm;
  if (matches_any(last, {"head", "*_head", "embed_out", "unembed*", "classifier", "score"}) ||
      has_part(module, "lm_head") || module == "output") {
    return Role::head;
  }
  if (matches_any(last, {"*embed*", "emb", "emb_*", "*_emb", "*embd", "wte", "wpe", "shared",
                         "*_token", "*_tokens", "*attention_bias", "codebook"}) ||
      has_part(module, "*embeddings")) {
    return Role::embedding;
  }
  if (matches_any(last, {"gate", "wg", "gating", "*expert_gate"}) || has_part(module, "*router*") ||
      last_part(parent_of(module)) == "gate") {
    return Role::router;
  }
  return Role::linear;
}

}  // namespace MXKernels::detail::files
