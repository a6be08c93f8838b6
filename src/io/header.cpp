#include "header.hpp"

#include <algorithm>
#include <utility>

#include "json.hpp"
#include "messages.hpp"

namespace MXKernels::detail::files {
namespace {

using Entry = std::pair<const std::string, Tensor>;

constexpr Index length_bytes = 8;

// What the header says of a tensor, before it is checked.
struct Claim {
  std::optional<std::string> dtype;
  std::optional<Shape> shape;
  std::optional<Shape> offsets;
};

Index size_in_bytes(const std::string& path, const std::string& name, const Tensor& tensor) {
  const Index bits = bits_of(tensor.dtype);
  if (bits == 0) fail(path, name, {"the dtype ", quote(tensor.dtype), " is unknown"});
  // A 0 must not hide an overflow among the other extents. The bound leaves room for 64 bits each.
  Index room = Index{1} << 56;
  for (const Index extent : tensor.shape) room /= larger<Index>(extent, 1);
  if (room == 0) fail(path, name, {"the shape ", tensor.shape, " overflows"});

  const Index all_bits = elements_in(tensor.shape) * bits;
  if (all_bits % 8 != 0) {
    fail(path, name, {tensor.dtype, " ", tensor.shape, " does not fill a whole number of bytes"});
  }
  return all_bits / 8;
}

class HeaderReader : public JsonReader {
 public:
  HeaderReader(const InputFile& file, Index data_offset)
      : path_(file.path()), data_offset_(data_offset), data_bytes_(file.size() - data_offset) {}

  void visit(JsonKeys keys, const JsonValue& value) override {
    if (keys[0] == metadata_key) {
      visit_metadata(keys, value);
    } else if (keys.size() == 1) {
      end_tensor();
      name_ = keys[0];
      claim_.emplace();
      if (value.kind != Kind::object) fail(path_, name_, {"its entry is not a JSON object"});
    } else if (claim_) {
      visit_field(*claim_, keys, value);
    }
  }

  Header finish() {
    end_tensor();
    check_coverage();
    return std::move(header_);
  }

 private:
  using Kind = JsonValue::Kind;
  static constexpr Index max_extents = 64;
  static constexpr Index max_metadata = 1'000'000;

  void visit_metadata(JsonKeys keys, const JsonValue& value) {
    auto& metadata = header_.metadata;
    if (keys.size() == 1) {
      if (metadata) fail(path_, {"the header holds ", metadata_key, " twice"});
      if (value.kind == Kind::null) return;
      if (value.kind != Kind::object) fail(path_, {metadata_key, " is not a JSON object"});
      metadata.emplace();
    } else if (metadata) {
      if (value.kind != Kind::string) fail(path_, {"metadata ", quote(keys[1]), " is no string"});
      (*metadata)[keys[1]] = value.text;
      if (std::ssize(*metadata) > max_metadata) {
        fail(path_, {"the metadata has more than ", max_metadata, " entries"});
      }
    }
  }

  // Passes over fields that it does not know, as the format's own reader does.
  void visit_field(Claim& claim, JsonKeys keys, const JsonValue& value) const {
    const std::string& field = keys[1];
    if (field == "dtype") {
      if (claim.dtype) fail(path_, name_, {"dtype is given twice"});
      if (value.kind != Kind::string) fail(path_, name_, {"dtype is not a string"});
      claim.dtype = value.text;
    } else if (field == "shape" || field == "data_offsets") {
      std::optional<Shape>& list = field == "shape" ? claim.shape : claim.offsets;
      if (keys.size() == 2 && list) fail(path_, name_, {field, " is given twice"});
      if (value.kind != (keys.size() == 2 ? Kind::array : Kind::count)) {
        fail(path_, name_, {field, " is not a list of whole numbers from 0 to 2^63 - 1"});
      }
      if (!list) {
        list.emplace();
      } else if (std::ssize(*list) < max_extents) {
        list->push_back(value.count);
      } else {
        fail(path_, name_, {field, " has more than ", max_extents, " entries"});
      }
    }
  }

  void end_tensor() {
    if (!claim_) return;
    const Claim claim = std::move(*claim_);
    claim_.reset();
    if (!claim.dtype) fail(path_, name_, {"dtype is missing"});
    if (!claim.shape) fail(path_, name_, {"shape is missing"});
    if (!claim.offsets) fail(path_, name_, {"data_offsets is missing"});

    const Shape& offsets = *claim.offsets;
    if (offsets.size() != 2 || offsets[0] > offsets[1]) {
      fail(path_, name_, {"data_offsets ", offsets, " is not a beginning and an end"});
    }
    Tensor tensor{.dtype = *claim.dtype, .shape = *claim.shape};
    tensor.bytes = size_in_bytes(path_, name_, tensor);
    if (tensor.bytes != offsets[1] - offsets[0]) {
      fail(path_, name_,
           {tensor.dtype, " ", tensor.shape, " takes ", tensor.bytes, " bytes, but data_offsets ",
            offsets, " gives it ", offsets[1] - offsets[0]});
    }
    if (offsets[1] > data_bytes_) {
      fail(path_, name_,
           {"data_offsets ", offsets, " leaves the file, which has ", data_bytes_,
            " bytes of data; it may be truncated"});
    }
    tensor.offset = data_offset_ + offsets[0];
    if (!header_.tensors.emplace(name_, std::move(tensor)).second) {
      fail(path_, name_, {"the header lists it twice"});
    }
  }

