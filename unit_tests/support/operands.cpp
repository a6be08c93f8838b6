#include "operands.hpp"

#include <cstring>

#include "MXKernels/format/packed_blocks.hpp"

namespace MXKernels::test {
namespace {

Buffer allocate(Plane<std::uint8_t>& plane, Packing packing, Extents extents,
                const PackedForm& form) {
  plane.packing = packing;
  plane.pitch = extents.bytes_per_row + (packing == Packing::row_major ? form.padding : 0);
  // Only the library allocates a native layout, so that one is always aligned.
  const bool wrappable = packing == Packing::row_major || packing == Packing::aiter;
  Buffer buffer(footprint(plane, extents), wrappable ? form.misalignment : 0);
  plane.data = buffer.data();
  return buffer;
}

const char* name_of(Packing packing) {
  if (packing == Packing::row_major) return "row_major";
  return packing == Packing::aiter ? "aiter" : "native";
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const DenseForm& form) {
  constexpr const char* types[] = {"bfloat16", "float", "double", "float16"};
  constexpr const char* orders[] = {"LayoutRight", "LayoutLeft", "LayoutStride"};
  return out << types[static_cast<int>(form.type)] << ' ' << orders[static_cast<int>(form.order)]
             << " padded " << form.padding << " misaligned " << form.misalignment;
}

std::ostream& operator<<(std::ostream& out, const PackedForm& form) {
  return out << name_of(form.elements) << '/' << name_of(form.scales) << " padded " << form.padding
             << " misaligned " << form.misalignment;
}

HostDense::HostDense(Index rows, Index cols, const DenseForm& form)
    : record_{.type = form.type, .rows = rows, .cols = cols} {
  if (form.order == Order::left) {
    record_.row_stride = 1;
    record_.col_stride = rows + form.padding;
  } else {
    record_.col_stride = form.order == Order::strided ? 3 : 1;
    record_.row_stride = cols * record_.col_stride + form.padding;
  }
  buffer_ = Buffer(footprint(record_), form.misalignment * size_of(form.type));
  record_.data = buffer_.data();
}

HostDense::HostDense(const Table& table, const DenseForm& form)
    : HostDense(table.rows, table.cols, form) {
  for (Index row = 0; row < table.rows; ++row) {
    for (Index col = 0; col < table.cols; ++col) store_value(record_, row, col, table(row, col));
  }
}

Table HostDense::table() const {
  return {record_.rows, record_.cols,
          [&](Index row, Index col) { return load_value<double>(record_, row, col); }};
}

HostPacked::HostPacked(Index rows, Index cols, const PackedForm& form, Format format)
    : record_{.elements = {}, .scales = {}, .rows = rows, .cols = cols, .format = format} {
  const Packing elements =
      can_hold_elements(form.elements, format) ? form.elements : Packing::row_major;
  const Packing scales = can_hold_scales(form.scales, format) ? form.scales : Packing::row_major;
  elements_ =
      allocate(record_.elements, elements, element_extents(elements, rows, cols, format), form);
  scales_ = allocate(record_.scales, scales, scale_extents(scales, rows, cols), form);
}

HostPacked::HostPacked(const BlockTable& table, const PackedForm& form)
    : HostPacked(table.rows, table.cols, form, table.format) {
  for (Index row = 0; row < table.rows; ++row) {
    for (Index block = 0; block < blocks_in(table.cols); ++block) {
      store_unpacked(record_, row, block, table(row, block));
    }
  }
}

BlockTable HostPacked::table() const {
  BlockTable table(record_.rows, record_.cols, record_.format);
  for (Index row = 0; row < table.rows; ++row) {
    for (Index block = 0; block < blocks_in(table.cols); ++block) {
      table(row, block) = load_unpacked(input(), row, block);
    }
  }
  return table;
}

bool HostPacked::only_the_operand_was_written() const {
  return elements_.only_the_operand_was_written() && scales_.only_the_operand_was_written();
}

HostOffsets::HostOffsets(const std::vector<Index>& offsets, const OffsetsForm& form) {
  if (offsets.empty()) return;
  record_ = {.stride = form.stride, .count = std::ssize(offsets) - 1, .is_wide = form.is_wide};
  const Index size = form.is_wide ? 8 : 4;
  buffer_ = Buffer(footprint(record_), size);
  record_.offsets = buffer_.data();
  for (Index i = 0; i <= record_.count; ++i) {
    std::memcpy(buffer_.data() + i * form.stride * size, &offsets[i], size);  // little-endian
  }
}

}  // namespace MXKernels::test
