#pragma once

#include <atomic>
#include <csignal>
#include <string>

#include "io/messages.hpp"

namespace MXKernels::detail::mxk {

// Puts off the signals that end a process until its destructor, when temporary files are gone.
class DeferredSignals {
 public:
  DeferredSignals() {
    for (const int number : numbers) {
      if (std::signal(number, remember) == SIG_IGN) std::signal(number, SIG_IGN);  // as by nohup
    }
    std::signal(SIGXFSZ, SIG_IGN);  // a limit on the size of files is then an error like any other
  }
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;

  ~DeferredSignals() {
    for (const int number : numbers) {
      if (std::signal(number, SIG_DFL) == SIG_IGN) std::signal(number, SIG_IGN);
    }
    if (received != 0) std::raise(received);
  }

  static void throw_if_received(const std::string& path) {
    if (received != 0) files::fail(path, {"interrupted"});
  }

 private:
  static void remember(int number) { received = number; }

  static constexpr int numbers[] = {SIGHUP, SIGINT, SIGTERM};
  static inline std::atomic<int> received = 0;
};

}  // namespace MXKernels::detail::mxk
