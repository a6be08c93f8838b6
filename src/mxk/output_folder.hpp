// A new folder that appears whole or not at all.
#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "io/files.hpp"

namespace MXKernels::detail::mxk {

// The files gather in a hidden folder. A failure removes it, and after SIGKILL the next run does.
class OutputFolder {
 public:
  // Throws unless the path is free or an empty folder.
  static void check_destination(const std::string& path);

  // Throws at once if the disk lacks room for so many bytes.
  OutputFolder(const std::string& path, Index bytes);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder();

  // The caller writes the whole file before its next call.
  const files::OutputFile& add(const std::string& name, Index bytes);
  // Waits for the disk.
  void flush();
  // Puts the folder in its place. Where an empty one is there, which may be a mount point, the
  // files move into it in the order in which they were added.
  void commit();

 private:
  std::string path_;
  std::filesystem::path target_;
  bool target_exists_;
  std::filesystem::path staging_;
  files::Descriptor lock_;
  std::deque<files::OutputFile> unnamed_;
  std::vector<std::string> entries_;
  bool is_renamed_ = false;
};

}  // namespace MXKernels::detail::mxk
