// How far each wave's memory operations are known to have got. An operation takes effect in the
// simulator at once, but counts as done only after a wait that covers it. The checks rest on that
// alone, so they do not depend on how the waves happen to be interleaved.
#pragma once

#include <array>

#include "types.hpp"

namespace MXKernels::simulator {

// What vmcnt and lgkmcnt count. Each queue completes in order.
enum class Queue : u8 { global, lds };

// The number-th operation of a wave's queue, from 1.
struct Access {
  int wave = 0;
  Queue queue = Queue::global;
  u32 number = 0;
};

class Progress {
 public:
  Access issue(int wave, Queue queue) {
    return {.wave = wave, .queue = queue, .number = ++at(wave, queue).issued};
  }

  // Returns the number of the newest operation that is done.
  u32 wait(int wave, Queue queue, u32 in_flight) {
    Counters& counters = at(wave, queue);
    if (counters.issued - counters.done > in_flight) counters.done = counters.issued - in_flight;
    return counters.done;
  }

  void pass_barrier() {
    for (auto& wave : counters_) {
      for (Counters& counters : wave) counters.published = counters.done;
    }
  }

  // To another wave, an operation is done only once a barrier has followed its wait.
  bool is_done(const Access& access, int observer) const {
    const Counters& counters = counters_[access.wave][static_cast<int>(access.queue)];
    return access.number <= (observer == access.wave ? counters.done : counters.published);
  }

 private:
  struct Counters {
    u32 issued = 0;
    u32 done = 0;
    u32 published = 0;
  };

  Counters& at(int wave, Queue queue) { return counters_[wave][static_cast<int>(queue)]; }

  std::array<std::array<Counters, 2>, max_waves> counters_;
};

}  // namespace MXKernels::simulator
