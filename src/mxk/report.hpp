// What was done with each tensor. Nothing is printed until the output is in place, so that a reader
// that stalls cannot hold up the work.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "encoder.hpp"
#include "plan.hpp"

namespace MXKernels::detail::mxk {

class Report {
 public:
  explicit Report(Format format) : format_(format) {}

  // A dry run has no losses.
  void add(const Plan& plan, const std::vector<Loss>& losses);
  void print_tensors() const;
  void print_warnings() const;

  Index count(Action action) const;

 private:
  Format format_;
  std::map<Action, std::vector<std::string>> lines_;
  std::vector<std::string> warnings_;
};

// Gives one warning for all the tensors that have the same fault.
class Warnings {
 public:
  void add(const std::string& name, const char* fault);
  void print() const;

 private:
  struct Tensors {
    std::string first;
    Index count = 0;
  };

  std::map<std::string, Tensors> by_fault_;
};

Index file_bytes(const files::Catalog& input);

}  // namespace MXKernels::detail::mxk
