// Files through POSIX. Every failure is a std::runtime_error that names the file.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>

#include "MXKernels/format/arithmetic.hpp"

namespace MXKernels::detail::files {

// How many files one checkpoint may keep open: a quarter of the limit of the process.
Index descriptors_to_keep();

class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(-1); }

  void reset(int number);
  int get() const { return number_; }

 private:
  int number_ = -1;
};

// Runs of `width` bytes in a file, each `pitch` bytes after the last. In memory they are adjacent.
struct Runs {
  Index offset;
  Index pitch;
  Index count;
  Index width;
};

// A regular file. Several threads may read it at once.
class InputFile {
 public:
  explicit InputFile(std::string path);
  ~InputFile();

  const std::string& path() const { return path_; }
  Index size() const { return status_.st_size; }
  // Whether the path leads to this file, by any name or link.
  bool is_at(const std::string& path) const;
  // Throws if the file was written to since it was opened.
  void check_unchanged() const;
  // Gives up the descriptor, of which a process has few. Each later use opens the file anew.
  void close();

  // The file is mapped on the first call. Touching the part of a mapping that a file has lost
  // raises SIGBUS, so this checks first.
  std::span<const std::byte> mapped(Index offset, Index bytes) const;
  // `read` and `text` copy without the mapping, and so merely throw if the file shrinks under them.
  void read(Index offset, Index bytes, void* to) const;
  void read(const Runs& runs, void* to) const;
  std::string text(Index offset, Index bytes) const;

 private:
  // The file's own descriptor, or else a new one in `spare`.
  int borrow(Descriptor& spare) const;
  void check_unchanged(int descriptor) const;
  void read(int descriptor, Index offset, Index bytes, void* to) const;

  std::string path_;
  std::string absolute_path_;  // once it is closed
  Descriptor descriptor_;
  struct stat status_{};
  mutable std::mutex mapping_mutex_;
  mutable void* mapping_ = nullptr;
};

// A new file that takes the place of `path` whole, or not at all. Several threads may write to it.
class OutputFile {
 public:
  // An unnamed file vanishes however the process ends. Where the file system has none, it is named.
  enum class Temporary : std::uint8_t { unnamed, named };

  // Reserves the space, so that a full disk shows at once.
  OutputFile(std::string path, Index bytes, Temporary temporary = Temporary::unnamed);
  ~OutputFile();

  void write(Index offset, Index bytes, const void* from) const;
  void write(const Runs& runs, const void* from) const;
  // Waits for the disk.
  void flush() const;
  // Flushes, and puts the file in its place.
  void commit();

 private:
  template <class Create>
  void take_temporary_name(const Create& create);
  void prepare(Index bytes) const;
  std::string unnamed_path() const;
  void discard();

  std::string path_;
  std::string target_;  // the path with its links followed
  std::string folder_;
  std::string temporary_name_;
  Descriptor descriptor_;
};

}  // namespace MXKernels::detail::files
