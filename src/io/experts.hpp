// Finds a layer's separately stored experts.
#pragma once

#include <string>
#include <vector>

#include "catalog.hpp"

namespace MXKernels::detail::files {

// The pattern with its one `*` replaced by 0, 1 and so on, up to the highest number under which the
// checkpoint has any tensor. So a lost expert shows as a name that is missing.
std::vector<std::string> names_of_experts(const Catalog& catalog, const std::string& pattern);

}  // namespace MXKernels::detail::files
