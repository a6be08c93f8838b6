// The compiled side of the templates in MXKernels_IO.hpp. All memory here is the host's.
#pragma once

#include <cstddef>
#include <map>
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

// A row-major matrix, without padding between its rows.
struct OwnedPlanes {
  Format format;
  Index rows;
  Index cols;
  Bytes elements;
  Bytes scales;
};

OwnedPlanes allocate_planes(const char* call, Format format, Index rows, Index cols);

// What a caller asks to load.
struct Request {
  std::string name;
  int hadamard = 0;         // the rotation that the caller will apply to the layer's input
  bool is_experts = false;  // then a * in the name stands for each expert's number
};

struct MatrixExtents {
  Index rows;
  Index cols;
};

// These two throw unless the matrix has that format, and needs the request's rotation and no more.
MatrixExtents matrix_extents(const Checkpoint& checkpoint, const Request& request, Format format);
void read_matrix(const Checkpoint& checkpoint, const Request& request, Format format,
                 void* elements, void* scales);
// Throws unless the tensor fits a View of that type and rank, and likewise for its rotation.
Shape view_extents(const Checkpoint& checkpoint, const Request& request, const char* dtype,
                   std::size_t rank);
// The View has those extents.
void read_view(const Checkpoint& checkpoint, const Request& request, const ViewRecord& view,
               void* data);

// Counts from a View's first byte to its last, which span() may overshoot. Throws if it is null.
Index bytes_to_add(const std::string& name, const ViewRecord& view, const void* data);

// What a Writer has been given.
class Draft {
 public:
  void add(const std::string& name, const ViewRecord& view, const void* data);
  void add(const std::string& name, OwnedPlanes matrix, int hadamard = 0);
  void set_metadata(const std::string& key, const std::string& value);
  void save(const std::string& path) const;

 private:
  void check_name(const std::string& name) const;

  Header header_;
  std::map<std::string, Bytes> data_;
  std::map<std::string, int> matrices_;  // each with the size of its rotation
};

// These throw std::invalid_argument for any format but mxfp4, or a short last block.
OwnedPlanes split_gguf_blocks(std::span<const std::byte> blocks, Format format, Index rows,
                              Index cols);
Bytes join_gguf_blocks(const OwnedPlanes& matrix);

}  // namespace MXKernels::detail::files
