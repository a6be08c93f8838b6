#include "terminal.hpp"

#include <unistd.h>

#include <cstdio>

namespace MXKernels::detail::mxk {

std::string size_text(Index bytes) {
  if (bytes < 1024) return files::join({bytes, " B"});
  auto value = static_cast<double>(bytes) / 1024;
  const char* prefix = "KMGTPE";
  for (; value >= 1024; ++prefix) value /= 1024;
  char text[32];
  std::snprintf(text, sizeof text, "%.1f %ciB", value, *prefix);
  return text;
}

void tell(const char* kind, files::Parts message) {
  std::fflush(stdout);
  std::fprintf(stderr, "mxk: %s: %s\n", kind, files::join(message).c_str());
}

Progress::Progress(Index total_bytes)
    : total_bytes_(total_bytes), on_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() { show(""); }

void Progress::add_done(Index bytes) {
  done_bytes_ += bytes;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_update_) return;
  next_update_ = now + std::chrono::milliseconds(100);
  show(files::join({100 * done_bytes_ / larger<Index>(total_bytes_, 1), "% (",
                    size_text(done_bytes_), " of ", size_text(total_bytes_), ")"}));
}

void Progress::show(const std::string& text) const {
  if (on_terminal_) std::fprintf(stderr, "\r%s\033[K", text.c_str());
}

}  // namespace MXKernels::detail::mxk
