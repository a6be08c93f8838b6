#include "files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "messages.hpp"

namespace MXKernels::detail::files {
namespace {

constexpr const char* changed = "the file changed while it was being read";
// Without O_NONBLOCK, opening a pipe would wait for a writer.
constexpr int reading = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
constexpr mode_t new_file_mode = 0666;  // less the umask

// Repeats pread or pwrite until all is moved. False if the file ends first.
template <class Byte, class Move>
bool move_all(const std::string& path, const char* attempt, Move move, int descriptor, Byte* data,
              Index bytes, Index offset) {
  for (Index done = 0; done < bytes;) {
    const Index moved = move(descriptor, data + done, bytes - done, offset + done);
    if (moved == 0) return false;
    if (moved < 0 && errno != EINTR) fail_with_errno(path, attempt);
    done += larger<Index>(moved, 0);
  }
  return true;
}

std::string with_links_followed(const std::string& path) {
  char resolved[PATH_MAX];
  return realpath(path.c_str(), resolved) != nullptr ? resolved : path;
}

}  // namespace

Index descriptors_to_keep() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<Index>(limit.rlim_cur / 4);
}

void Descriptor::reset(int number) {
  if (number_ >= 0) close(number_);
  number_ = number;
}

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  descriptor_.reset(open(path_.c_str(), reading));
  if (descriptor_.get() < 0 || fstat(descriptor_.get(), &status_) != 0) {
    fail_with_errno(path_, "cannot open");
  }
  if (!S_ISREG(status_.st_mode)) fail(path_, {"this is not a regular file"});
}

InputFile::~InputFile() {
  if (mapping_ != nullptr) munmap(mapping_, size());
}

bool InputFile::is_at(const std::string& path) const {
  struct stat other{};
  return stat(path.c_str(), &other) == 0 && other.st_dev == status_.st_dev &&
         other.st_ino == status_.st_ino;
}

void InputFile::close() {
  absolute_path_ = with_links_followed(path_);
  descriptor_.reset(-1);
}

int InputFile::borrow(Descriptor& spare) const {
  if (descriptor_.get() >= 0) return descriptor_.get();
  spare.reset(open(absolute_path_.c_str(), reading));
  if (spare.get() < 0) fail_with_errno(path_, "cannot open");
  check_unchanged(spare.get());
  return spare.get();
}

void InputFile::check_unchanged() const {
  Descriptor spare;
  check_unchanged(borrow(spare));
}

void InputFile::check_unchanged(int descriptor) const {
  struct stat now{};
  if (fstat(descriptor, &now) != 0) fail_with_errno(path_, "cannot read");
  if (now.st_size != size() || now.st_mtim.tv_sec != status_.st_mtim.tv_sec ||
      now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec) {
    fail(path_, {changed});
  }
}

std::span<const std::byte> InputFile::mapped(Index offset, Index bytes) const {
  Descriptor spare;
  const int descriptor = borrow(spare);
  check_unchanged(descriptor);
  const std::scoped_lock lock(mapping_mutex_);
  if (mapping_ == nullptr) {
    void* const mapping = mmap(nullptr, size(), PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping == MAP_FAILED) fail_with_errno(path_, "cannot map");
    mapping_ = mapping;
  }
  return {static_cast<const std::byte*>(mapping_) + offset, static_cast<std::size_t>(bytes)};
}

void InputFile::read(int descriptor, Index offset, Index bytes, void* to) const {
  if (!move_all(path_, "cannot read", pread, descriptor, static_cast<char*>(to), bytes, offset)) {
    fail(path_, {changed});
  }
}

void InputFile::read(Index offset, Index bytes, void* to) const {
  Descriptor spare;
  read(borrow(spare), offset, bytes, to);
}

void InputFile::read(const Runs& runs, void* to) const {
  const auto [offset, pitch, count, width] = runs;
  if (width == 0) return;
  Descriptor spare;
  const int descriptor = borrow(spare);
  auto* const out = static_cast<char*>(to);
  // Copying a gap this short costs less than one more system call.
  constexpr Index short_gap = 4096;
  constexpr Index span_bytes = Index{64} << 10;
  if (pitch == width) {
    read(descriptor, offset, count * width, out);
  } else if (pitch - width > short_gap || pitch > span_bytes / 2) {
    for (Index i = 0; i < count; ++i) read(descriptor, offset + i * pitch, width, out + i * width);
  } else {
    const auto span = std::make_unique<char[]>(smaller(span_bytes, count * pitch));
    for (Index first = 0; first < count; first += span_bytes / pitch) {
      const Index some = smaller(span_bytes / pitch, count - first);
      read(descriptor, offset + first * pitch, (some - 1) * pitch + width, span.get());
      for (Index i = 0; i < some; ++i) {
        std::memcpy(out + (first + i) * width, &span[i * pitch], width);
      }
    }
  }
}

