// A stream with an instance on it, and graph capture, for CUDA and HIP alike.
#pragma once

#include <stdexcept>

#include "fixture.hpp"

#if defined(KOKKOS_ENABLE_CUDA)
#define MXKERNELS_GPU(name) cuda##name
#elif defined(KOKKOS_ENABLE_HIP)
#define MXKERNELS_GPU(name) hip##name
#endif

#ifdef MXKERNELS_GPU
namespace MXKernels::test {

inline void check(MXKERNELS_GPU(Error_t) status) {
  if (status != MXKERNELS_GPU(Success)) {
    throw std::runtime_error(MXKERNELS_GPU(GetErrorString)(status));
  }
}

class GpuStream {
 public:
  GpuStream() { check(MXKERNELS_GPU(StreamCreate)(&stream_)); }
  GpuStream(const GpuStream&) = delete;
  GpuStream& operator=(const GpuStream&) = delete;
  ~GpuStream() {
    if (graph_ != nullptr) static_cast<void>(MXKERNELS_GPU(GraphExecDestroy)(graph_));
    static_cast<void>(MXKERNELS_GPU(StreamDestroy)(stream_));
  }

  Exec instance() const { return Exec(stream_); }

  // Returns the number of launches.
  template <class Work>
  std::size_t capture(const Work& enqueue) {
    MXKERNELS_GPU(Graph_t) graph = nullptr;
    check(MXKERNELS_GPU(StreamBeginCapture)(stream_, MXKERNELS_GPU(StreamCaptureModeGlobal)));
    enqueue();
    check(MXKERNELS_GPU(StreamEndCapture)(stream_, &graph));
    check(MXKERNELS_GPU(GraphInstantiateWithFlags)(&graph_, graph, 0));
    std::size_t nodes = 0;
    check(MXKERNELS_GPU(GraphGetNodes)(graph, nullptr, &nodes));
    check(MXKERNELS_GPU(GraphDestroy)(graph));
    return nodes;
  }

  void replay() const {
    check(MXKERNELS_GPU(GraphLaunch)(graph_, stream_));
    check(MXKERNELS_GPU(StreamSynchronize)(stream_));
  }

 private:
  MXKERNELS_GPU(Stream_t) stream_ = nullptr;
  MXKERNELS_GPU(GraphExec_t) graph_ = nullptr;
};

}  // namespace MXKernels::test
#endif
