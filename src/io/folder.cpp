#include "folder.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <set>

#include "messages.hpp"
#include "names.hpp"

namespace MXKernels::detail::files {
namespace {

constexpr std::size_t shards_to_name = 8;

// A name such as model-00001-of-00003.safetensors, cut round its first number.
struct ShardName {
  std::string before;
  std::size_t digits = 0;
  std::string after;
  Index number = 0;
  Index total = 0;

  std::string with_number(Index other) const {
    const std::string text = std::to_string(other);
    return before + std::string(digits - smaller(digits, text.size()), '0') + text + after;
  }
};

std::optional<ShardName> parse_shard_name(const std::string& name) {
  const std::size_t of = lower_case(name).rfind("-of-");
  if (of == name.npos || of == 0) return {};
  const std::size_t first = name.find_last_not_of("0123456789", of - 1) + 1;
  ShardName shard{.before = name.substr(0, first), .digits = of - first, .after = name.substr(of)};
  const char* const text = name.data();
  const bool is_numbered =
      std::from_chars(text + first, text + of, shard.number).ec == std::errc{} &&
      std::from_chars(text + of + 4, text + name.size(), shard.total).ec == std::errc{};
  if (!is_numbered || shard.total < 2 || shard.number > shard.total) return {};
  return shard;
}

void reject_missing_shards(const std::string& folder, const std::set<std::string>& names) {
  for (const std::string& name : names) {
    const std::optional<ShardName> shard = parse_shard_name(name);
    if (!shard) continue;
    const Index present = std::ranges::count_if(names, [&](const std::string& other) {
      return other.starts_with(shard->before) && other.ends_with(shard->after);
    });
    if (present >= shard->total) return;
    std::vector<std::string> missing;
    for (Index i = 1; i <= shard->total && missing.size() < shards_to_name; ++i) {
      if (!names.contains(shard->with_number(i))) missing.push_back(shard->with_number(i));
    }
    fail_for_shards(folder, missing, shard->total - present, shard->total);
  }
}

}  // namespace

std::string checkpoint_in(const std::string& folder) {
  std::set<std::string> indexes;
  std::set<std::string> other_indexes;  // such as model.safetensors.index.fp16.json
  std::set<std::string> models;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    const std::string lower = lower_case(name);
    // macOS leaves a hidden "._NAME" beside each file that it copies.
    if (name.starts_with('.')) continue;
    if (lower.ends_with(".safetensors.index.json")) {
      indexes.insert(name);
    } else if (lower.ends_with(".safetensors")) {
      models.insert(name);
    } else if (is_index(name) && has_part(lower, "index") && !has_part(lower, "bin") &&
               !has_part(lower, "h5") && !has_part(lower, "msgpack")) {
      other_indexes.insert(name);
    }
  }
  if (error) fail(folder, {"cannot list: ", error.message()});

  const auto path_of = [&](const std::set<std::string>& names) -> std::string {
    return std::filesystem::path(folder) / *names.begin();
  };
  const bool is_one_file = models.size() == 1 && !is_one_of_several_shards(*models.begin());
  if (indexes.empty() && !is_one_file) indexes = other_indexes;
  if (indexes.size() == 1) return path_of(indexes);
  if (!indexes.empty()) fail(folder, {"the folder holds several index files; name one"});
  if (is_one_file) return path_of(models);
  if (models.empty()) fail(folder, {"the folder holds no *.safetensors file"});
  reject_missing_shards(folder, models);
  fail(folder, {"the folder holds several *.safetensors files, and no index; name one"});
}

std::string config_path(const std::string& file) {
  return std::filesystem::path(file).replace_filename("config.json");
}

bool is_index(const std::string& path) { return lower_case(path).ends_with(".json"); }

bool is_one_of_several_shards(const std::string& path) {
  return !is_index(path) && parse_shard_name(std::filesystem::path(path).filename()).has_value();
}

std::string unsharded_path(const std::string& index) {
  const std::string_view suffix = ".index.json";
  if (!lower_case(index).ends_with(".safetensors.index.json")) return "";
  return index.substr(0, index.size() - suffix.size());
}

void fail_for_shards(const std::string& path, const std::vector<std::string>& missing, Index count,
                     Index total) {
  const std::size_t named = smaller(missing.size(), shards_to_name);
  std::string list;
  for (std::size_t i = 0; i < named; ++i) list += (i > 0 ? ", " : "") + quote(missing[i]);
  fail(path, {"the download may be unfinished: ", count, " of ", total, " shards ",
              count == 1 ? "is" : "are", " missing: ", list,
              count > static_cast<Index>(named) ? " and more" : ""});
}

}  // namespace MXKernels::detail::files
