#include "matrix.hpp"

#include "bindings.hpp"
#include "core/errors.hpp"
#include "gil.hpp"
#include "names.hpp"
#include "runtime.hpp"

namespace MXKernels::detail::python {
namespace {

constexpr const char* matrix_call = "MXKernels::Matrix";

// Plain bytes may hold anything, but a type of floats says what it holds.
void check_codes(const char* name, const Dtype& dtype, std::string_view own_type, Format format) {
  if (dtype.is(Code::UInt) || dtype.is(Code::Int) || dtype.name == own_type) return;
  reject(matrix_call, name, " holds ", dtype.name, ", which the ", name, " of ", formats.of(format),
         " are not");
}

std::string_view element_type(Format format) {
  if (format == Format::mxfp4) return "float4_e2m1fn_x2";
  if (format == Format::mxfp8) return "float8_e4m3fn";
  return format == Format::mxfp8_e5m2 ? "float8_e5m2" : "";
}

Matrix wrap(nb::handle elements, nb::handle scales, std::string_view format_name,
            std::optional<Index> rows, std::optional<Index> cols, const LayoutNames& layout) {
  const Format format = formats.parse(matrix_call, "format", format_name);
  Matrix::Bytes codes("elements", elements);
  Matrix::Bytes exponents("scales", scales);
  check_codes("elements", codes.array.dtype(), element_type(format), format);
  check_codes("scales", exponents.array.dtype(), "float8_e8m0fnu", format);
  const MatrixShape shape =
      shape_to_wrap(format, rows.value_or(codes.view.rows),
                    cols.value_or(codes.view.bytes_per_row * 8 / element_format(format).bits),
                    parse_layout(matrix_call, layout), codes.view, exponents.view);
  return {shape, std::move(codes), std::move(exponents)};
}

Matrix moved(const Matrix& matrix, const nb::callable& move) {
  const auto moved_bytes = [&](const char* name, const Matrix::Bytes& from, Packing packing) {
    Matrix::Bytes to(name, move(from.object));
    if (to.view.rows != from.view.rows || to.view.bytes_per_row != from.view.bytes_per_row ||
        (packing != Packing::row_major && to.view.pitch != from.view.pitch)) {
      reject("Matrix.moved", "the function changed the shape or the strides of the ", name);
    }
    return to;
  };
  const MatrixShape& shape = matrix.shape();
  return {shape, moved_bytes("elements", matrix.elements(), shape.element_packing),
          moved_bytes("scales", matrix.scales(), shape.scale_packing)};
}

Interval interval_of(const nb::slice& range, Index size) {
  const auto [begin, end, step, count] = range.compute(size);
  if (step != 1) reject("MXKernels::slice", "the step must be 1, but is ", step);
  return {.begin = begin, .end = larger<Index>(begin, end)};
}

Matrix slice(const Matrix& matrix, const std::pair<nb::slice, nb::slice>& ranges) {
  const MatrixShape& whole = matrix.shape();
  const Slice part = slice_of(whole, interval_of(ranges.first, whole.rows),
                              interval_of(ranges.second, whole.cols));
  const auto cut = [](const char* name, const Matrix::Bytes& bytes, const Subrange& range) {
    const nb::tuple index = nb::make_tuple(nb::slice(range.rows.begin, range.rows.end),
                                           nb::slice(range.bytes.begin, range.bytes.end));
    return Matrix::Bytes(name, nb::object(bytes.object[index]));
  };
  return {part.shape, cut("elements", matrix.elements(), part.elements),
          cut("scales", matrix.scales(), part.scales)};
}

LayoutNames layout_of(const Matrix& matrix) {
  const Layout layout = matrix.shape().layout;
  return {element_layouts.of(layout.elements), scale_layouts.of(layout.scales)};
}

nb::str describe(const Matrix& matrix) {
  const MatrixShape& shape = matrix.shape();
  return nb::str("Matrix({} x {}, format={!r}, layout={}, device={!r})")
      .format(shape.rows, shape.cols, formats.of(shape.format), layout_of(matrix),
              device_name(matrix.elements().array.gpu()));
}

}  // namespace

Layout parse_layout(const char* call, const LayoutNames& names) {
  return {.elements = element_layouts.parse(call, "layout", names.first),
          .scales = scale_layouts.parse(call, "layout", names.second)};
}

Matrix::Bytes::Bytes(const char* name, nb::handle from)
    : object(nb::borrow(from)), array(matrix_call, name, from, Array::Access::write_if_possible) {
  if (array.rank() != 2) reject(matrix_call, name, " must have rank 2, but has ", array.rank());
  if (array.dtype().bytes() != 1) {
    reject(matrix_call, name, " must hold bytes, but holds ", array.dtype().name);
  }
  const Index rows = array.extent(0);
  const Index width = array.extent(1);
  view = {.rows = rows,
          .bytes_per_row = width,
          .pitch = rows > 1 && width > 0 ? array.stride(0) : width,
          .has_data = array.data() != nullptr};
  if (rows > 0 && ((width > 1 && array.stride(1) != 1) || view.pitch < width)) {
    reject(matrix_call, name,
           " must have contiguous rows that do not overlap, but its strides are ", array.stride(0),
           " and ", array.stride(1), "; make it contiguous");
  }
}

Matrix::Matrix(const MatrixShape& shape, Bytes elements, Bytes scales)
    : shape_(shape), elements_(std::move(elements)), scales_(std::move(scales)) {
  if (elements_.array.gpu() != scales_.array.gpu()) {
    reject(matrix_call, "scales is on ", device_name(scales_.array.gpu()), ", but elements is on ",
           device_name(elements_.array.gpu()));
  }
}

Matrix Matrix::allocate(nb::handle like, const Place& place, Format format, Index rows, Index cols,
                        Layout layout) {
  const Packing native = without_gil([&] { return native_packing_at(place); });
  const MatrixShape shape = shape_to_allocate(format, rows, cols, layout, native);
  const auto zeros = [&](const char* name, Extents extents) {
    Bytes bytes(name, empty_like(like, extents.rows, extents.bytes_per_row, nb::str("uint8")));
    const ZeroProblem zero{.to = static_cast<std::uint8_t*>(bytes.array.data()),
                           .bytes = extents.rows * extents.bytes_per_row};
    without_gil([&] { run(place, zero); });
    return bytes;
  };
  return {shape, zeros("elements", allocated_elements(shape)),
          zeros("scales", allocated_scales(shape))};
}

PackedOutput Matrix::record() const {
  const auto plane = [](const Bytes& bytes, Packing packing) {
    return Plane<std::uint8_t>{.data = static_cast<std::uint8_t*>(bytes.array.data()),
                               .pitch = bytes.view.pitch,
                               .packing = packing};
  };
  return {.elements = plane(elements_, shape_.element_packing),
          .scales = plane(scales_, shape_.scale_packing),
          .rows = shape_.rows,
          .cols = shape_.cols,
          .format = shape_.format};
}

void bind_matrix(nb::module_& module) {
  using Self = const Matrix&;
  nb::class_<Matrix>(module, "Matrix",
                     "A quantised matrix, from quantize, pack, wrap or a checkpoint.")
      .def_prop_ro(
          "shape", [](Self self) { return std::pair(self.shape().rows, self.shape().cols); },
          "The rows and the columns, in elements.")
      .def_prop_ro(
          "format", [](Self self) { return formats.of(self.shape().format); },
          "The name of the format.")
      .def_prop_ro("layout", layout_of, "The layouts of the elements and of the scales.")
      .def_prop_ro(
          "elements", [](Self self) { return self.elements().object; },
          "The array of bytes that holds the codes.")
      .def_prop_ro(
          "scales", [](Self self) { return self.scales().object; },
          "The array of bytes that holds the scales.")
      .def("moved", moved, nb::arg("move"),
           "The same matrix in another library or on another device. `move` takes an array of "
           "bytes there, as torch.from_numpy or torch.Tensor.cuda does.")
      .def("__getitem__", slice, "Part of the matrix, on the same memory.")
      .def("__getitem__",
           [](Self self, const nb::slice& rows) {
             return slice(self, {rows, nb::slice(nb::none(), nb::none(), nb::none())});
           })
      .def("__repr__", describe);

  nb::class_<Transposed>(module, "Transposed", "A Matrix that multiplies from its other side.")
      .def(nb::init<nb::object>());

  define(module, "wrap", wrap);
}

}  // namespace MXKernels::detail::python