  // The format allows no spare byte. One is often the only sign of a copy made in text mode.
  void check_coverage() const {
    std::multimap<Index, const Entry*> by_offset;
    for (const Entry& entry : header_.tensors) {
      if (entry.second.bytes > 0) by_offset.emplace(entry.second.offset, &entry);
    }
    const std::string* previous = nullptr;
    const std::string* after_gap = nullptr;
    Index end = data_offset_;
    for (const auto& [offset, entry] : by_offset) {
      if (offset < end) fail(path_, entry->first, {"its data overlaps that of ", quote(*previous)});
      if (offset > end && after_gap == nullptr) after_gap = &entry->first;
      end = offset + entry->second.bytes;
      previous = &entry->first;
    }
    if (after_gap != nullptr) fail(path_, *after_gap, {"the bytes before it belong to no tensor"});
    const Index spare = data_offset_ + data_bytes_ - end;
    if (spare > 0) fail(path_, {"the file's last ", spare, " bytes belong to no tensor"});
  }

  const std::string& path_;
  Index data_offset_;
  Index data_bytes_;
  Header header_;
  std::string name_;
  std::optional<Claim> claim_;
};

void append_member(const std::string& path, std::string& object, const std::string& key,
                   const std::optional<std::string>& value) {
  const std::optional<std::string> name = json_string(key);
  if (!name || !value) fail(path, {"the name or the value of ", quote(key), " is not UTF-8"});
  object += join({object.empty() ? "" : ",", *name, ":", *value});
}

std::string json_list(const Shape& numbers) {
  std::string text = join({numbers});
  std::erase(text, ' ');
  return text;
}

}  // namespace

void reject_lookalike(const InputFile& file) {
  constexpr std::pair<std::string_view, const char*> kinds[] = {
      {"version https://git-lfs", "a Git LFS pointer, not the file itself; run 'git lfs pull'"},
      {"GGUF", "a GGUF file, not safetensors"},
      {"PK\x03\x04", "a zip archive, such as PyTorch's own format, not safetensors"},
      {"<!DOCTYPE", "a web page; the download may have failed"},
      {"<!doctype", "a web page; the download may have failed"}};
  const std::string start = file.text(0, smaller<Index>(file.size(), 32));
  for (const auto& [signature, kind] : kinds) {
    if (start.starts_with(signature)) fail(file.path(), {"this is ", kind});
  }
}

Header read_header(const InputFile& file) {
  const std::string& path = file.path();
  if (file.size() == 0) fail(path, {"the file is empty"});
  if (file.size() < length_bytes) {
    fail(path, {"the file is truncated: it has ", file.size(), " bytes, too few for a header"});
  }
  std::uint64_t stated = 0;
  file.read(0, length_bytes, &stated);
  if (stated > max_json_bytes) {
    reject_lookalike(file);
    fail(path, {"the header would take ", std::to_string(stated),
                " bytes, over the limit of 100 MB; this may not be a safetensors file"});
  }
  const auto length = static_cast<Index>(stated);
  if (length > file.size() - length_bytes) {
    fail(path, {"the file is truncated: it has ", file.size(),
                " bytes, but its header alone takes ", length_bytes + length});
  }
  HeaderReader reader(file, length_bytes + length);
  read_json(path, "the header", file.text(length_bytes, length), reader);
  return reader.finish();
}

Outline lay_out(const std::string& path, Header& header) {
  std::string members;
  if (header.metadata) {
    std::string pairs;
    for (const auto& [key, value] : *header.metadata) {
      append_member(path, pairs, key, json_string(value));
    }
    append_member(path, members, metadata_key, join({"{", pairs, "}"}));
  }

  // The widest dtypes come first, so that each tensor is aligned although none is padded.
  std::multimap<int, Entry*, std::greater<>> in_order;
  for (Entry& entry : header.tensors) in_order.emplace(bits_of(entry.second.dtype), &entry);
  Index end = 0;
  for (const auto& [bits, entry] : in_order) {
    auto& [name, tensor] = *entry;
    tensor.offset = end;
    tensor.bytes = size_in_bytes(path, name, tensor);
    end += tensor.bytes;
    append_member(path, members, name,
                  join({R"({"dtype":")", tensor.dtype, R"(","shape":)", json_list(tensor.shape),
                        R"(,"data_offsets":)", json_list({tensor.offset, end}), "}"}));
  }

  std::string text = join({"{", members, "}"});
  const Index length = round_up(std::ssize(text), length_bytes);
  if (length > max_json_bytes) fail(path, {"the header would be over the limit of 100 MB"});
  text.resize(length, ' ');
  text.insert(0, reinterpret_cast<const char*>(&length), length_bytes);
  for (auto& [name, tensor] : header.tensors) tensor.offset += std::ssize(text);
  const Index file_bytes = std::ssize(text) + end;
  return {.head = std::move(text), .file_bytes = file_bytes};
}

}  // namespace MXKernels::detail::files
