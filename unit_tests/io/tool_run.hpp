// Runs mxk as a user would, in a test's folder.
#pragma once

#include <sys/resource.h>

#include "fixture.hpp"

namespace MXKernels::test {

struct Outcome {
  int status;  // as a shell has it: 128 and more for a signal
  std::string out;
  std::string err;
  long peak_kib;
};

struct Conditions {
  rlim_t file_size_limit = RLIM_INFINITY;
  // If set, standard error is a terminal that is stopped, so that mxk waits at its first report of
  // progress. This is called with its process id once it has OUT open, and then the terminal
  // starts.
  std::function<void(pid_t)> midway = {};
};

class Tool : public InFolder {
 protected:
  Outcome mxk(std::vector<std::string> arguments, const Conditions& conditions = {}) const;
};

}  // namespace MXKernels::test
