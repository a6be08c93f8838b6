// The parts of mxkernels._core. The package's functions give these their keywords and docstrings.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

namespace MXKernels::detail::python {

void bind_matrix(nanobind::module_& module);
void bind_conversions(nanobind::module_& module);
void bind_products(nanobind::module_& module);
void bind_checkpoints(nanobind::module_& module);

// A function of positional arguments. Its own checks see a None, and name the argument.
template <class Result, class... Arguments>
void define(nanobind::module_& module, const char* name, Result (*function)(Arguments...)) {
  module.def(name, function, (static_cast<void>(sizeof(Arguments)), nanobind::arg().none())...);
}

}  // namespace MXKernels::detail::python
