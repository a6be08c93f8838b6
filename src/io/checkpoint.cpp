#include "MXKernels/io/checkpoint.hpp"

#include <cstring>

#include "MXKernels/format/dense.hpp"
#include "MXKernels/io/calls.hpp"
#include "catalog.hpp"
#include "messages.hpp"
#include "pairs.hpp"
#include "real_dtypes.hpp"
#include "strided.hpp"

namespace MXKernels::detail::files {

struct OpenCheckpoint {
  explicit OpenCheckpoint(const std::string& path)
      : catalog(path), metadata(catalog.metadata().value_or(Metadata{})) {
    for (const auto& [name, tensor] : catalog.tensors()) {
      tensors[name] = {.dtype = tensor.dtype, .shape = tensor.shape};
    }
    for (const Pair& pair : find_pairs(catalog)) {
      if (pair.verdict != Pair::Verdict::matrix) continue;
      matrices[pair.name] = {.format = element_format(pair.format).name,
                             .groups = pair.groups,
                             .rows = pair.rows,
                             .cols = pair.cols};
    }
  }

  static const Catalog& catalog_of(const Checkpoint& checkpoint) {
    return checkpoint.open_->catalog;
  }

  Catalog catalog;
  Metadata metadata;
  std::map<std::string, MXKernels::io::TensorInfo> tensors;
  std::map<std::string, MXKernels::io::MatrixInfo> matrices;
};

namespace {

// Widening is exact, so a value is rounded once at most. A file's values may have any alignment.
template <class From, class To>
void convert_run(const std::byte* from, std::byte* to, Index length) {
  for (Index i = 0; i < length; ++i) {
    From value;
    std::memcpy(&value, from + i * sizeof value, sizeof value);
    const To rounded = round_to<To>(static_cast<RealFor<From>>(value));
    std::memcpy(to + i * sizeof rounded, &rounded, sizeof rounded);
  }
}

auto converter(ScalarType from, ScalarType to) {
  return with_scalar_type(from, [to]<class From>(Tag<From>) {
    return with_scalar_type(to, []<class To>(Tag<To>) { return &convert_run<From, To>; });
  });
}

}  // namespace

MappedPlanes map_matrix(const Checkpoint& checkpoint, const std::string& name, Format format) {
  const Pair pair = find_matrix(OpenCheckpoint::catalog_of(checkpoint), name, format);
  return {.format = format,
          .rows = pair.rows,
          .cols = pair.cols,
          .elements = checkpoint.bytes(pair.elements),
          .scales = checkpoint.bytes(pair.scales)};
}

Shape view_extents(const Checkpoint& checkpoint, const std::string& name, const char* dtype,
                   std::size_t rank) {
  const Catalog& catalog = OpenCheckpoint::catalog_of(checkpoint);
  if (is_real(dtype) && checkpoint.matrices().contains(name) &&
      (catalog.find(name) == nullptr || !is_real(catalog.at(name).dtype))) {
    fail(catalog.path(), name, {"it is quantised; load it as a Matrix, then call dequantize"});
  }
  const Tensor& tensor = catalog.at(name);
  const std::string& path = catalog.file_of(tensor).path();
  if (tensor.dtype != dtype && !(is_real(tensor.dtype) && is_real(dtype))) {
    fail(path, name, {"it is ", tensor.dtype, ", which a View of ", dtype, " cannot take"});
  }
  const Shape& shape = tensor.shape;
  if (rank > shape.size() || (rank == 0 && elements_in(shape) != 1)) {
    fail(path, name,
         {"its shape ", shape, " does not fit a View of rank ", static_cast<Index>(rank)});
  }
  Shape extents(shape.end() - static_cast<Index>(rank), shape.end());
  if (rank > 0) extents[0] = product(shape, shape.size() - rank + 1);
  return extents;
}

void read_view(const Checkpoint& checkpoint, const std::string& name, const ViewRecord& view,
               void* data) {
  const std::byte* const from = checkpoint.bytes(name).data();
  auto* const to = static_cast<std::byte*>(data);
  const std::string& stored = checkpoint.tensors().at(name).dtype;
  const Index from_size = bits_of(stored) / 8;
  const Index to_size = bits_of(view.dtype) / 8;
  if (stored == view.dtype) {
    for_each_run(view, [&](Index in_view, Index in_file, Index length) {
      std::memcpy(to + in_view * to_size, from + in_file * from_size, length * to_size);
    });
    return;
  }
  const auto convert = converter(scalar_type_of(stored), scalar_type_of(view.dtype));
  for_each_run(view, [&](Index in_view, Index in_file, Index length) {
    convert(from + in_file * from_size, to + in_view * to_size, length);
  });
}

}  // namespace MXKernels::detail::files

namespace MXKernels::io {

Checkpoint::Checkpoint(const std::string& path)
    : open_(std::make_shared<const detail::files::OpenCheckpoint>(path)) {}

const std::map<std::string, TensorInfo>& Checkpoint::tensors() const& { return open_->tensors; }
const std::map<std::string, MatrixInfo>& Checkpoint::matrices() const& { return open_->matrices; }
const std::map<std::string, std::string>& Checkpoint::metadata() const& { return open_->metadata; }

std::span<const std::byte> Checkpoint::bytes(const std::string& name) const& {
  const detail::files::Tensor& tensor = open_->catalog.at(name);
  return open_->catalog.file_of(tensor).mapped(tensor.offset, tensor.bytes);
}

}  // namespace MXKernels::io
