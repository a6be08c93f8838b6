#include "experts.hpp"

#include <algorithm>
#include <charconv>

#include "folder.hpp"
#include "messages.hpp"

namespace MXKernels::detail::files {

std::vector<std::string> names_of_experts(const Catalog& catalog, const std::string& pattern) {
  if (std::ranges::count(pattern, '*') != 1) {
    refuse("MXKernels::io::load_experts",
           {quote(pattern), " needs one * in the place of the expert's number"});
  }
  if (is_one_of_several_shards(catalog.path())) {
    fail(catalog.path(), pattern, {"other shards may hold more experts; open their index"});
  }
  const std::string before = pattern.substr(0, pattern.find('*'));
  const std::string after = pattern.substr(before.size() + 1);
  Index last = -1;
  for (auto at = catalog.tensors().lower_bound(before);
       at != catalog.tensors().end() && at->first.starts_with(before); ++at) {
    Index number = -1;
    std::from_chars(at->first.data() + before.size(), at->first.data() + at->first.size(), number);
    last = larger(last, number);
  }
  if (last < 0) fail(catalog.path(), pattern, {"there is no expert of that name"});

  std::vector<std::string> names;
  const Index count = smaller<Index>(last, std::ssize(catalog.tensors())) + 1;
  names.reserve(count);
  for (Index expert = 0; expert < count; ++expert) names.push_back(join({before, expert, after}));
  return names;
}

}  // namespace MXKernels::detail::files
