#include "output_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "terminal.hpp"

namespace MXKernels::detail::mxk {
namespace {

namespace fs = std::filesystem;

constexpr const char* staging_suffix = ".mxk-partial";

fs::path without_final_slash(const std::string& path) {
  const fs::path whole(path);
  return whole.has_filename() ? whole : whole.parent_path();
}

}  // namespace

void OutputFolder::check_destination(const std::string& path) {
  std::error_code error;
  const fs::path target = without_final_slash(path);
  if (!fs::exists(fs::symlink_status(target, error))) {
    if (!path.empty() && fs::is_directory(fs::absolute(target).parent_path(), error)) return;
    files::fail(path, {"cannot create: the folder that would hold it does not exist"});
  }
  if (!fs::is_directory(target, error)) files::fail(path, {"this exists, and is not a folder"});
  for (const auto& entry : fs::directory_iterator(target, error)) {
    const std::string name = entry.path().filename();
    if (name == staging_suffix || name == "lost+found") continue;
    files::fail(path, {"this folder is not empty, and mxk convert replaces nothing; it holds ",
                       files::quote(name)});
  }
  if (error) files::fail(path, {"cannot list: ", error.message()});
}

OutputFolder::OutputFolder(const std::string& path, Index bytes)
    : path_(path),
      target_(without_final_slash(path)),
      target_exists_(fs::exists(target_)),
      staging_(target_exists_
                   ? target_ / staging_suffix
                   : target_.parent_path() / ("." + target_.filename().string() + staging_suffix)) {
  if (mkdir(staging_.c_str(), 0777) != 0 && errno != EEXIST) {
    files::fail_with_errno(path_, "cannot create");
  }
  lock_.reset(open(staging_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (lock_.get() < 0) files::fail_with_errno(staging_, "cannot open");
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    files::fail(path_, {"another mxk is writing this folder"});
  }
  for (const auto& entry : fs::directory_iterator(staging_)) fs::remove_all(entry);

  std::error_code error;
  const fs::space_info space = fs::space(staging_, error);
  if (!error && space.capacity > 0 && space.available < static_cast<std::uintmax_t>(bytes)) {
    fs::remove(staging_, error);
    files::fail(path_, {"no space: it needs ", size_text(bytes), ", but the disk has ",
                        size_text(static_cast<Index>(space.available)), " free"});
  }
}

OutputFolder::~OutputFolder() {
  unnamed_.clear();
  std::error_code error;
  if (!is_renamed_) fs::remove_all(staging_, error);
}

const files::OutputFile& OutputFolder::add(const std::string& name, Index bytes) {
  // An unnamed file vanishes however the process ends, but each takes a descriptor.
  if (std::ssize(unnamed_) > files::descriptors_to_keep()) {
    unnamed_.front().commit();
    unnamed_.pop_front();
  }
  const fs::path relative(name);
  if (relative.has_parent_path()) fs::create_directories(staging_ / relative.parent_path());
  if (entries_.empty() || entries_.back() != *relative.begin())
    entries_.push_back(*relative.begin());
  return unnamed_.emplace_back(staging_ / relative, bytes);
}

void OutputFolder::flush() {
  for (const files::OutputFile& file : unnamed_) file.flush();
}

void OutputFolder::commit() {
  for (files::OutputFile& file : unnamed_) file.commit();
  fsync(lock_.get());  // not every file system can, and the files themselves are on the disk
  check_destination(path_);
  const auto move = [&](const fs::path& from, const fs::path& to) {
    if (std::rename(from.c_str(), to.c_str()) != 0) files::fail_with_errno(to, "cannot create");
  };
  if (target_exists_) {
    for (const std::string& entry : entries_) move(staging_ / entry, target_ / entry);
  } else {
    move(staging_, target_);
    is_renamed_ = true;
  }
}

}  // namespace MXKernels::detail::mxk
