#include "graph_timing.hpp"

#include <algorithm>
#include <memory>

#include "MXKernels/format/arithmetic.hpp"
#include "device_memory.hpp"

namespace MXKernels::perf {
namespace {

constexpr int min_calls = 8;
constexpr int replays = 9;

class TimedGraph {
 public:
  TimedGraph(cudaStream_t stream, const std::function<void()>& enqueue) : stream_(stream) {
    cudaGraph_t captured = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    enqueue();
    check(cudaStreamEndCapture(stream, &captured));
    check(cudaGraphInstantiate(&graph_, captured));
    check(cudaGraphDestroy(captured));
    check(cudaEventCreate(&start_));
    check(cudaEventCreate(&stop_));
  }
  TimedGraph(const TimedGraph&) = delete;
  TimedGraph& operator=(const TimedGraph&) = delete;
  ~TimedGraph() {
    cudaEventDestroy(stop_);
    cudaEventDestroy(start_);
    cudaGraphExecDestroy(graph_);
  }

  // An untimed replay comes first. It warms up, and hides the host's time to launch the second.
  double seconds() const {
    check(cudaGraphLaunch(graph_, stream_));
    check(cudaEventRecord(start_, stream_));
    check(cudaGraphLaunch(graph_, stream_));
    check(cudaEventRecord(stop_, stream_));
    check(cudaEventSynchronize(stop_));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_, stop_));
    return milliseconds / 1e3;
  }

 private:
  cudaStream_t stream_;
  cudaGraphExec_t graph_ = nullptr;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
};

}  // namespace

std::size_t l2_bytes() {
  int device = 0;
  int bytes = 0;
  check(cudaGetDevice(&device));
  check(cudaDeviceGetAttribute(&bytes, cudaDevAttrL2CacheSize, device));
  return bytes;
}

int copies_for(std::size_t total_bytes, std::size_t bytes) {
  constexpr std::size_t max_copies = 4096;  // a graph of tiny problems must still be built
  return static_cast<int>(std::min((total_bytes + bytes - 1) / bytes, max_copies));
}

void add_graph(Summary& summary, const Entry& entry, cudaStream_t stream, int copies,
               const std::function<void(int copy)>& call) {
  const auto calls = static_cast<int>(detail::round_up(min_calls, copies));
  const auto graph = std::make_shared<TimedGraph>(stream, [&] {
    for (int i = 0; i < calls; ++i) call(i % copies);
  });
  // `call` owns the memory that the graph uses.
  const auto replay = [graph, calls, call](benchmark::State& state) {
    while (state.KeepRunning()) state.SetIterationTime(graph->seconds() / calls);
  };
  summary.add(entry, replay, Summary::Clock::manual)->Iterations(1)->Repetitions(replays);
}

}  // namespace MXKernels::perf
