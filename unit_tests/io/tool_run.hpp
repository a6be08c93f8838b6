// Runs mxk as a user would, in a test's folder.
#pragma once

#include <sys/resource.h>

#include <map>

#include "fixture.hpp"

namespace MXKernels::test {

struct Outcome {
  int status;  // as a shell has it: 128 and more for a signal
  std::string out;
  std::string err;
  long peak_kib;
};

struct Conditions {
  std::map<decltype(RLIMIT_AS), rlim_t> limits = {};
  bool has_closed_pipe = false;  // as its standard output, which `head` leaves so
  // If set, standard error is a terminal that is stopped, so that mxk waits at its first report of
  // progress. This is called with its process id once it has OUT open, and then the terminal
  // starts.
  std::function<void(pid_t)> midway = {};
};

class Tool : public InFolder {
 protected:
  Outcome mxk(std::vector<std::string> arguments, const Conditions& conditions = {}) const;
  // A file whose one tensor is a hole, with rows of 8 KiB.
  void put_zeros(const std::string& name, long rows) const;
};

// Standard error is empty unless `in_err` is given.
void expect_outcome(const Outcome& outcome, int status, const std::vector<std::string>& in_out,
                    const std::vector<std::string>& in_err = {});

}  // namespace MXKernels::test
