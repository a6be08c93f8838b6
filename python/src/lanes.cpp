// Starts and ends Kokkos, and hands out the lanes.
#include "lanes.hpp"

#include <list>
#include <mutex>
#include <new>
#include <string>

#include "runtime.hpp"

#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
#define MXKERNELS_HAS_GPU
#include "gpu_lanes.hpp"
#endif

namespace MXKernels::detail::python {
namespace {

// As many lanes as calls have run at once.
class HostLanes {
 public:
  template <class Exec>
  explicit HostLanes(const Exec& exec) : instance_{exec} {}

  void run(const LaneTask& task) {
    const Loan loan(*this);
    task(loan.lane.front());
    std::visit([](const auto& exec) { exec.fence(); }, instance_.space);
  }

 private:
  struct Loan {
    explicit Loan(HostLanes& from) : owner(from) {
      const std::scoped_lock lock(owner.mutex_);
      if (owner.idle_.empty()) {
        const auto allocate = [](const auto& exec) { return Workspace(exec); };
        owner.idle_.push_back({owner.instance_, std::visit(allocate, owner.instance_.space)});
      }
      lane.splice(lane.end(), owner.idle_, owner.idle_.begin());
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      const std::scoped_lock lock(owner.mutex_);
      owner.idle_.splice(owner.idle_.begin(), lane);
    }

    HostLanes& owner;
    std::list<Lane> lane;
  };

  Instance instance_;
  std::mutex mutex_;
  std::list<Lane> idle_;
};

// Plain pointers, since a child process must neither use nor destroy its parent's.
std::once_flag is_started;
bool is_forked = false;
HostLanes* host_lanes = nullptr;
#ifdef MXKERNELS_HAS_GPU
GpuLanes* gpu_lanes = nullptr;
#endif

// Kokkos 3.4 and 5 share no other way to take settings. The warnings are about binding threads,
// which a library should leave to its process.
void initialize_kokkos([[maybe_unused]] int gpu) {
  std::string words[] = {"mxkernels", "--kokkos-disable-warnings",
                         "--kokkos-device-id=" + std::to_string(gpu)};
  char* arguments[] = {words[0].data(), words[1].data(), words[2].data(), nullptr};
  int count = gpu == no_gpu ? 2 : 3;
  Kokkos::initialize(count, arguments);
}

}  // namespace

std::string_view backend() {
#if defined(KOKKOS_ENABLE_CUDA)
  return "cuda";
#elif defined(KOKKOS_ENABLE_HIP)
  return "hip";
#else
  return "host";
#endif
}

void start([[maybe_unused]] const Place& place) {
  std::call_once(is_started, [&] {
#ifdef MXKERNELS_HAS_GPU
    const int gpu = place.gpu == no_gpu ? current_gpu() : place.gpu;
    const Gpu::DeviceScope scope(gpu);
    if (is_capturing(static_cast<Stream>(place.stream))) {
      reject("mxkernels", "the first call starts Kokkos, so make one before capturing a graph");
    }
    initialize_kokkos(gpu);
    gpu_lanes = new GpuLanes;
#else
    initialize_kokkos(no_gpu);
#endif
    host_lanes = new HostLanes(Kokkos::DefaultHostExecutionSpace{});
  });
}

void stop() {
  if (host_lanes == nullptr || is_forked) return;
#ifdef MXKERNELS_HAS_GPU
  delete gpu_lanes;
#endif
  delete host_lanes;
  Kokkos::finalize();
}

void after_fork() {
  if (host_lanes == nullptr) return;
  is_forked = true;
#ifdef KOKKOS_ENABLE_SERIAL
  // OpenMP would wait for ever for the parent's threads.
  host_lanes = new HostLanes(Kokkos::Serial{});
#endif
}

std::shared_ptr<void> allocate([[maybe_unused]] int gpu, std::size_t bytes) {
#ifdef MXKERNELS_HAS_GPU
  if (gpu != no_gpu) return allocate_on_gpu(gpu, bytes);
#endif
  static constexpr std::align_val_t cache_line{64};
  return {::operator new(bytes, cache_line),
          [](void* data) { ::operator delete(data, cache_line); }};
}

void run_on_lane(const Place& place, const LaneTask& task) {
  start(place);
#ifdef MXKERNELS_HAS_GPU
  if (place.gpu != no_gpu) return gpu_lanes->run(place, task);
#endif
  host_lanes->run(task);
}

}  // namespace MXKernels::detail::python
