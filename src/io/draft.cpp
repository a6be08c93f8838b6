#include <cstring>
#include <utility>

#include "MXKernels/io/calls.hpp"
#include "conventions.hpp"
#include "files.hpp"
#include "header.hpp"
#include "json.hpp"
#include "messages.hpp"
#include "names.hpp"
#include "strided.hpp"
#include "transforms.hpp"

namespace MXKernels::detail::files {
namespace {

constexpr const char* add_call = "MXKernels::io::Writer::add";

}  // namespace

Index bytes_to_add(const std::string& name, const ViewRecord& view, const void* data) {
  if (elements_in(view.extents) == 0) return 0;
  if (data == nullptr) refuse(add_call, {"the View for ", quote(name), " has a null data pointer"});
  Index last = 0;
  for (std::size_t d = 0; d < view.extents.size(); ++d)
    last += (view.extents[d] - 1) * view.strides[d];
  return (last + 1) * (bits_of(view.dtype) / 8);
}

void Draft::check_name(const std::string& name) const {
  if (name == metadata_key || !json_string(name)) {
    refuse(add_call, {quote(name), " cannot name a tensor: it is reserved, or not UTF-8"});
  }
  if (data_.contains(name)) refuse(add_call, {"there is a tensor ", quote(name), " already"});
}

void Draft::add(const std::string& name, const ViewRecord& view, const void* data) {
  check_name(name);
  const Index size = bits_of(view.dtype) / 8;
  Bytes bytes(elements_in(view.extents) * size);
  for_each_run(view, [&](Index in_view, Index in_file, Index length) {
    std::memcpy(&bytes[in_file * size], static_cast<const std::byte*>(data) + in_view * size,
                length * size);
  });
  header_.tensors[name] = {.dtype = view.dtype, .shape = view.extents};
  data_[name] = std::move(bytes);
}

void Draft::add(const std::string& name, OwnedPlanes matrix, int hadamard) {
  if (matrix_name(name) != name) {
    refuse(add_call, {quote(name), " ends as the elements of other layouts do; give the name that ",
                      "the matrix would have if it were not quantised"});
  }
  const bool is_rotated = hadamard != 0;
  if (is_rotated && (!is_rotation_size(hadamard) || matrix.cols % hadamard != 0)) {
    refuse(add_call, {"hadamard is ", Index{hadamard}, ", but must be 0, 32, 64 or 128, and ",
                      "divide the ", matrix.cols, " columns of ", quote(name)});
  }
  const bool has_short_block = matrix.cols % block_size != 0;
  const PairNames names = names_of_pair(name, matrix.format, Naming::own);
  check_name(names.elements);
  check_name(names.scales);
  if (has_short_block) check_name(shape_name(name));
  if (is_rotated) check_name(rotation_name(name));

  const Shape shape{matrix.rows, matrix.cols};
  if (has_short_block) add(shape_name(name), {"I64", {2}, {1}}, shape.data());
  if (is_rotated) {
    add(rotation_name(name), {"I8", {hadamard, hadamard}, {hadamard, 1}},
        sylvester_bytes(hadamard).data());
  }
  add_pair(header_, name, matrix.format, shape);
  matrices_[name] = hadamard;
  data_[names.elements] = std::move(matrix.elements);
  data_[names.scales] = std::move(matrix.scales);
}

void Draft::set_metadata(const std::string& key, const std::string& value) {
  if (!json_string(key) || !json_string(value)) {
    refuse("MXKernels::io::Writer::set_metadata", {quote(key), " or its value is not UTF-8"});
  }
  if (!header_.metadata) header_.metadata.emplace();
  (*header_.metadata)[key] = value;
}

void Draft::save(const std::string& path) const {
  for (const auto& [name, bytes] : data_) {
    const std::string matrix = matrix_name(name);
    if (matrix != name && matrices_.contains(matrix)) {
      refuse("MXKernels::io::Writer::save",
             {quote(name), " would be taken for the elements of the matrix ", quote(matrix)});
    }
  }
  for (const auto& [name, hadamard] : matrices_) {
    const std::string module = module_of(name);
    const std::string twin = module == name ? name + ".weight" : module;
    if (hadamard != 0 && data_.contains(twin)) {
      refuse("MXKernels::io::Writer::save",
             {"the rotation of ", quote(name), " would be taken for that of ", quote(twin)});
    }
  }
  Header header = header_;
  const Outline outline = lay_out(path, header);
  OutputFile file(path, outline.file_bytes);
  file.write(0, std::ssize(outline.head), outline.head.data());
  for (const auto& [name, tensor] : header.tensors) {
    file.write(tensor.offset, tensor.bytes, data_.at(name).data());
  }
  file.commit();
}

}  // namespace MXKernels::detail::files
