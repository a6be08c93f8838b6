#include "catalog.hpp"

#include <algorithm>
#include <filesystem>
#include <stdexcept>
#include <utility>

#include "folder.hpp"
#include "header.hpp"
#include "json.hpp"
#include "messages.hpp"

namespace MXKernels::detail::files {
namespace {

namespace fs = std::filesystem;

class IndexReader : public JsonReader {
 public:
  explicit IndexReader(const std::string& path) : path_(path) {}

  void visit(JsonKeys keys, const JsonValue& value) override {
    if (keys[0] != "weight_map") return;
    if (keys.size() == 1) {
      if (value.kind != JsonValue::Kind::object) fail(path_, {"weight_map is not a JSON object"});
      return;
    }
    const std::string& name = keys[1];
    if (value.kind != JsonValue::Kind::string) fail(path_, name, {"its shard is not a string"});
    if (!shard_of.emplace(name, inside_folder(name, value.text)).second) {
      fail(path_, name, {"the index lists it twice"});
    }
  }

  std::map<std::string, std::string> shard_of;

 private:
  // Links are not judged: in Hugging Face's cache, every shard is one that leaves the folder.
  std::string inside_folder(const std::string& name, std::string_view shard) const {
    constexpr std::size_t max_path_bytes = 4096;
    if (shard.empty() || shard.size() > max_path_bytes || shard.find('\0') != shard.npos) {
      fail(path_, name, {"its shard ", quote(shard), " is not a file name"});
    }
    std::string with_slashes(shard);
    std::ranges::replace(with_slashes, '\\', '/');  // as Windows joins paths
    const fs::path normal = fs::path(with_slashes).lexically_normal();
    if (normal.has_root_path() || *normal.begin() == "..") {
      fail(path_, name, {"its shard ", quote(shard), " leaves the folder of the index"});
    }
    return normal;
  }

  const std::string& path_;
};

const Json& quantization_config_in(const Json& config) {
  for (const Json* found : {&config["quantization_config"], &config["compression_config"],
                            &config["text_config"]["quantization_config"]}) {
    if (found->kind == Json::Kind::object) return *found;
  }
  return Json::null();
}

// Any program may keep a config.json, so one without a key that we read is not parsed.
Json read_quantization_config(const std::string& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return {};
  const std::string text = read_text(InputFile(path));
  if (text.find("quantization_config") == text.npos &&
      text.find("compression_config") == text.npos) {
    return {};
  }
  return quantization_config_in(parse_json(path, "the configuration", text));
}

}  // namespace

std::map<std::string, std::string> parse_index(const std::string& path, std::string_view text) {
  IndexReader reader(path);
  read_json(path, "the index", text, reader);
  if (reader.shard_of.empty()) {
    fail(path, {"this is not the index of a checkpoint: it lists no tensor under weight_map"});
  }
  return std::move(reader.shard_of);
}

Json read_config(const std::string& path) {
  return parse_json(path, "the configuration", read_text(InputFile(path)));
}

Catalog::Catalog(const std::string& path) {
  std::error_code error;
  const bool is_folder = fs::is_directory(path, error);
  files_.push_back(std::make_unique<InputFile>(is_folder ? checkpoint_in(path) : path));
  if (is_index(this->path())) {
    add_shards();
    if (is_folder) reject_second_model();
  } else {
    all_ = read_header(*files_.front());
  }
  quantization_ = read_quantization_config(config_path(this->path()));
  declarations_ = Declarations(quantization_, all_.metadata.value_or(Metadata{}));
}

void Catalog::reject_second_model() const {
  const std::string rival = unsharded_path(path());
  std::error_code error;
  if (rival.empty() || !fs::exists(rival, error)) return;
  if (std::ranges::any_of(files_, [&](const auto& file) { return file->is_at(rival); })) return;
  fail(path(), {"the folder holds two models, since this index does not list ",
                quote(fs::path(rival).filename().string()), "; name one of the two files"});
}

void Catalog::add_shards() {
  const auto shard_of = parse_index(path(), read_text(*files_.front()));
  std::map<std::string, std::string> first_tensor_of;
  for (const auto& [name, shard] : shard_of) first_tensor_of.try_emplace(shard, name);

  std::vector<std::string> missing;
  for (const auto& [shard, name] : first_tensor_of) {
    std::error_code error;
    if (!fs::exists(fs::path(path()).replace_filename(shard), error) && !error) {
      missing.push_back(shard);
    }
  }
  if (!missing.empty()) {
    fail_for_shards(path(), missing, std::ssize(missing), std::ssize(first_tensor_of));
  }

  const Index kept_open = descriptors_to_keep();
  for (const auto& [shard, name] : first_tensor_of) {
    try {
      files_.push_back(std::make_unique<InputFile>(fs::path(path()).replace_filename(shard)));
    } catch (const std::runtime_error& error) {
      fail(path(), name, {"its shard ", error.what()});
    }
    add_shard(shard, shard_of);
    if (std::ssize(files_) > kept_open) files_.back()->close();
  }
  for (const auto& [name, shard] : shard_of) {
    if (find(name) == nullptr) fail(path(), name, {"it is missing from its shard ", quote(shard)});
  }
}

// Adds the tensors of the file that was opened last. Tensors that the index forgot are kept.
void Catalog::add_shard(const std::string& shard,
                        const std::map<std::string, std::string>& shard_of) {
  Header header = read_header(*files_.back());
  for (auto& [name, tensor] : header.tensors) {
    const auto listed = shard_of.find(name);
    if (listed != shard_of.end() && listed->second != shard) continue;
    tensor.file = static_cast<int>(files_.size()) - 1;
    if (!all_.tensors.emplace(name, std::move(tensor)).second) {
      fail(path(), name, {"two shards hold it, and the index does not say which counts"});
    }
  }
  if (!all_.metadata) {
    all_.metadata = std::move(header.metadata);
  } else if (header.metadata) {
    all_.metadata->merge(*header.metadata);
  }
}

const Tensor* Catalog::find(const std::string& name) const {
  const auto found = all_.tensors.find(name);
  return found != all_.tensors.end() ? &found->second : nullptr;
}

std::string Catalog::contents(const Tensor& tensor) const {
  return file_of(tensor).text(tensor.offset, tensor.bytes);
}

const Tensor& Catalog::at(const std::string& name) const {
  const Tensor* tensor = find(name);
  if (tensor == nullptr) fail(path(), name, {"there is none of that name"});
  return *tensor;
}

}  // namespace MXKernels::detail::files
