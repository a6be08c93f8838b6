// The commands of mxk. Each returns the exit status, or throws.
#pragma once

#include <string>
#include <vector>

#include "encoder.hpp"

namespace MXKernels::detail::mxk {

struct QuantizeOptions {
  // Each thread takes under 4 MiB.
  static constexpr int max_threads = 64;

  std::string in;
  std::string out;
  Encoding encoding;
  std::vector<std::string> exclude;
  int threads = 0;  // 0 leaves the choice to the command
};

int quantize_command(const QuantizeOptions& options);
int info_command(const std::string& path);

}  // namespace MXKernels::detail::mxk
