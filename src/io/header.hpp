// A safetensors file is 8 bytes that give the header's length, the header in JSON, and the data.
#pragma once

#include <string>

#include "MXKernels/io/tensor.hpp"
#include "files.hpp"

namespace MXKernels::detail::files {

inline constexpr const char* metadata_key = "__metadata__";

// Throws unless the tensors agree with their shapes, and cover the data once and wholly.
Header read_header(const InputFile& file);

// Throws if the file starts as another kind does that people take for a checkpoint.
void reject_lookalike(const InputFile& file);

struct Outline {
  std::string head;  // all that comes before the data
  Index file_bytes;
};

// Sets each tensor's offset and size. The same tensors always give the same bytes.
Outline lay_out(const std::string& path, Header& header);

}  // namespace MXKernels::detail::files
