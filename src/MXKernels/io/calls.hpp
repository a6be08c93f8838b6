// The compiled side of the templates in MXKernels_IO.hpp. All memory here is the host's.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "MXKernels/format/formats.hpp"
#include "MXKernels/io/checkpoint.hpp"
#include "MXKernels/io/tensor.hpp"

namespace MXKernels::detail::files {

using MXKernels::io::Checkpoint;
using Bytes = std::vector<std::byte>;

// A View, apart from where it lies. Strides count elements.
struct ViewRecord {
  const char* dtype;
  Shape extents;
  Shape strides;
};

// A row-major matrix of whole blocks, without padding.
template <class Storage>
struct Planes {
  Format format;
  Index rows;
  Index cols;
  Storage elements;
  Storage scales;
};

using MappedPlanes = Planes<std::span<const std::byte>>;
using OwnedPlanes = Planes<Bytes>;

// Throws std::invalid_argument unless the matrix is whole blocks, as every file's is.
OwnedPlanes allocate_planes(const char* call, Format format, Index rows, Index cols);

// Throws unless the matrix has that format.
MappedPlanes map_matrix(const Checkpoint& checkpoint, const std::string& name, Format format);
// Throws unless the tensor fits a View of that type and rank.
Shape view_extents(const Checkpoint& checkpoint, const std::string& name, const char* dtype,
                   std::size_t rank);
void read_view(const Checkpoint& checkpoint, const std::string& name, const ViewRecord& view,
               void* data);

// Counts from a View's first byte to its last, which span() may overshoot. Throws if it is null.
Index bytes_to_add(const std::string& name, const ViewRecord& view, const void* data);

// What a Writer has been given.
class Draft {
 public:
  void add(const std::string& name, const ViewRecord& view, const void* data);
  void add(const std::string& name, OwnedPlanes matrix);
  void set_metadata(const std::string& key, const std::string& value);
  void save(const std::string& path) const;

 private:
  void check_name(const std::string& name) const;

  Header header_;
  std::map<std::string, Bytes> data_;
  std::set<std::string> matrices_;
};

// These throw std::invalid_argument for any format but mxfp4.
OwnedPlanes split_gguf_blocks(std::span<const std::byte> blocks, Format format, Index rows,
                              Index cols);
Bytes join_gguf_blocks(const OwnedPlanes& matrix);

}  // namespace MXKernels::detail::files
