// The commands of mxk. Each returns the exit status, or throws.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/conventions.hpp"
#include "pieces.hpp"

namespace MXKernels::detail::mxk {

struct QuantizeOptions {
  std::string in;
  std::string out;
  Work work;
  std::vector<std::string> exclude;
};

struct ConvertOptions : QuantizeOptions {
  bool dequantizes = false;  // then the encoding does not count
  std::optional<files::Naming> naming;
  std::vector<std::string> include;
  bool is_dry_run = false;
};

int quantize_command(const QuantizeOptions& options);
int convert_command(const ConvertOptions& options);
int info_command(const std::string& path);

}  // namespace MXKernels::detail::mxk
