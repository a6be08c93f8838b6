#include <pthread.h>

#include "MXKernels/version.hpp"
#include "array.hpp"
#include "bindings.hpp"
#include "gil.hpp"
#include "runtime.hpp"

NB_MODULE(_core, module) {
  using namespace MXKernels::detail::python;

  // A Matrix that a module's global still holds at exit is no fault.
  nb::set_leak_warnings(false);
  module.attr("version") = MXKERNELS_VERSION;
  module.attr("backend") = backend();
  define(module, "empty", empty_dlpack);
  bind_matrix(module);
  bind_conversions(module);
  bind_products(module);
  bind_checkpoints(module);

  // Kokkos 3.4 gives its threads only to the thread that starts it, so that had best be the
  // importing one. A GPU build waits until the process has chosen its GPU.
  if (backend() == "host") start({});
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(wait_for_calls));
  Py_AtExit(stop);  // after all Python code, so that the caller's exit handlers may still call us
  pthread_atfork(nullptr, nullptr, [] {
    gil_state.released = 0;
    after_fork();
  });
}