std::string InputFile::text(Index offset, Index bytes) const {
  std::string result(bytes, '\0');
  read(offset, bytes, result.data());
  return result;
}

template <class Create>
void OutputFile::take_temporary_name(const Create& create) {
  for (Index attempt = 0;; ++attempt) {
    std::string name = join({folder_, ".mxk-", Index{getpid()}, "-", attempt, ".partial"});
    if (create(name.c_str())) {
      temporary_name_ = std::move(name);
      return;
    }
    if (errno != EEXIST) fail_with_errno(path_, "cannot create");
  }
}

OutputFile::OutputFile(std::string path, Index bytes, [[maybe_unused]] Temporary temporary)
    : path_(std::move(path)), target_(with_links_followed(path_)) {
  // Renaming would put our file in the place of a device or a pipe.
  struct stat earlier{};
  const bool exists = stat(target_.c_str(), &earlier) == 0;
  if (!exists && (errno != ENOENT || target_.empty())) fail_with_errno(path_, "cannot create");
  if (exists && !S_ISREG(earlier.st_mode)) fail(path_, {"this exists, and is not a regular file"});
  const std::size_t slash = target_.rfind('/');
  folder_ = slash == std::string::npos ? "./" : target_.substr(0, slash + 1);

#ifdef O_TMPFILE
  if (temporary == Temporary::unnamed) {
    descriptor_.reset(open(folder_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, new_file_mode));
    if (access(unnamed_path().c_str(), F_OK) != 0) descriptor_.reset(-1);
  }
#endif
  if (descriptor_.get() < 0) {
    take_temporary_name([&](const char* name) {
      descriptor_.reset(open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, new_file_mode));
      return descriptor_.get() >= 0;
    });
  }
  // Some file systems have no modes, so a failure does not count.
  if (exists) fchmod(descriptor_.get(), earlier.st_mode & 0777);
  try {
    prepare(bytes);
  } catch (...) {
    discard();
    throw;
  }
}

OutputFile::~OutputFile() { discard(); }

void OutputFile::prepare([[maybe_unused]] Index bytes) const {
#ifdef __linux__
  // Where space cannot be reserved, a later write reports the lack of it.
  if (bytes > 0 && fallocate(descriptor_.get(), 0, 0, bytes) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
    fail_with_errno(path_, "cannot write");
  }
#endif
}

std::string OutputFile::unnamed_path() const {
  return join({"/proc/self/fd/", Index{descriptor_.get()}});
}

void OutputFile::discard() {
  if (!temporary_name_.empty()) unlink(temporary_name_.c_str());
}

void OutputFile::write(Index offset, Index bytes, const void* from) const {
  if (!move_all(path_, "cannot write", pwrite, descriptor_.get(), static_cast<const char*>(from),
                bytes, offset)) {
    fail(path_, {"cannot write: the file system takes no more"});
  }
#ifdef __linux__
  // The disk starts now, so that little is left for flush to wait for.
  if (bytes >= 1 << 20) sync_file_range(descriptor_.get(), offset, bytes, SYNC_FILE_RANGE_WRITE);
#endif
}

void OutputFile::write(const Runs& runs, const void* from) const {
  const auto [offset, pitch, count, width] = runs;
  if (pitch == width) return write(offset, count * width, from);
  for (Index i = 0; i < count; ++i) {
    write(offset + i * pitch, width, static_cast<const char*>(from) + i * width);
  }
}

void OutputFile::flush() const {
  if (fsync(descriptor_.get()) != 0 && errno != EINVAL) fail_with_errno(path_, "cannot write");
}

void OutputFile::commit() {
  flush();
  if (temporary_name_.empty()) {
    const std::string unnamed = unnamed_path();
    const auto link_as = [&](const char* name) {
      return linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    };
    // A link replaces nothing, so over an earlier file it takes a rename too.
    if (link_as(target_.c_str())) return;
    take_temporary_name(link_as);
  }
  if (rename(temporary_name_.c_str(), target_.c_str()) != 0) {
    fail_with_errno(path_, "cannot replace");
  }
  temporary_name_.clear();
}

}  // namespace MXKernels::detail::files
