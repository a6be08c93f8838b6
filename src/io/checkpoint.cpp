#include "MXKernels/io/checkpoint.hpp"

#include <cstring>

#include "MXKernels/format/block.hpp"
#include "MXKernels/format/dense.hpp"
#include "MXKernels/io/calls.hpp"
#include "blocks.hpp"
#include "catalog.hpp"
#include "experts.hpp"
#include "messages.hpp"
#include "real_dtypes.hpp"
#include "strided.hpp"
#include "transforms.hpp"

namespace MXKernels::detail::files {

struct OpenCheckpoint {
  explicit OpenCheckpoint(const std::string& path)
      : catalog(path), transforms(catalog), metadata(catalog.metadata().value_or(Metadata{})) {
    for (const auto& [name, tensor] : catalog.tensors()) {
      const Transform transform = transforms.of_dense(name, tensor);
      if (!transform.refusal.empty()) refusals[name] = transform.refusal;
      tensors[name] = {
          .dtype = tensor.dtype, .shape = tensor.shape, .input = {.hadamard = transform.hadamard}};
    }
    for (const Pair& pair : find_pairs(catalog)) add(pair);
  }

  void add(const Pair& pair) {
    const bool is_matrix = pair.verdict == Pair::Verdict::matrix;
    const Transform transform =
        is_matrix ? transforms.of(pair.name, pair.cols, true) : Transform{.refusal = pair.cause};
    if (!transform.refusal.empty()) {
      refusals[pair.name] = transform.refusal;
      return;
    }
    matrices[pair.name] = {.format = element_format(pair.format).name,
                           .groups = pair.groups,
                           .rows = pair.rows,
                           .cols = pair.cols,
                           .input = {.hadamard = transform.hadamard}};
  }

  static const OpenCheckpoint& of(const Checkpoint& checkpoint) { return *checkpoint.open_; }

