// Operands in host memory, in every type, layout and alignment that a caller can bring.
#pragma once

#include <cstdint>
#include <ostream>

#include "buffer.hpp"
#include "model.hpp"

namespace MXKernels::test {

enum class Order : std::uint8_t { right, left, strided };

struct DenseForm {
  ScalarType type = ScalarType::bf16;
  Order order = Order::right;
  Index padding = 0;       // elements between one row, or column, and the next
  Index misalignment = 0;  // in elements
};

struct PackedForm {
  Packing elements = Packing::row_major;
  Packing scales = Packing::row_major;
  Index padding = 0;       // bytes between the rows of a row-major View
  Index misalignment = 0;  // in bytes
};

struct OffsetsForm {
  bool is_wide = false;
  Index stride = 1;
};

constexpr PackedForm packed_as(Packing packing) { return {.elements = packing, .scales = packing}; }

std::ostream& operator<<(std::ostream& out, const DenseForm& form);
std::ostream& operator<<(std::ostream& out, const PackedForm& form);

// Starts as NaN.
class HostDense {
 public:
  HostDense(Index rows, Index cols, const DenseForm& form);
  HostDense(const Table& table, const DenseForm& form);

  DenseInput input() const { return as_input(record_); }
  DenseOutput output() const { return record_; }
  Table table() const;
  const Buffer& buffer() const { return buffer_; }

 private:
  DenseOutput record_;
  Buffer buffer_;
};

// Starts as 0xFF, which its padding keeps. A layout that the format lacks becomes row-major.
class HostPacked {
 public:
  HostPacked(Index rows, Index cols, const PackedForm& form, Format format = Format::mxfp4);
  HostPacked(const BlockTable& table, const PackedForm& form);

  PackedInput input() const { return as_input(record_); }
  PackedOutput output() const { return record_; }
  BlockTable table() const;
  bool only_the_operand_was_written() const;

 private:
  PackedOutput record_;
  Buffer elements_;
  Buffer scales_;
};

// None make a plain product.
class HostOffsets {
 public:
  HostOffsets(const std::vector<Index>& offsets, const OffsetsForm& form);

  Groups groups() const { return record_; }

 private:
  Groups record_;
  Buffer buffer_;
};

}  // namespace MXKernels::test
