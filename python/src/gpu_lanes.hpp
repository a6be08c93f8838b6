// A lane for each of the caller's streams, on CUDA or HIP.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "backends/gpu_runtime.hpp"
#include "core/errors.hpp"
#include "lanes.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#define MXKERNELS_GPU(name) cuda##name
#else
#define MXKERNELS_GPU(name) hip##name
#endif

namespace MXKernels::detail::python {

using Gpu = GpuRuntime<MXKERNELS_GPU(GetDevice), MXKERNELS_GPU(SetDevice),
                       MXKERNELS_GPU(GetLastError), MXKERNELS_GPU(GetErrorString)>;
using Stream = MXKERNELS_GPU(Stream_t);

inline int current_gpu() {
  int gpu = 0;
  Gpu::check(MXKERNELS_GPU(GetDevice)(&gpu), "find a GPU, which this build of mxkernels needs");
  return gpu;
}

inline bool is_capturing(Stream stream) {
  auto status = MXKERNELS_GPU(StreamCaptureStatusNone);
  Gpu::check(MXKERNELS_GPU(StreamIsCapturing)(stream, &status), "query a stream");
  return status != MXKERNELS_GPU(StreamCaptureStatusNone);
}

inline std::shared_ptr<void> allocate_on_gpu(int gpu, std::size_t bytes) {
  const Gpu::DeviceScope scope(gpu);
  void* data = nullptr;
  Gpu::check(MXKERNELS_GPU(Malloc)(&data, bytes), "allocate a result");
  return {data, [](void* owned) { static_cast<void>(MXKERNELS_GPU(Free)(owned)); }};
}

class GpuLanes {
 public:
  // The GPU is the current one, and Kokkos's.
  GpuLanes() : gpu_(current_gpu()) {
    Gpu::check(MXKERNELS_GPU(StreamCreateWithFlags)(&spare_, MXKERNELS_GPU(StreamNonBlocking)),
               "create a stream");
    Gpu::check(MXKERNELS_GPU(EventCreateWithFlags)(&event_, MXKERNELS_GPU(EventDisableTiming)),
               "create an event");
    add_lane(spare_);
  }
  GpuLanes(const GpuLanes&) = delete;
  GpuLanes& operator=(const GpuLanes&) = delete;
  ~GpuLanes() {
    lanes_.clear();
    static_cast<void>(MXKERNELS_GPU(EventDestroy)(event_));
    static_cast<void>(MXKERNELS_GPU(StreamDestroy)(spare_));
  }

  void run(const Place& place, const LaneTask& task) {
    if (place.gpu != gpu_) {
      reject("mxkernels", "the operands are on GPU ", place.gpu,
             ", but the first call was for GPU ", gpu_, ", and Kokkos drives one GPU in a process");
    }
    const Gpu::DeviceScope scope(gpu_);
    // The launches of a call share a workspace, so another thread's must not come between them.
    const std::scoped_lock lock(mutex_);
    const auto stream = static_cast<Stream>(place.stream);
    if (!lanes_.contains(stream)) {
      if (is_capturing(stream)) return capture_on_spare(stream, task);
      add_lane(stream);
    }
    if (!place.is_callers_stream) wait_for_gpu();
    task(lanes_.at(stream));
    if (!place.is_callers_stream) wait_for_gpu();
  }

 private:
  static void wait_for_gpu() { Gpu::check(MXKERNELS_GPU(DeviceSynchronize)(), "wait for the GPU"); }

  void add_lane(Stream stream) {
    const Kokkos::DefaultExecutionSpace exec(stream);
    lanes_.emplace(stream, Lane{.instance = {exec}, .workspace = Workspace(exec)});
  }

  // Making an instance waits for the GPU, which a capture forbids, and torch captures on a stream
  // that it uses for nothing else. In the graph, the detour leaves only the edges.
  void capture_on_spare(Stream stream, const LaneTask& task) {
    order(stream, spare_);
    try {
      task(lanes_.at(spare_));
    } catch (...) {
      order(spare_, stream);
      throw;
    }
    order(spare_, stream);
  }

  void order(Stream first, Stream second) {
    Gpu::check(MXKERNELS_GPU(EventRecord)(event_, first), "record an event");
    Gpu::check(MXKERNELS_GPU(StreamWaitEvent)(second, event_, 0), "join two streams");
  }

  int gpu_;
  Stream spare_ = nullptr;
  MXKERNELS_GPU(Event_t) event_ = nullptr;
  std::mutex mutex_;
  std::map<Stream, Lane> lanes_;
};

}  // namespace MXKernels::detail::python
