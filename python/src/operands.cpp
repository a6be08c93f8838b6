#include "operands.hpp"

#include "core/errors.hpp"

namespace MXKernels::detail::python {
namespace {

// The stride along an extent of 1, or in an empty array, means nothing.
Index stride_or(const Array& array, std::size_t axis, Index otherwise) {
  const bool is_empty = array.extent(0) == 0 || array.extent(array.rank() - 1) == 0;
  return array.extent(axis) > 1 && !is_empty ? array.stride(axis) : otherwise;
}

}  // namespace

DenseInput Operands::dense(const char* name, nb::handle object) {
  return as_input(record_of(name, hold(name, object, 2, Array::Access::read)));
}

std::optional<DenseInput> Operands::optional_vector(const char* name, nb::handle object) {
  if (object.is_none()) return std::nullopt;
  const Array& array = hold(name, object, 1, Array::Access::read);
  return DenseInput{.data = array.data(),
                    .type = scalar_type(name, array),
                    .rows = 1,
                    .cols = array.extent(0),
                    .row_stride = 0,
                    .col_stride = stride_or(array, 0, 1)};
}

Groups Operands::offsets(nb::handle object) {
  const Array& array = hold("offsets", object, 1, Array::Access::read);
  return {.offsets = array.data(),
          .stride = stride_or(array, 0, 1),
          .count = array.extent(0) - 1,
          .is_wide = holds_wide_integers("offsets", array)};
}

Choices Operands::choices(nb::handle object) {
  const Array& array = hold("experts", object, 2, Array::Access::read);
  return {.data = array.data(),
          .rows = array.extent(0),
          .cols = array.extent(1),
          .row_stride = stride_or(array, 0, 0),
          .col_stride = stride_or(array, 1, 1),
          .is_wide = holds_wide_integers("experts", array)};
}

const Matrix& Operands::matrix(const char* name, nb::handle object) {
  const Matrix* found = nullptr;
  if (!nb::try_cast(object, found, false) || found == nullptr) {
    nb::raise_type_error("%s: %s must be a Matrix, from quantize or wrap, but is of type %s", call_,
                         name, nb::inst_name(object).c_str());
  }
  note(name, found->elements().array);
  note(name, found->scales().array);
  return *found;
}

PackedOutput Operands::writable_matrix(const char* name, nb::handle object) {
  const Matrix& found = matrix(name, object);
  if (!found.elements().array.is_writable() || !found.scales().array.is_writable()) {
    reject(call_, name, " is read-only");
  }
  return found.record();
}

Operands::Result Operands::result(const ResultRequest& request, nb::handle like, Index rows,
                                  Index cols, ScalarType default_type) {
  const auto& [out, dtype] = request;
  if (!out.is_none() && !dtype.is_none()) reject(call_, "give out or dtype, but not both");
  nb::object object = nb::borrow(out);
  if (out.is_none()) {
    const nb::object type =
        dtype.is_none() ? nb::str(dtype_for(default_type).name) : nb::borrow(dtype);
    object = empty_like(like, rows, cols, type);
  }
  const char* const name = out.is_none() ? "the result" : "out";
  const DenseOutput record = record_of(name, hold(name, object, 2, Array::Access::write));
  return {.object = std::move(object), .record = record};
}

Place Operands::place() const {
  return is_one_library_ ? first_->place() : Place{.gpu = first_->gpu()};
}

const Array& Operands::hold(const char* name, nb::handle object, std::size_t rank,
                            Array::Access access) {
  const Array& array = held_.at(held_count_++) = Array(call_, name, object, access);
  if (array.rank() != rank) {
    reject(call_, name, " must have rank ", rank, ", but has ", array.rank(), "; reshape it");
  }
  note(name, array);
  return array;
}

void Operands::note(const char* name, const Array& array) {
  if (first_ == nullptr) {
    first_ = &array;
    first_name_ = name;
  }
  if (array.gpu() != first_->gpu()) {
    reject(call_, name, " is on ", device_name(array.gpu()), ", but ", first_name_, " is on ",
           device_name(first_->gpu()));
  }
  is_one_library_ = is_one_library_ && array.library() == first_->library();
}

ScalarType Operands::scalar_type(const char* name, const Array& array) const {
  const Dtype& dtype = array.dtype();
  if (!dtype.scalar) {
    reject(call_, name, " must hold bfloat16, float16, float32 or float64, but holds ", dtype.name);
  }
  return *dtype.scalar;
}

bool Operands::holds_wide_integers(const char* name, const Array& array) const {
  const Dtype& dtype = array.dtype();
  if (!(dtype.is(Code::Int) || dtype.is(Code::UInt)) || dtype.bytes() < 4) {
    reject(call_, name, " must hold 32-bit or 64-bit integers, but holds ", dtype.name);
  }
  return dtype.bytes() == 8;
}

DenseOutput Operands::record_of(const char* name, const Array& array) const {
  const Index col_stride = stride_or(array, 1, 1);
  return {.data = array.data(),
          .type = scalar_type(name, array),
          .rows = array.extent(0),
          .cols = array.extent(1),
          .row_stride = stride_or(array, 0, array.extent(1) * col_stride),
          .col_stride = col_stride};
}

}  // namespace MXKernels::detail::python
