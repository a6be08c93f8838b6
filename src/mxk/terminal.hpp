// What the commands show beside their results.
#pragma once

#include <chrono>
#include <string>

#include "io/messages.hpp"

namespace MXKernels::detail::mxk {

// A size for people, such as "1.5 MiB".
std::string size_text(Index bytes);

// Prints a line on standard error, after all that standard output holds so far.
void tell(const char* kind, files::Parts message);

// One line that rewrites itself on standard error if that is a terminal, and is erased at the end.
class Progress {
 public:
  explicit Progress(Index total_bytes);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void add_done(Index bytes);
  void show(const std::string& text) const;

 private:
  Index total_bytes_;
  Index done_bytes_ = 0;
  bool on_terminal_;
  std::chrono::steady_clock::time_point next_update_;
};

}  // namespace MXKernels::detail::mxk