  Catalog catalog;
  Transforms transforms;
  Metadata metadata;
  std::map<std::string, MXKernels::io::TensorInfo> tensors;
  std::map<std::string, MXKernels::io::MatrixInfo> matrices;
  std::map<std::string, std::string> refusals;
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

std::vector<std::string> names_in(const Catalog& catalog, const Request& request) {
  return request.is_experts ? names_of_experts(catalog, request.name) : std::vector{request.name};
}

// The caller must show that it knows of a rotation, or its layer would be wrong without a word.
void check_transform(const Catalog& catalog, const std::string& name, const Transform& transform,
                     const Request& request) {
  if (!transform.refusal.empty()) fail(catalog.path(), name, {transform.refusal});
  if (transform.hadamard == request.hadamard) return;
  if (transform.hadamard == 0) fail(catalog.path(), name, {"the file gives it no rotation"});
  fail(catalog.path(), name,
       {"its input must be rotated with {.hadamard = ", Index{transform.hadamard},
        "}; pass the `input` that the Checkpoint lists for it to load, and to quantized"});
}

std::vector<Pair> pairs_for(const OpenCheckpoint& open, const Request& request, Format format) {
  std::vector<Pair> pairs;
  for (const std::string& name : names_in(open.catalog, request)) {
    const Pair& pair = pairs.emplace_back(find_matrix(open.catalog, name, format));
    check_transform(open.catalog, name, open.transforms.of(pair.name, pair.cols, true), request);
    if (pair.rows != pairs[0].rows || pair.cols != pairs[0].cols) {
      fail(open.catalog.path(), name,
           {"it is ", pair.rows, " x ", pair.cols, ", but the first expert is ", pairs[0].rows,
            " x ", pairs[0].cols});
    }
  }
  return pairs;
}

const Tensor& tensor_for_view(const OpenCheckpoint& open, const std::string& name,
                              const char* dtype) {
  const Catalog& catalog = open.catalog;
  if (is_real(dtype) && (catalog.find(name) == nullptr || !is_real(catalog.at(name).dtype))) {
    if (open.matrices.contains(name)) {
      fail(catalog.path(), name, {"it is quantised; load it as a Matrix, then call dequantize"});
    }
    if (open.refusals.contains(name)) fail(catalog.path(), name, {open.refusals.at(name)});
  }
  const Tensor& tensor = catalog.at(name);
  if (tensor.dtype != dtype && !(is_real(tensor.dtype) && is_real(dtype))) {
    fail(catalog.file_of(tensor).path(), name,
         {"it is ", tensor.dtype, ", which a View of ", dtype, " cannot take"});
  }
  return tensor;
}

// The tensors' bytes, one after the other.
void read_tensors(const Catalog& catalog, const std::vector<std::string>& names, std::byte* to) {
  for (const std::string& name : names) {
    const Tensor& tensor = catalog.at(name);
    catalog.file_of(tensor).read(tensor.offset, tensor.bytes, to);
    catalog.file_of(tensor).check_unchanged();
    to += tensor.bytes;
  }
}

}  // namespace

MatrixExtents matrix_extents(const Checkpoint& checkpoint, const Request& request, Format format) {
  const std::vector<Pair> pairs = pairs_for(OpenCheckpoint::of(checkpoint), request, format);
  return {.rows = std::ssize(pairs) * pairs[0].rows, .cols = pairs[0].cols};
}

void read_matrix(const Checkpoint& checkpoint, const Request& request, Format format,
                 void* elements, void* scales) {
  const OpenCheckpoint& open = OpenCheckpoint::of(checkpoint);
  Index done = 0;
  for (const Pair& pair : pairs_for(open, request, format)) {
    const Index blocks = blocks_in(pair.cols);
    read_blocks(open.catalog, pair, {0, pair.rows, 0, blocks},
                static_cast<std::uint8_t*>(elements) + done * bytes_per_block(format),
                static_cast<std::uint8_t*>(scales) + done);
    done += pair.rows * blocks;
    for (const std::string& name :
         {pair.elements, pair.scales.empty() ? pair.elements : pair.scales}) {
      open.catalog.file_of(open.catalog.at(name)).check_unchanged();
    }
  }
}

Shape view_extents(const Checkpoint& checkpoint, const Request& request, const char* dtype,
                   std::size_t rank) {
  const OpenCheckpoint& open = OpenCheckpoint::of(checkpoint);
  const std::vector<std::string> names = names_in(open.catalog, request);
  const Tensor& first = tensor_for_view(open, names[0], dtype);
  for (const std::string& name : names) {
    const Tensor& tensor = tensor_for_view(open, name, dtype);
    check_transform(open.catalog, name, open.transforms.of_dense(name, tensor), request);
    if (tensor.dtype != first.dtype || tensor.shape != first.shape) {
      fail(open.catalog.path(), name,
           {"it is ", tensor.dtype, " ", tensor.shape, ", but the first expert is ", first.dtype,
            " ", first.shape});
    }
  }
  Shape shape = first.shape;
  if (request.is_experts) shape.insert(shape.begin(), std::ssize(names));
  if (rank > shape.size() || (rank == 0 && elements_in(shape) != 1)) {
    fail(open.catalog.file_of(first).path(), request.name,
         {"its shape ", shape, " does not fit a View of rank ", static_cast<Index>(rank)});
  }
  Shape extents(shape.end() - static_cast<Index>(rank), shape.end());
  if (rank > 0) extents[0] = product(shape, shape.size() - rank + 1);
  return extents;
}

void read_view(const Checkpoint& checkpoint, const Request& request, const ViewRecord& view,
               void* data) {
  const Catalog& catalog = OpenCheckpoint::of(checkpoint).catalog;
  const std::vector<std::string> names = names_in(catalog, request);
  const Tensor& first = catalog.at(names[0]);
  auto* const to = static_cast<std::byte*>(data);
  const bool is_as_stored = first.dtype == view.dtype;
  if (is_as_stored && is_row_major(view)) return read_tensors(catalog, names, to);

  Bytes from(first.bytes * names.size());
  read_tensors(catalog, names, from.data());
  const Index from_size = bits_of(first.dtype) / 8;
  const Index to_size = bits_of(view.dtype) / 8;
  const auto convert =
      is_as_stored ? nullptr : converter(scalar_type_of(first.dtype), scalar_type_of(view.dtype));
  for_each_run(view, [&](Index in_view, Index in_file, Index length) {
    if (is_as_stored) {
      std::memcpy(to + in_view * to_size, &from[in_file * from_size], length * to_size);
    } else {
      convert(&from[in_file * from_size], to + in_view * to_size, length);
    }
  });
}

}  // namespace MXKernels::detail::files

namespace MXKernels::io {

Checkpoint::Checkpoint(const std::string& path)
    : open_(std::make_shared<const detail::files::OpenCheckpoint>(path)) {}

const std::map<std::string, TensorInfo>& Checkpoint::tensors() const& { return open_->tensors; }
const std::map<std::string, MatrixInfo>& Checkpoint::matrices() const& { return open_->matrices; }
const std::map<std::string, std::string>& Checkpoint::metadata() const& { return open_->metadata; }
const std::map<std::string, std::string>& Checkpoint::refusals() const& { return open_->refusals; }

std::span<const std::byte> Checkpoint::bytes(const std::string& name) const& {
  const detail::files::Tensor& tensor = open_->catalog.at(name);
  return open_->catalog.file_of(tensor).mapped(tensor.offset, tensor.bytes);
}

}  // namespace MXKernels::io
