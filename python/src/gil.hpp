// Releases the GIL so that the interpreter can still end cleanly.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <thread>

namespace MXKernels::detail::python {

// An interpreter that is ending kills a daemon thread that asks for the GIL, which aborts the
// process if C++ is on its stack. So the calls under way are waited for, and later ones keep it.
struct GilState {
  int released = 0;
  bool is_exiting = false;
};

inline GilState gil_state;  // guarded by the GIL

template <class Work>
auto without_gil(const Work& work) {
  if (gil_state.is_exiting) return work();
  struct Count {
    Count() { ++gil_state.released; }
    ~Count() { --gil_state.released; }
  } const count;
  const nanobind::gil_scoped_release release;
  return work();
}

inline void wait_for_calls() {
  gil_state.is_exiting = true;
  while (gil_state.released > 0) {
    const nanobind::gil_scoped_release release;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace MXKernels::detail::python
