#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>

#include "MXKernels/io/calls.hpp"
#include "bindings.hpp"
#include "names.hpp"
#include "operands.hpp"

namespace MXKernels::detail::python {
namespace {

using files::Request;
using io::Checkpoint;

constexpr const char* load_call = "MXKernels::io::load";
constexpr const char* add_call = "MXKernels::io::Writer::add";

files::ViewRecord view_record(const Array& array) {
  files::ViewRecord record{.dtype = array.dtype().in_file, .extents = {}, .strides = {}};
  for (std::size_t axis = 0; axis < array.rank(); ++axis) {
    record.extents.push_back(array.extent(axis));
    record.strides.push_back(array.stride(axis));
  }
  return record;
}

nb::dict tensors_of(const Checkpoint& checkpoint) {
  nb::dict all;
  for (const auto& [name, info] : checkpoint.tensors()) {
    all[nb::cast(name)] =
        nb::make_tuple(info.dtype, nb::tuple(nb::cast(info.shape)), info.input.hadamard);
  }
  return all;
}

nb::dict matrices_of(const Checkpoint& checkpoint) {
  nb::dict all;
  for (const auto& [name, info] : checkpoint.matrices()) {
    all[nb::cast(name)] =
        nb::make_tuple(info.format, info.groups, info.rows, info.cols, info.input.hadamard);
  }
  return all;
}

Matrix read_matrix(const Checkpoint& checkpoint, const Request& request,
                   std::string_view format_name, nb::handle like) {
  const Format format = formats.parse(load_call, "format", format_name);
  const auto [rows, cols] = files::matrix_extents(checkpoint, request, format);
  Matrix matrix = Matrix::allocate(like, {}, format, rows, cols, {});
  const PackedOutput to = matrix.record();
  without_gil(
      [&] { files::read_matrix(checkpoint, request, format, to.elements.data, to.scales.data); });
  return matrix;
}

// `allocate` takes the shape, and returns an array of the type that is named.
nb::object read_tensor(const Checkpoint& checkpoint, const Request& request, std::string_view dtype,
                       std::size_t rank, const nb::callable& allocate) {
  nb::object result = allocate(
      files::view_extents(checkpoint, request, dtype_named(load_call, dtype).in_file, rank));
  const Array array(load_call, "the result", result, Array::Access::write);
  without_gil([&] { files::read_view(checkpoint, request, view_record(array), array.data()); });
  return result;
}

void require_host(const std::string& name, const Array& array) {
  if (array.gpu() != no_gpu) {
    reject(add_call, name, " is on ", device_name(array.gpu()), "; move it to the host first");
  }
}

void add_matrix(files::Draft& draft, const std::string& name, const Matrix& matrix, int hadamard) {
  require_host(name, matrix.elements().array);
  const PackedInput from = as_input(matrix.record());
  files::OwnedPlanes planes = files::allocate_planes(add_call, from.format, from.rows, from.cols);
  const Index blocks = ceil_div(from.cols, Index{block_size});
  const auto plane = [](files::Bytes& bytes, Index pitch) {
    return Plane<std::uint8_t>{.data = reinterpret_cast<std::uint8_t*>(bytes.data()),
                               .pitch = pitch};
  };
  const PackedOutput to{.elements = plane(planes.elements, blocks * bytes_per_block(from.format)),
                        .scales = plane(planes.scales, blocks),
                        .rows = from.rows,
                        .cols = from.cols,
                        .format = from.format};
  without_gil([&] { run({}, RepackProblem{.from = from, .to = to}); });
  draft.add(name, std::move(planes), hadamard);
}

void save(const std::string& path, const std::map<std::string, nb::object>& tensors,
          const std::map<std::string, std::string>& metadata, int hadamard) {
  files::Draft draft;
  for (const auto& [name, value] : tensors) {
    if (nb::isinstance<Matrix>(value)) {
      add_matrix(draft, name, nb::cast<const Matrix&>(value), hadamard);
    } else {
      const Array array(add_call, name.c_str(), value, Array::Access::read);
      require_host(name, array);
      draft.add(name, view_record(array), array.data());
    }
  }
  for (const auto& [key, value] : metadata) draft.set_metadata(key, value);
  without_gil([&] { draft.save(path); });
}

}  // namespace

void bind_checkpoints(nb::module_& module) {
  nb::class_<Request>(module, "Request").def(nb::init<std::string, int, bool>());
  nb::class_<Checkpoint>(module, "Checkpoint")
      .def(nb::init<const std::string&>())
      .def("tensors", tensors_of)
      .def("matrices", matrices_of)
      .def("refusals", [](const Checkpoint& self) { return self.refusals(); })
      .def("metadata", [](const Checkpoint& self) { return self.metadata(); })
      .def("read_matrix", read_matrix)
      .def("read_tensor", read_tensor);
  define(module, "save", save);
}

}  // namespace MXKernels::detail::python
