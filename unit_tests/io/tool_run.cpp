#include "tool_run.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>

namespace MXKernels::test {
namespace {

// From the start of a file, or all that a terminal was sent until its last writer closed it.
std::string drain(int descriptor) {
  lseek(descriptor, 0, SEEK_SET);
  std::string text;
  char buffer[4096];
  for (ssize_t size = 0; (size = read(descriptor, buffer, sizeof buffer)) > 0;) {
    text.append(buffer, size);
  }
  close(descriptor);
  return text;
}

// An unnamed file shows as "#INODE (deleted)".
bool has_temporary_file(pid_t process) {
  std::error_code error;
  const std::string folder = "/proc/" + std::to_string(process) + "/fd";
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = std::filesystem::read_symlink(entry, error).filename();
    if (name.starts_with('#') || name.ends_with(".partial")) return true;
  }
  return false;
}

}  // namespace

Outcome Tool::mxk(std::vector<std::string> arguments, const Conditions& conditions) const {
  arguments.insert(arguments.begin(), MXKERNELS_MXK);
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
  const std::string folder = path("");

  const bool on_terminal = conditions.midway != nullptr;
  const int out = memfd_create("out", 0);
  const int err = on_terminal ? posix_openpt(O_RDWR | O_NOCTTY) : memfd_create("err", 0);
  if (on_terminal) unlockpt(err);
  const int child_err = on_terminal ? open(ptsname(err), O_RDWR | O_NOCTTY) : dup(err);
  if (on_terminal) tcflow(child_err, TCOOFF);

  const pid_t child = fork();
  if (child == 0) {
    for (const auto& [resource, value] : conditions.limits) {
      const rlimit limit{value, value};
      setrlimit(resource, &limit);
    }
    std::signal(SIGINT, SIG_DFL);  // a shell has its background jobs ignore it
    dup2(out, STDOUT_FILENO);
    if (int ends[2]; conditions.has_closed_pipe && pipe(ends) == 0) {
      dup2(ends[1], STDOUT_FILENO);
      close(ends[0]);
    }
    dup2(child_err, STDERR_FILENO);
    if (chdir(folder.c_str()) == 0) execv(pointers[0], pointers.data());
    _exit(127);
  }
  if (on_terminal) {
    for (int i = 0; i < 20'000 && !has_temporary_file(child); ++i) usleep(1000);
    EXPECT_TRUE(has_temporary_file(child));
    conditions.midway(child);
    tcflow(child_err, TCOON);
  }
  close(child_err);

  int status = 0;
  rusage usage{};
  wait4(child, &status, 0, &usage);
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .out = drain(out),
          .err = drain(err),
          .peak_kib = usage.ru_maxrss};
}

void Tool::put_zeros(const std::string& name, long rows) const {
  const long bytes = rows * 8192;
  const std::string head =
      safetensors(R"({"x.weight":{"dtype":"F32","shape":[)" + std::to_string(rows) +
                      R"(,2048],"data_offsets":[0,)" + std::to_string(bytes) + "]}}",
                  "");
  std::filesystem::resize_file(put(name, head), head.size() + bytes);
}

void expect_outcome(const Outcome& outcome, int status, const std::vector<std::string>& in_out,
                    const std::vector<std::string>& in_err) {
  EXPECT_EQ(outcome.status, status) << outcome.err;
  expect_mentions(outcome.out, in_out);
  expect_mentions(outcome.err, in_err);
  if (in_err.empty()) {
    EXPECT_EQ(outcome.err, "");
  }
}

}  // namespace MXKernels::test
