#include "conventions.hpp"

#include "MXKernels/format/block.hpp"

namespace MXKernels::detail::files {
namespace {

const Convention& convention_for(Format format, Naming naming) {
  if (naming == Naming::gpt_oss) return blocks_names;
  const bool is_packed = element_format(format).bits < 8;
  return naming == Naming::compressed_tensors && is_packed ? packed_names : quark_names;
}

}  // namespace

std::string with_ending(const std::string& name, std::string_view from, std::string_view to) {
  return name.substr(0, name.size() - from.size()).append(to);
}

std::string matrix_name(const std::string& elements) {
  const Convention* convention = conventions;
  while (!elements.ends_with(convention->elements)) ++convention;  // Quark's ends every name
  return with_ending(elements, convention->elements, convention->matrix);
}

std::string shape_name(const std::string& matrix) { return matrix + "_unpadded_shape"; }

PairNames names_of_pair(const std::string& name, Format format, Naming naming) {
  const Convention& convention = convention_for(format, naming);
  return {with_ending(name, "", convention.elements), with_ending(name, "", convention.scales)};
}

PairNames add_pair(Header& header, const std::string& name, Format format, Shape shape,
                   Naming naming) {
  // PyTorch has no dtype of 6 bits.
  const bool is_bytes = naming != Naming::own && element_format(format).bits == 6;
  const char* const dtype = is_bytes ? "U8" : own_dtype(format);
  const Index per_block = 8 * bytes_per_block(format) / bits_of(dtype);
  PairNames names = names_of_pair(name, format, naming);
  shape.back() = blocks_in(shape.back());
  header.tensors[names.scales] = {.dtype = "U8", .shape = shape};
  if (convention_for(format, naming).blocks_have_extent) {
    shape.push_back(per_block);
  } else {
    shape.back() *= per_block;
  }
  header.tensors[names.elements] = {.dtype = dtype, .shape = shape};
  return names;
}

std::map<std::string, Format> formats_by_name() {
  std::map<std::string, Format> formats;
  for (const Format format : {Format::mxfp4, Format::mxfp6, Format::mxfp6_e3m2, Format::mxfp8,
                              Format::mxfp8_e5m2, Format::mxint8}) {
    formats[element_format(format).name] = format;
  }
  return formats;
}

std::string title_of(Format format) {
  std::string title = element_format(format).name;
  for (char& c : title) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return title;
}

const char* own_dtype(Format format) {
  switch (format) {
    case Format::mxfp4:
      return "U8";
    case Format::mxfp6:
      return "F6_E2M3";
    case Format::mxfp6_e3m2:
      return "F6_E3M2";
    case Format::mxfp8:
      return "F8_E4M3";
    case Format::mxfp8_e5m2:
      return "F8_E5M2";
    case Format::mxint8:
      return "I8";
  }
  __builtin_unreachable();
}

}  // namespace MXKernels::detail::files
