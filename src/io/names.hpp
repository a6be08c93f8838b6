// What a tensor's name says. Names are PyTorch's: a path of modules with dots between its parts.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace MXKernels::detail::files {

inline constexpr std::string_view weight_suffix = ".weight";

std::string lower_case(std::string text);

// The name without `.weight`.
std::string module_of(const std::string& name);
// The name without its last part, or nothing if it has only one.
std::string parent_of(const std::string& name);
std::string last_part(const std::string& name);

// The patterns are the shell's.
bool matches_any(const std::string& part, std::initializer_list<const char*> patterns);
// Whether any part matches the shell pattern.
bool has_part(const std::string& name, const char* pattern);

// For a list whose entries are joined by commas, as in metadata. An entry is added only once.
bool lists(const std::string& list, std::string_view entry);
void add_to_list(std::string& list, std::string_view entry);

// What a matrix does in its model, as far as its name tells.
enum class Role : std::uint8_t { linear, embedding, head, router, norm };

Role role_of(const std::string& name);

}  // namespace MXKernels::detail::files
