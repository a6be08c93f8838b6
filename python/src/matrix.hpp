// Python's Matrix: two arrays of bytes that belong to the caller's library, and their description.
#pragma once

#include <string_view>
#include <utility>

#include "MXKernels/records/matrix_shape.hpp"
#include "array.hpp"

namespace MXKernels::detail::python {

// Of the elements, then of the scales.
using LayoutNames = std::pair<std::string_view, std::string_view>;

Layout parse_layout(const char* call, const LayoutNames& names);

class Matrix {
 public:
  // Elements or scales.
  struct Bytes {
    Bytes(const char* name, nb::handle from);

    nb::object object;
    Array array;
    ViewShape view;
  };

  // The arrays have been checked to hold such a matrix.
  Matrix(const MatrixShape& shape, Bytes elements, Bytes scales);

  // Zeros, in the library and on the device of the array `like`.
  static Matrix allocate(nb::handle like, const Place& place, Format format, Index rows, Index cols,
                         Layout layout);

  const MatrixShape& shape() const { return shape_; }
  const Bytes& elements() const { return elements_; }
  const Bytes& scales() const { return scales_; }
  PackedOutput record() const;

 private:
  MatrixShape shape_;
  Bytes elements_;
  Bytes scales_;
};

struct Transposed {
  nb::object matrix;
};

}  // namespace MXKernels::detail::python
