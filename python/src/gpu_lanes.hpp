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
  // The GPU is the current one, and this thread has started Kokkos on it.
  GpuLanes() : gpu_(current_gpu()) {
    Gpu::check(MXKERNELS_GPU(EventCreateWithFlags)(&event_, MXKERNELS_GPU(EventDisableTiming)),
               "create an event");
    is_starter = true;
    for_captures_ = add_spare_lane();
    if (only_starter_makes_instances) for_other_threads_ = add_spare_lane();
  }
  GpuLanes(const GpuLanes&) = delete;
  GpuLanes& operator=(const GpuLanes&) = delete;
  ~GpuLanes() {
    lanes_.clear();
    static_cast<void>(MXKERNELS_GPU(EventDestroy)(event_));
    for (const Stream spare : {for_captures_, for_other_threads_}) {
      if (spare != nullptr) static_cast<void>(MXKERNELS_GPU(StreamDestroy)(spare));
    }
  }

  void run(const Place& place, const LaneTask& task) {
    if (place.gpu != gpu_) {
      reject("mxkernels", "the operands are on GPU ", place.gpu,
             ", but the first call was for GPU ", gpu_, ", and Kokkos drives one GPU in a process");
    }
    const Gpu::DeviceScope scope(gpu_);
    // The launches of a call share a workspace, so another thread's must not come between them.
    const std::scoped_lock lock(mutex_);
    if (!place.is_callers_stream) wait_for_gpu();
    queue(static_cast<Stream>(place.stream), task);
    if (!place.is_callers_stream) wait_for_gpu();
  }

 private:
  // Kokkos 3's OpenMP counts as started on one thread alone, and a new GPU instance checks that.
  static constexpr bool only_starter_makes_instances = KOKKOS_VERSION < 40000;
  static inline thread_local bool is_starter = false;

  static void wait_for_gpu() { Gpu::check(MXKERNELS_GPU(DeviceSynchronize)(), "wait for the GPU"); }

  void add_lane(Stream stream) {
    const Kokkos::DefaultExecutionSpace exec(stream);
    lanes_.emplace(stream, Lane{.instance = {exec}, .workspace = Workspace(exec)});
  }

  Stream add_spare_lane() {
    Stream spare = nullptr;
    Gpu::check(MXKERNELS_GPU(StreamCreateWithFlags)(&spare, MXKERNELS_GPU(StreamNonBlocking)),
               "create a stream");
    add_lane(spare);
    return spare;
  }

  void queue(Stream stream, const LaneTask& task) {
    if (!lanes_.contains(stream)) {
      // Making an instance waits for the GPU, which a capture forbids, and torch captures on a
      // stream that it uses for nothing else. In the graph, the detour leaves only the edges.
      if (is_capturing(stream)) return detour(stream, for_captures_, task);
      if (only_starter_makes_instances && !is_starter) {
        return detour(stream, for_other_threads_, task);
      }
      add_lane(stream);
    }
    task(lanes_.at(stream));
  }

  // Runs the task on a spare stream, in its place among the work of the caller's.
  void detour(Stream stream, Stream spare, const LaneTask& task) {
    order(stream, spare);
    try {
      task(lanes_.at(spare));
    } catch (...) {
      order(spare, stream);
      throw;
    }
    order(spare, stream);
  }

  void order(Stream first, Stream second) {
    Gpu::check(MXKERNELS_GPU(EventRecord)(event_, first), "record an event");
    Gpu::check(MXKERNELS_GPU(StreamWaitEvent)(second, event_, 0), "join two streams");
  }

  int gpu_;
  Stream for_captures_ = nullptr;
  Stream for_other_threads_ = nullptr;
  MXKERNELS_GPU(Event_t) event_ = nullptr;
  std::mutex mutex_;
  std::map<Stream, Lane> lanes_;
};

}  // namespace MXKernels::detail::python
