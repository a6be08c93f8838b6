// Turns the arguments of one call into records, and keeps their memory alive while it runs.
#pragma once

#include <array>
#include <optional>

#include "MXKernels/records/groups.hpp"
#include "array.hpp"
#include "gil.hpp"
#include "matrix.hpp"
#include "runtime.hpp"

namespace MXKernels::detail::python {

// What the caller said about a dense result.
struct ResultRequest {
  nb::handle out;
  nb::handle dtype;
};

class Operands {
 public:
  explicit Operands(const char* call) : call_(call) {}

  const char* call() const { return call_; }

  DenseInput dense(const char* name, nb::handle object);
  std::optional<DenseInput> optional_vector(const char* name, nb::handle object);
  Groups offsets(nb::handle object);
  Choices choices(nb::handle object);

  // These throw TypeError for anything but a Matrix.
  const Matrix& matrix(const char* name, nb::handle object);
  PackedOutput writable_matrix(const char* name, nb::handle object);

  struct Result {
    nb::object object;
    DenseOutput record;
  };

  // The caller's `out`, or else a new array in the library of `like`.
  Result result(const ResultRequest& request, nb::handle like, Index rows, Index cols,
                ScalarType default_type);

  Place place() const;

  template <class Problem>
  void launch(const Problem& problem) const {
    const Place where = place();
    without_gil([&] { run(where, problem); });
  }

 private:
  const Array& hold(const char* name, nb::handle object, std::size_t rank, Array::Access access);
  void note(const char* name, const Array& array);
  ScalarType scalar_type(const char* name, const Array& array) const;
  bool holds_wide_integers(const char* name, const Array& array) const;
  DenseOutput record_of(const char* name, const Array& array) const;

  const char* call_;
  std::array<Array, 6> held_;
  std::size_t held_count_ = 0;
  const Array* first_ = nullptr;
  const char* first_name_ = nullptr;
  bool is_one_library_ = true;
};

}  // namespace MXKernels::detail::python
